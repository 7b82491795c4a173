"""A smooth density of one or two masses, from samples or from a table of its values."""

from dataclasses import dataclass

import numpy as np

from npexp.arrays import Array
from npexp.errors import require
from npexp.kernels import Grid, distinct, kernels, spread

CELLS = 512
_BANDWIDTHS = np.geomspace(0.03, 1.0, 12)
_OUTLIER_DENSITY = 1e-3


@dataclass(frozen=True, eq=False)
class MassTable:
    limits: tuple[float, float]
    density: Array
    """Against ln m, at the centres of even cells: [mass], or [heavier, lighter]."""

    @classmethod
    def fit(
        cls, masses: Array, weight: Array, limits: tuple[float, float], bandwidth: float | None = None
    ) -> "MassTable":
        """Gaussian kernels in ln m on samples [n, 1 or 2], reflected at the limits and at m1 = m2.

        `bandwidth` is in standard deviations of the samples. By default it maximises the leave-one-out likelihood.
        """
        require(bandwidth is None or 0 < bandwidth <= 2, "population.bandwidth must lie between 0 and 2.")
        ln_masses, weight = distinct(np.log(masses), weight)
        grid, axis = _grid(limits), np.arange(CELLS)
        cells, counts, widths = (
            grid.cell_of(ln_masses),
            grid.counts(ln_masses, weight),
            spread(ln_masses, weight) / grid.step,
        )

        def smoothed(factor: float) -> tuple[float, Array]:
            blurs = [kernels(axis, axis, max(factor * width, 1.0), (-0.5, CELLS - 0.5)) for width in widths]
            own = weight * np.prod([np.diag(blur)[at] for blur, at in zip(blurs, cells, strict=True)], axis=0)
            density = blurs[0] @ counts
            if len(blurs) == 2:
                density = density @ blurs[1]
                density = density + density.T
                own += weight * blurs[0][cells] * blurs[1][cells]
            return weight @ np.log(np.maximum(density[cells] - own, _OUTLIER_DENSITY / counts.size)), density

        return cls(limits, max(map(smoothed, [bandwidth] if bandwidth else _BANDWIDTHS), key=lambda pair: pair[0])[1])

    @classmethod
    def tabulated(cls, mass: Array, density: Array, limits: tuple[float, float]) -> "MassTable":
        """From a density per unit mass at rising masses, joined by straight lines and zero beyond them."""
        return cls(limits, shares_between(np.geomspace(*limits, CELLS + 1), mass, density))

    def ln_density(self, *masses: Array) -> Array:
        """Not normalised."""
        with np.errstate(divide="ignore", invalid="ignore"):
            stacked = np.stack(np.broadcast_arrays(*masses), axis=-1)
            density = _grid(self.limits).look_up(self.density, np.log(stacked.reshape(-1, len(masses))))
            ln_density = np.log(density.reshape(stacked.shape[:-1]) / stacked.prod(axis=-1))
            return np.where(np.isnan(ln_density), -np.inf, ln_density)


def shares_between(edges: Array, mass: Array, density: Array) -> Array:
    """The share of a tabulated density that lies between each edge and the next."""
    knots = np.union1d(mass, np.clip(edges, mass[0], mass[-1]))
    values = np.interp(knots, mass, density)
    areas = np.diff(knots) * (values[1:] + values[:-1]) / 2
    return np.bincount(np.searchsorted(edges, knots[:-1], side="right"), areas, len(edges) + 1)[1:-1] / areas.sum()


def _grid(limits: tuple[float, float]) -> Grid:
    """Even in ln m."""
    return Grid(np.log(limits[0]), np.log(limits[1]), CELLS)
