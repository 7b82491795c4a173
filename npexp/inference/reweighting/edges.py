"""Where samples end at a limit of their prior, and not because the likelihood has died away."""

import numpy as np

from npexp.arrays import Array

_ZONES = 8  # in the 90% interval
_CROWDED = 15  # the last such zone of a Gaussian holds about 3 samples, however many there are


def zone_width(values: Array) -> float:
    return float(np.ptp(np.quantile(values, [0.05, 0.95])) / _ZONES)


def at_sharp_edge(values: Array) -> Array:
    """Which samples lie in the lowest zone, if that is too full for a tail."""
    near = values <= values.min() + zone_width(values)
    return near & (len(np.unique(values[near])) >= _CROWDED or not np.ptp(values))
