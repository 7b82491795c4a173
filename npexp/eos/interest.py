"""Where further EOSs are wanted, and further draws of any set that has a seed."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter, map_coordinates

from npexp.arrays import Array
from npexp.eos.eos_set import EOSSet
from npexp.kernels import spread

Interest = Callable[[EOSSet], Array]
"""The log of about each EOS's likelihood over the set's."""
MoreEOSs = Callable[[], tuple[Callable[[Interest], EOSSet], object]]
"""Gives a function that draws a set further, and all that this depends on."""
_CELLS, _NARROWEST_CELLS, _FLOOR = 128, 2.0, 1e-6
_SMALLEST_CHANCE = 0.02


def smoothed_likelihood(eos_set: EOSSet, posterior: Array, mass: float) -> Interest:
    """From posterior weights: smoothed over M_TOV and the stiffness at this mass, and level beyond the set."""

    def features(members: EOSSet) -> Array:
        tides = members.at_mass("lambda", np.minimum(mass, members.m_tov))
        return np.column_stack([members.m_tov, np.log(np.nan_to_num(tides, nan=1.0))])

    known, used, posterior = features(eos_set), eos_set.weight > 0, posterior / posterior.sum()
    ranges = list(zip(known[used].min(axis=0), known[used].max(axis=0), strict=True))
    low, step = np.array(ranges)[:, 0], np.ptp(ranges, axis=1) / _CELLS
    widths = np.maximum(spread(known, posterior) / 2 / step, _NARROWEST_CELLS)
    after, before = (
        gaussian_filter(np.histogramdd(known, _CELLS, ranges, weights=weight)[0], widths, radius=_CELLS)
        for weight in (posterior, eos_set.weight)
    )
    ratio = after / np.maximum(before, 1e-300) + _FLOOR
    return lambda members: np.log(
        map_coordinates(ratio, ((features(members) - low) / step - 0.5).T, order=1, mode="nearest")
    )


class Reseeding:
    """Each further set is thinned without bias where the interest is below the average."""

    def __init__(self, eos_set: EOSSet, draw: Callable[[int], EOSSet], seed: int) -> None:
        """`draw` gives the same prior's set for a seed."""
        self._parts, self._weights, self._draw = [eos_set], [eos_set.weight], draw
        self._rng = np.random.default_rng([seed, *b"reseed"])

    def towards(self, ln_interest: Interest) -> EOSSet:
        further = self._draw(int(self._rng.integers(2**31)))
        chance = np.clip(np.exp(ln_interest(further)), _SMALLEST_CHANCE, 1) * (further.weight > 0)
        # Evenly along the sorted chances, so that what is kept has about the weight of the whole.
        order = np.argsort(chance / np.maximum(further.weight, 1e-300))
        kept = order[np.diff(np.floor(chance[order].cumsum() + self._rng.random()), prepend=0) > 0]
        self._parts.append(further.subset(kept))
        self._weights.append(further.weight[kept] / chance[kept])
        first, weight = self._parts[0], np.concatenate(self._weights)
        known = {name: getattr(first, name) for name in ("conditioned_on", "diagnostics", "attachments", "drawn")}
        return replace(EOSSet.joined(self._parts), weight=weight / weight.sum(), **known)
