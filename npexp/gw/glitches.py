"""Whitened strain: checking it, and inpainting glitches."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import solve

from npexp.arrays import Array
from npexp.errors import require
from npexp.gw.segment import Segment

_LOUD, _LOUD_NEAR_MERGER, _NEAR_MERGER = 9.0, 30.0, 0.3
_RINGING_POWER = 5.0
_LONGEST_HOLES = 1.5
_RIDGE = 1e-9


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


def inpaint(strain: Array, psd: Array, segment: Segment, holes: Sequence[tuple[float, float]]) -> Array:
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


def check_whitening(strain: Array, psd: Array, segment: Segment, detector: str, trigger_time: float) -> None:
    """Whitened data have a power near one, and no loud glitch. Medians ignore lines, glitches and signals."""
    times, series = whitened(strain, psd, segment)
    power = np.median(series**2) / 0.4549
    limit = np.where(np.abs(times - trigger_time) < _NEAR_MERGER, _LOUD_NEAR_MERGER, _LOUD) * np.sqrt(max(power, 1))
    peak = np.argmax(np.abs(series) / limit)
    # First, since a loud glitch rings for long enough to raise the power.
    require(
        abs(series[peak]) < limit[peak] or power > _RINGING_POWER,
        f"{detector} has a loud glitch at GPS {times[peak]:.3f}, of {abs(series[peak]):.0f} standard deviations. To "
        f"inpaint it, add that time to event.detectors.{detector}.glitches; if it is there, raise glitch_half_width.",
    )
    require(
        0.6 < power < 1.7,
        f"The {detector} strain has {power:.2g} times the power of its noise spectrum. Check that the files belong "
        "together, that the spectrum is one-sided, and that a PSD is given as `psd` and an ASD as `asd`.",
    )
