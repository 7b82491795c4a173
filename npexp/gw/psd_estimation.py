"""A noise spectrum from the strain itself."""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import binary_dilation, median_filter
from scipy.signal.windows import hann

from npexp.arrays import Array
from npexp.errors import require
from npexp.gw.segment import Segment
from npexp.gw.strain import Strain

_FEWEST_OFF_SOURCE = 64.0
_WANTED_AVERAGES, _FEWEST_AVERAGES = 48, 8
_LONGEST_PIECE = 16.0
_LOUD_PIECE = 1.5
_LINE_SIGMAS = 4.0
_SMOOTHING = 0.02


def estimate_psd(
    strain: Strain, segment: Segment, duration: float, holes: Sequence[tuple[float, float]] = ()
) -> tuple[Array, str]:
    """The PSD on the band, and a sentence on where it came from.

    It is Welch's mean over up to `duration` seconds before the segment or, if less than 64 s lie there, over all the
    data around it. Pieces with a gap, a listed hole or excess power are left out, and the spectrum is smoothed
    between its lines: the scatter of an estimate from few pieces would bias the likelihood.
    """
    start, end = max(segment.start_time - duration, strain.start_time), segment.start_time
    off_source = strain.seconds_of_data(start, end) >= _FEWEST_OFF_SOURCE
    if not off_source:
        end = min(start + max(duration, 2 * segment.duration), strain.end_time)
    first, last = strain.index(start), strain.index(end)
    held = strain.seconds_of_data(start, end)
    seconds = 2 ** np.clip(np.round(np.log2(2 * max(held, 1) / _WANTED_AVERAGES)), 1, np.log2(_LONGEST_PIECE))
    length = round(seconds * strain.rate)
    starts = [
        index
        for index in range(first, last - length + 1, length // 2)
        if np.isfinite(strain.samples[index : index + length]).all()
        and not any(index < strain.index(high) and strain.index(low) < index + length for low, high in holes)
    ]
    require(
        len(starts) >= _FEWEST_AVERAGES, f"{strain.origin} is too short for a PSD estimate: give a psd or asd file."
    )

    window, frequencies = hann(length, sym=False), np.fft.rfftfreq(length, 1 / strain.rate)
    band = (frequencies > 0.7 * segment.minimum_frequency) & (frequencies < 1.1 * segment.maximum_frequency)
    power = np.array([np.abs(np.fft.rfft(strain.samples[i : i + length] * window)[band]) ** 2 for i in starts])
    power *= 2 / strain.rate / np.square(window).sum()
    loudness = (power / np.median(power, axis=0)).mean(axis=1)
    power = power[loudness < _LOUD_PIECE * np.median(loudness)]
    psd = _smoothed(power.mean(axis=0), frequencies[band], len(power))
    where = "before the segment" if off_source else "around the segment, signal included"
    return np.interp(segment.frequencies, frequencies[band], psd), f"PSD estimated from {held:.0f} s {where}."


def _smoothed(psd: Array, frequencies: Array, averages: int) -> Array:
    """Each bin outside a line becomes the mean of those within 2% of its frequency, and of at least two each side."""
    line = binary_dilation(psd > median_filter(psd, 31, mode="nearest") * (1 + _LINE_SIGMAS / np.sqrt(averages)))
    bins = np.arange(len(psd))
    reach = np.maximum(_SMOOTHING * frequencies / (frequencies[1] - frequencies[0]), 2).astype(int)
    low, high = np.maximum(bins - reach, 0), np.minimum(bins + reach + 1, len(psd))
    # Summed from the top, since the noise at low frequencies is greater by many decades.
    total, count = (np.r_[np.cumsum(values[::-1])[::-1], 0] for values in (psd * ~line, ~line))
    return np.where(line, psd, (total[low] - total[high]) / np.maximum(count[low] - count[high], 1))
