"""What matter changes in each harmonic of a black-hole waveform, by the stationary-phase scaling of the main one's."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from scipy.interpolate import CubicSpline

from npexp.arrays import Array, Columns, select
from npexp.gw.model import PARAMETERS, Model

_STEP = 0.08  # in ln f: the phase of stars with Λ = 5000 at any spin is then predicted to within a radian
_FIRST_STEPS = (1.0, 1.002, 1.02)  # short, while the phase's slope and curvature are unknown


@dataclass(frozen=True)
class MatterFactor:
    rows: Array
    """The binaries that have a star."""
    curves: CubicSpline
    """[size or unwrapped phase, binary], against the main harmonic's frequency."""

    @classmethod
    def of(cls, main: Model, binaries: Columns, lowest: float, disruption: Array) -> "MatterFactor":
        """`disruption` is the factor that `main.split` gives at the `matter_grid` from this `lowest` frequency."""
        rows = np.flatnonzero(has_star(binaries))
        binaries = select({name: binaries[name] for name in PARAMETERS}, rows)
        grid, extrapolations = matter_grid(main, lowest)
        factor, heavier_star = disruption[rows].astype(complex), binaries["lambda_1"] > 0
        if heavier_star.any():
            aligned, stars = replace(main, precessing=False), select(binaries, heavier_star)
            tidal = replace(aligned, approximant="IMRPhenomXAS_NRTidalv3").polarisations(stars, grid)[:, 0]
            plain = replace(aligned, approximant="IMRPhenomXAS", tidal=False).polarisations(stars, grid)[:, 0]
            factor[heavier_star] = tidal / np.where(plain == 0, np.inf, plain)
        factor = np.nan_to_num(factor)  # such a binary has no main harmonic either
        size, phase = np.abs(factor), np.angle(factor)
        for k, weights in enumerate(extrapolations, 1):
            expected = phase[:, k - len(weights) : k] @ weights
            phase[:, k] = expected + (size[:, k] > 0) * ((phase[:, k] - expected + np.pi) % (2 * np.pi) - np.pi)
        # LAL sets the phase at the reference frequency, which fixes the sign of the odd harmonics.
        turns = np.rint(CubicSpline(grid, phase, axis=1)(main.reference_frequency) / (2 * np.pi))
        return cls(rows, CubicSpline(grid, [size, phase - 2 * np.pi * turns[:, None]], axis=2))

    def __call__(self, order: int, frequencies: Array) -> Array:
        """[row, frequency]. A harmonic ends where the main one does."""
        emitted, last = 2 * frequencies / order, self.curves.x[-1]
        size, phase = self.curves(np.minimum(emitted, last))
        return size * (emitted <= last) * np.exp(0.5j * order * phase)


def has_star(binaries: Columns) -> Array:
    return (binaries["lambda_1"] > 0) | (binaries["lambda_2"] > 0)


@cache
def matter_grid(main: Model, lowest: float) -> tuple[Array, list[Array]]:
    """Frequencies, and for each but the first the weights that extrapolate to it from up to three before."""
    lowest, highest = min(lowest, main.reference_frequency), main.top_frequency
    even = np.geomspace(lowest, highest, int(np.log(highest / lowest) / _STEP) + 2)
    grid = np.r_[lowest * np.array(_FIRST_STEPS), even[1:]]
    before = (grid[max(k - 3, 0) : k] / grid[k] - 1 for k in range(1, len(grid)))
    return grid, [np.linalg.inv(np.vander(offsets, increasing=True))[0] for offsets in before]
