"""Where strain has been filtered, from the noise in it.

A detector's noise rises on both sides of its best band. Where the strain's falls away instead, a filter has taken the
signal with it. A noise spectrum cannot tell, since it may come from the same filtered data.
"""

import numpy as np
from scipy.signal import spectrogram

from npexp.arrays import Array
from npexp.errors import require
from npexp.gw.segment import Segment
from npexp.gw.strain import Strain

_BEST_FREQUENCY = 150.0
_MARGIN_SECONDS, _PIECE_SECONDS = 16.0, 1.0
_NARROWEST_HERTZ, _BAND_WIDTH = 2.0, 0.03
_INNER_BANDS = 16
# Shares of the noise power in the bands farther in: where a filter is beyond doubt, and where it begins.
_FILTERED, _ONSET = 0.45, 0.9


def check_unfiltered(strain: Strain, segment: Segment) -> None:
    low, high = unfiltered_band(strain, segment)
    require(
        segment.maximum_frequency <= high,
        f"{strain.origin} is filtered above about {high:.0f} Hz, as resampled strain is. Set event.maximum_frequency "
        f"to at most {0.95 * high // 10 * 10:.0f}, not {segment.maximum_frequency:g}, or give strain of a higher rate.",
    )
    require(
        low <= segment.minimum_frequency,
        f"{strain.origin} is filtered below about {low:.0f} Hz. Set event.minimum_frequency well above that, not to "
        f"{segment.minimum_frequency:g}, or give strain that is not high-passed.",
    )


def unfiltered_band(strain: Strain, segment: Segment) -> tuple[float, float]:
    """In Hz, from the data in and around the segment. An end without a filter is 0 or infinite."""
    start, end = segment.start_time - _MARGIN_SECONDS, segment.start_time + segment.duration + _MARGIN_SECONDS
    samples = strain.samples[max(strain.index(start), 0) : strain.index(end)]
    length = round(min(_PIECE_SECONDS, segment.duration / 2) * strain.rate)
    frequencies, _, power = spectrogram(samples, strain.rate, ("kaiser", 14), length, 3 * length // 4, detrend=False)
    power = power[:, np.isfinite(power[0])]
    edges = [_NARROWEST_HERTZ]
    while edges[-1] < frequencies[-1]:
        edges.append(edges[-1] + max(_NARROWEST_HERTZ, _BAND_WIDTH * edges[-1], frequencies[1]))
    bands = np.split(np.arange(len(frequencies)), np.searchsorted(frequencies, edges[:-1]))[1:]
    # Medians ignore lines, glitches and signals.
    lows, highs, levels = np.array([(*frequencies[band[[0, -1]]], np.median(power[band])) for band in bands]).T
    best = int(np.searchsorted(lows, _BEST_FREQUENCY))
    low, high = _last_unfiltered(levels[::-1], len(levels) - best), _last_unfiltered(levels, best)
    return 0.0 if low is None else float(lows[::-1][low]), np.inf if high is None else float(highs[high])


def _last_unfiltered(levels: Array, start: int) -> int | None:
    """Of bands in order outwards, the last before the noise falls for good. A notch or a bump is no such fall."""
    for band in range(max(start, 1), len(levels)):
        inner = np.quantile(levels[max(band - _INNER_BANDS, 0) : band], 0.4)
        if levels[band] < _FILTERED * inner and np.mean(levels[band:] < _ONSET * inner) >= 0.5:
            return int(np.flatnonzero(levels[:band] >= _ONSET * inner)[-1])
    return None
