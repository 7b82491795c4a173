"""Strain and noise spectra from files."""

from pathlib import Path
from typing import Any

import h5py
import numpy as np
from gwpy.io.gwf import get_channel_names
from gwpy.timeseries import TimeSeries
from scipy.signal.windows import tukey

from npexp.arrays import Array
from npexp.errors import InputError, require
from npexp.gw.event import Segment
from npexp.storage import existing_file


def read_strain(path: str | Path, segment: Segment, detector: str, channel: str | None = None) -> Array:
    """The segment, cut as it is from the file, under a Tukey window, at `segment.frequencies`."""
    series = _read_series(existing_file(path, "strain file"), channel)
    recorded = str(series.name).partition(":")[0] if ":" in str(series.name) else detector
    require(recorded == detector, f"{path} holds strain of {recorded}, but is given for {detector}.")
    rate, file_start = float(series.sample_rate.value), float(series.t0.value)
    require(
        segment.maximum_frequency <= rate / 2,
        f"event.maximum_frequency ({segment.maximum_frequency:g} Hz) is above the Nyquist frequency of {path} "
        f"({rate / 2:g} Hz).",
    )
    first, count = round((segment.start_time - file_start) * rate), round(segment.duration * rate)
    require(np.isclose(count, segment.duration * rate, rtol=1e-12), f"event.duration splits a sample of {path}.")
    require(
        first >= 0 and first + count <= len(series),
        f"The segment, GPS {segment.start_time} to {segment.start_time + segment.duration}, lies outside the strain "
        f"in {path}, GPS {file_start} to {file_start + len(series) / rate}.",
    )
    samples = np.asarray(series.value[first : first + count], dtype=float)
    missing = ~np.isfinite(samples)
    missing[1:] |= (samples[1:] == 0) & (samples[:-1] == 0)
    require(
        not missing.any(),
        f"{path} has a gap (NaN or zeros) in the segment, at GPS {segment.start_time + np.argmax(missing) / rate:.3f}.",
    )
    spectrum = np.fft.rfft(samples * tukey(count, 2 * segment.tukey_roll_off / segment.duration))[segment.bins] / rate
    # A start time between samples leaves the first sample this late.
    lateness = first / rate - (segment.start_time - file_start)
    return spectrum * np.exp(-2j * np.pi * segment.frequencies * lateness)


def _read_series(path: Path, channel: str | None) -> Any:
    try:
        if path.suffix.lower() == ".gwf":
            channels = list(get_channel_names(str(path)))
            likely = [name for name in channels if name == channel or (not channel and "STRAIN" in name.upper())]
            require(len(likely) == 1, f"its channels are {channels}, so set `channel` to one of those")
            return TimeSeries.read(str(path), likely[0], format="gwf")
        with h5py.File(path) as file:
            from_gwosc = "strain/Strain" in file
        if from_gwosc:
            return TimeSeries.read(path, format="hdf5.gwosc")
        return TimeSeries.read(path, path=channel, format="hdf5")
    except Exception as error:  # gwpy's backends raise many kinds
        raise InputError(f"The strain file {path} cannot be read as HDF5 or a frame file: {error}") from error


def check_whitening(strain: Array, psd: Array, segment: Segment, detector: str) -> None:
    """Data divided by their own spectrum have a power near one; the median ignores lines and signals."""
    power = np.median(2 * np.abs(strain) ** 2 / psd / segment.duration) / np.log(2)
    require(
        0.2 < power < 5,
        f"The {detector} strain has {power:.2g} times the power of its noise spectrum. Check that the files belong "
        "together, and that a PSD is given as `psd` and an amplitude spectrum as `asd`.",
    )
