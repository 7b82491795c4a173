"""Strain from files, and its spectrum in a segment."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from gwpy.io.gwf import get_channel_names
from gwpy.timeseries import TimeSeries
from scipy.signal import butter, sosfiltfilt
from scipy.signal.windows import tukey

from npexp.arrays import Array
from npexp.errors import InputError, require
from npexp.gw.segment import Segment
from npexp.storage import existing_file

_LONGEST_SPAN, _MOST_SAMPLES = 20_000, 2**28
_MOST_FILES = 1000
# The corner is this share of the band's start, where the filter then takes 1e-4 of the signal.
_FILTER_ORDER, _CORNER, _FILTER_SECONDS = 10, 0.63, 4.0


@dataclass(frozen=True)
class Strain:
    samples: Array
    """NaN where there are no data."""
    start_time: float
    rate: float
    origin: str

    @classmethod
    def read(cls, paths: Sequence[str | Path], detector: str, channel: str | None = None) -> "Strain":
        """One file or several, in any order. Files of a higher rate are resampled to the lowest."""
        require(len(paths) <= _MOST_FILES, f"{detector} has more than the limit of {_MOST_FILES:,} strain files.")
        parts = [_read_series(existing_file(path, "strain file"), channel, detector) for path in paths]
        rate, origin = min(float(part.sample_rate.value) for part in parts), " and ".join(map(str, paths))
        parts = [part if part.sample_rate.value == rate else part.resample(rate) for part in parts]
        start, end = min(float(part.t0.value) for part in parts), max(float(part.span[1]) for part in parts)
        require(
            end - start <= _LONGEST_SPAN, f"The strain in {origin} spans more than the limit of {_LONGEST_SPAN:,} s."
        )
        samples = np.full(round((end - start) * rate), np.nan)
        for part in parts:
            first = (float(part.t0.value) - start) * rate
            require(abs(first - round(first)) < 0.01, f"The samples of {origin} do not lie on one grid.")
            samples[round(first) : round(first) + len(part)] = part.value
        flat = samples == 0
        samples[1:][flat[1:] & flat[:-1]] = np.nan
        return cls(samples, start, rate, origin)

    @property
    def end_time(self) -> float:
        return self.start_time + len(self.samples) / self.rate

    def index(self, time: float) -> int:
        return round((time - self.start_time) * self.rate)

    def seconds_of_data(self, start: float, end: float) -> float:
        return float(np.isfinite(self.samples[self.index(start) : self.index(end)]).sum() / self.rate)

    def spectrum(self, segment: Segment, high_pass: bool = False) -> Array:
        """The segment under a Tukey window, at `segment.frequencies`.

        It is cut as it is, or with `high_pass` without the noise below the band, which leaks through a short taper.
        """
        require(
            segment.maximum_frequency <= self.rate / 2,
            f"event.maximum_frequency ({segment.maximum_frequency:g} Hz) is above the Nyquist frequency of "
            f"{self.origin} ({self.rate / 2:g} Hz).",
        )
        first, count = self.index(segment.start_time), round(segment.duration * self.rate)
        require(abs(count - segment.duration * self.rate) < 1e-6, f"event.duration splits a sample of {self.origin}.")
        require(
            first >= 0 and first + count <= len(self.samples),
            f"The segment, GPS {segment.start_time} to {segment.start_time + segment.duration}, lies outside the "
            f"strain in {self.origin}, GPS {self.start_time} to {self.end_time}.",
        )
        samples = self.samples[first : first + count]
        if not (present := np.isfinite(samples)).all():
            time = self.start_time + (first + np.argmin(present)) / self.rate
            raise InputError(f"{self.origin} has a gap (NaN or zeros) in the segment, at GPS {time:.3f}.")
        if high_pass:
            samples = self._high_passed(first, count, _CORNER * segment.minimum_frequency)
        window = tukey(count, 2 * segment.tukey_roll_off / segment.duration)
        spectrum = np.fft.rfft(samples * window)[segment.bins] / self.rate
        # A start time between samples leaves the first sample this late.
        lateness = first / self.rate - (segment.start_time - self.start_time)
        return spectrum * np.exp(-2j * np.pi * segment.frequencies * lateness)

    def _high_passed(self, first: int, count: int, corner: float) -> Array:
        """The filter has no phase. It starts up in the data around the segment, as far as there are any."""
        margin = round(_FILTER_SECONDS * self.rate)
        before, after = self.samples[max(first - margin, 0) : first][::-1], self.samples[first + count :][:margin]
        lead, tail = (int(np.argmin(np.r_[np.isfinite(side), False])) for side in (before, after))
        stretch = self.samples[first - lead : first + count + tail]
        sections = butter(_FILTER_ORDER, corner, "highpass", fs=self.rate, output="sos")
        return sosfiltfilt(sections, stretch, padlen=min(margin, len(stretch) - 1))[lead : lead + count]


def _require_moderate_size(name: str, member: Any) -> None:
    """Before reading, since a compressed file may be small."""
    require(getattr(member, "size", 0) <= _MOST_SAMPLES, f"{name} has more than the limit of {_MOST_SAMPLES:,} samples")


def _read_series(path: Path, channel: str | None, detector: str) -> Any:
    try:
        if path.suffix.lower() == ".gwf":
            channels = list(get_channel_names(str(path)))
            strain = [name for name in channels if "STRAIN" in name.upper() or "HREC_HOFT" in name.upper()]
            likely = [name for name in channels if name == channel] if channel else strain or channels
            require(len(likely) == 1, f"its channels are {channels}, so set `channel` to one of those")
            series = TimeSeries.read(str(path), likely[0], format="gwf")
        else:
            with h5py.File(path) as file:
                file.visititems(_require_moderate_size)
                options = {"format": "hdf5.gwosc"} if "strain/Strain" in file else {"format": "hdf5", "path": channel}
            series = TimeSeries.read(path, **options)
    except Exception as error:  # gwpy's backends raise many kinds
        raise InputError(f"The strain file {path} cannot be read as HDF5 or a frame file: {error}") from error
    recorded = str(series.name).partition(":")[0] if ":" in str(series.name) else detector
    require(recorded == detector, f"{path} holds strain of {recorded}, but is given for {detector}.")
    return series
