"""What every kernel density is made of. Each user brings its own rule for the bandwidth."""

from dataclasses import dataclass

import numba
import numpy as np
from scipy.ndimage import map_coordinates

from npexp.arrays import Array


def distinct(points: Array, weight: Array) -> tuple[Array, Array]:
    """With repeated points merged, since each would predict itself, and with weights that sum to one."""
    points, copies = np.unique(points[weight > 0], axis=0, return_inverse=True)
    return points, np.bincount(copies, weight[weight > 0]) / weight.sum()


def spread(points: Array, weight: Array) -> Array:
    """Standard deviations, under weights that sum to one."""
    return np.sqrt(weight @ (points - weight @ points) ** 2)


def kernels(
    points: Array, centres: Array, width: float, mirrors: tuple[float, ...] = (), reach: float = np.inf
) -> Array:
    """[point, centre]: Gaussian densities that are reflected at the `mirrors`, and zero beyond `reach` widths."""
    images = np.array([centres, *(2 * mirror - centres for mirror in mirrors if np.isfinite(mirror))], float)
    return _summed(np.asarray(points, float), images, float(width), float(reach))


@numba.njit(cache=True)
def _summed(points: Array, images: Array, width: float, reach: float) -> Array:
    order = np.argsort(points)
    rising, result = points[order], np.zeros((images.shape[1], len(points)))
    for sample in range(images.shape[1]):
        for centre in images[:, sample]:
            for k in range(np.searchsorted(rising, centre - reach * width), len(rising)):
                if not rising[k] < centre + reach * width:
                    break
                result[sample, order[k]] += np.exp(-0.5 * ((rising[k] - centre) / width) ** 2)
    return result.T / (width * np.sqrt(2 * np.pi))


@dataclass(frozen=True)
class Grid:
    """Even cells, on which a density of many samples is tabulated."""

    low: Array
    high: Array
    cells: int

    @property
    def step(self) -> Array:
        return (self.high - self.low) / self.cells

    def position(self, points: Array) -> Array:
        """Of points [n, dimension], in cells from the centre of the first."""
        return (points - self.low) / self.step - 0.5

    def cell_of(self, points: Array) -> tuple[Array, ...]:
        return tuple(np.clip(np.rint(self.position(points)).astype(int), 0, self.cells - 1).T)

    def counts(self, points: Array, weight: Array) -> Array:
        counts = np.zeros((self.cells,) * points.shape[1])
        np.add.at(counts, self.cell_of(points), weight)
        return counts

    def look_up(self, table: Array, points: Array) -> Array:
        """Linear between the cells' centres. Zero outside the grid, and for NaN."""
        position = self.position(points)
        inside = (np.abs(position - (self.cells - 1) / 2) <= self.cells / 2 + 1e-9).all(axis=1)
        return inside * map_coordinates(table, np.where(inside, position.T, 0), order=1, mode="nearest")
