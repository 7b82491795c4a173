"""A smooth density of one or two masses, from samples or from a table of its values."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import map_coordinates

from npexp.arrays import Array
from npexp.errors import require

_CELLS = 512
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
        # A repeated sample would predict itself.
        masses, copies = np.unique(masses, axis=0, return_inverse=True)
        weight = np.bincount(copies, weight) / weight.sum()
        position = _position(masses, limits)
        spread = np.sqrt(weight @ (position - weight @ position) ** 2)
        cells = np.clip(np.rint(position).astype(int), 0, _CELLS - 1)
        counts = np.zeros((_CELLS,) * masses.shape[1])
        np.add.at(counts, tuple(cells.T), weight)

        def smoothed(factor: float) -> tuple[float, Array]:
            kernels = [_kernel(max(factor * width, 1.0)) for width in spread]
            own = weight * np.prod([np.diag(kernel)[at] for kernel, at in zip(kernels, cells.T, strict=True)], axis=0)
            density = kernels[0] @ counts
            if len(kernels) == 2:
                density = density @ kernels[1]
                density = density + density.T
                own += weight * kernels[0][tuple(cells.T)] * kernels[1][tuple(cells.T)]
            return weight @ np.log(np.maximum(density[tuple(cells.T)] - own, _OUTLIER_DENSITY / counts.size)), density

        return cls(limits, max(map(smoothed, [bandwidth] if bandwidth else _BANDWIDTHS), key=lambda pair: pair[0])[1])

    @classmethod
    def tabulated(cls, mass: Array, density: Array, limits: tuple[float, float]) -> "MassTable":
        """From a density per unit mass at rising masses, joined by straight lines and zero beyond them."""
        return cls(limits, shares_between(np.geomspace(*limits, _CELLS + 1), mass, density))

    def ln_density(self, *masses: Array) -> Array:
        """Not normalised."""
        with np.errstate(divide="ignore", invalid="ignore"):
            position = _position(np.array(masses), self.limits)
            density = map_coordinates(self.density, np.nan_to_num(position), order=1, mode="nearest")
            inside = ((position >= -0.5 - 1e-9) & (position <= _CELLS - 0.5 + 1e-9)).all(axis=0)
            return np.where(inside, np.log(density / np.prod(masses, axis=0)), -np.inf)


def shares_between(edges: Array, mass: Array, density: Array) -> Array:
    """The share of a tabulated density that lies between each edge and the next."""
    knots = np.union1d(mass, np.clip(edges, mass[0], mass[-1]))
    values = np.interp(knots, mass, density)
    areas = np.diff(knots) * (values[1:] + values[:-1]) / 2
    return np.bincount(np.searchsorted(edges, knots[:-1], side="right"), areas, len(edges) + 1)[1:-1] / areas.sum()


def _position(masses: Array, limits: tuple[float, float]) -> Array:
    return _CELLS * np.log(masses / limits[0]) / np.log(limits[1] / limits[0]) - 0.5


def _kernel(width: float) -> Array:
    """[cell, cell], symmetric."""
    cell = np.arange(_CELLS)[:, None]
    images = (cell, -1 - cell, 2 * _CELLS - 1 - cell)
    return np.exp(-(((np.array(images) - cell.T) / width) ** 2) / 2).sum(axis=0) / (width * np.sqrt(2 * np.pi))
