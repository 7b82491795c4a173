"""Whitened strain: checking it, and finding and inpainting glitches."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import solve

from npexp.arrays import Array
from npexp.errors import InputError, require
from npexp.gw.segment import Segment

LOUD, NEAR_MERGER = 9.0, 0.3
"""In standard deviations, and in seconds from the trigger."""
_MEDIAN_SQUARE = 0.4549
_NEIGHBOURHOOD, _STANDS_OUT, _MOST_PEAKS = 1.0, 4.0, 200
_POWER, _RINGING_POWER = (0.6, 1.7), 5.0
_LONGEST_HOLES = 1.5
_RIDGE = 1e-9
Hole = tuple[float, float]


def _time_series(spectrum: Array, segment: Segment) -> Array:
    """Sampled a little above twice the band's end."""
    padded = np.zeros(int(1.1 * segment.bins[-1]) + 1, complex)
    padded[segment.bins] = spectrum
    return np.fft.irfft(padded)


def whitened(strain: Array, psd: Array, segment: Segment) -> tuple[Array, Array]:
    """GPS times, and the band's strain in units of the noise's standard deviation."""
    series = _time_series(strain / np.sqrt(psd * segment.duration / 2), segment)
    series *= len(series) / np.sqrt(2 * len(strain))
    return segment.start_time + segment.duration * np.arange(len(series)) / len(series), series


def inpaint(strain: Array, psd: Array, segment: Segment, holes: Sequence[Hole]) -> Array:
    """Refills the holes so that the over-whitened strain vanishes in them (Zackay et al., arXiv:1908.05644)."""
    correlation = _time_series(psd.min() / psd, segment)
    times = segment.start_time + segment.duration * np.arange(len(correlation)) / len(correlation)
    inside = np.flatnonzero(np.any([(low <= times) & (times <= high) for low, high in holes], axis=0))
    seconds = len(inside) * segment.duration / len(times)
    require(
        seconds <= _LONGEST_HOLES, f"At most {_LONGEST_HOLES} s of one detector can be inpainted, not {seconds:.1f} s."
    )
    # Frequencies outside the band leave the matrix singular; the ridge sets those directions to zero.
    matrix = correlation[np.abs(inside[:, None] - inside)] + _RIDGE * correlation[0] * np.eye(len(inside))
    filling = np.zeros(len(times))
    filling[inside] = solve(matrix, _time_series(strain * psd.min() / psd, segment)[inside], assume_a="pos")
    return strain - np.fft.rfft(filling)[segment.bins]


def without_glitches(
    strain: Array, psd: Array, segment: Segment, trigger_time: float, holes: Sequence[Hole], half_width: float
) -> tuple[Array, list[Hole]]:
    """The strain with these holes inpainted, and any loud glitch that is clear of the merger; and all the holes."""
    holes = [hole for hole in holes if segment.start_time < hole[1] and hole[0] < segment.start_time + segment.duration]
    while True:
        cleaned = inpaint(strain, psd, segment, holes) if holes else strain
        glitch = _loudest_glitch(cleaned, psd, segment, trigger_time)
        if glitch is None:
            return cleaned, holes
        # What is left at the edge of a hole widens it.
        low, high = glitch[0] - half_width, glitch[0] + half_width
        apart = [hole for hole in holes if hole[1] < low or high < hole[0]]
        joined = np.array([(low, high), *(hole for hole in holes if hole not in apart)])
        wider = [*apart, (float(joined.min()), float(joined.max()))]
        at_merger = low < trigger_time + NEAR_MERGER / 2 and trigger_time - NEAR_MERGER / 2 < high
        if at_merger or wider[-1] in holes or np.diff(wider).sum() > _LONGEST_HOLES - 0.01:
            return cleaned, holes
        holes = wider


def _loudest_glitch(strain: Array, psd: Array, segment: Segment, trigger_time: float) -> tuple[float, float] | None:
    """Its GPS time and size, away from the merger. It stands out from its neighbourhood, which an inspiral, however
    loud, does not."""
    times, series = whitened(strain, psd, segment)
    size = np.abs(series) * (np.abs(times - trigger_time) >= NEAR_MERGER)
    loud = LOUD * np.sqrt(max(np.median(series**2) / _MEDIAN_SQUARE / _POWER[1], 1))
    for _ in range(_MOST_PEAKS):
        peak = int(np.argmax(size))
        if size[peak] < loud:
            break
        reach = min(abs(times[peak] - trigger_time) / 2, _NEIGHBOURHOOD)
        near = np.abs(times - times[peak]) < reach
        if size[peak] ** 2 > _STANDS_OUT**2 * np.median(series[near] ** 2) / _MEDIAN_SQUARE:
            return float(times[peak]), float(size[peak])
        size[near] = 0
    return None


def check_whitening(strain: Array, psd: Array, segment: Segment, detector: str, trigger_time: float) -> None:
    """Whitened data have a power near one, and no loud glitch. Medians ignore lines, glitches and signals."""
    power = np.median(whitened(strain, psd, segment)[1] ** 2) / _MEDIAN_SQUARE
    # First, since a loud glitch rings for long enough to raise the power.
    if power <= _RINGING_POWER and (glitch := _loudest_glitch(strain, psd, segment, trigger_time)):
        raise glitch_error(detector, *glitch, "It is too long, or too near the merger, to be inpainted by default.")
    require(
        _POWER[0] < power < _POWER[1],
        f"The {detector} strain has {power:.2g} times the power of its noise spectrum. Check that the files belong "
        "together, that the spectrum is one-sided, and that a PSD is given as `psd` and an ASD as `asd`.",
    )


def glitch_error(detector: str, time: float, size: float, why: str) -> InputError:
    return InputError(
        f"{detector} has a loud glitch at GPS {time:.3f}, of {size:.0f} standard deviations. {why} To inpaint it, add "
        f"that time to event.detectors.{detector}.glitches, and set glitch_half_width to cover it."
    )
