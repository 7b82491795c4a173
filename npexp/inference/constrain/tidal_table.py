"""The likelihood against both tides, tabulated around each of many samples."""

from dataclasses import dataclass

import numba
import numpy as np

from npexp.arrays import Array, Columns


@dataclass(frozen=True)
class TidalTable:
    """Its coordinates are Λ̃, stretched so that nodes are densest at a sample's own, and the heavier star's share."""

    weights: Array
    """[body, sample]: of each Λ in Λ̃."""
    centre: Array
    width: Array
    limits: Array
    """[low or high, coordinate, sample]."""
    values: Array
    """[sample, node in Λ̃, node in the share]: the log likelihood, less that with the sample's own tides."""

    def ln_ratio(self, rows: Array, tides: Columns) -> Array:
        """Of these samples, with tides [sample, any number]."""
        weights, centre = self.weights[:, rows, None].astype(np.float32), self.centre[rows, None].astype(np.float32)
        first = weights[0] * tides["lambda_1"]
        effective = first + weights[1] * tides["lambda_2"]
        stretched = np.arcsinh((effective - centre) / float(self.width))
        return _look_up(self.values[rows], self.limits[:, :, rows], stretched, first / effective)

    def coordinates(self, rows: Array, unit: Array) -> tuple[Array, Array]:
        """Λ̃ and the share, at fractions [coordinate, sample] of the way through these samples' tables."""
        low, high = self.limits[:, :, rows]
        stretched, share = low + unit * (high - low)
        return self.centre[rows] + self.width * np.sinh(stretched), share


@numba.njit(cache=True)
def _look_up(tables: Array, limits: Array, stretched: Array, share: Array) -> Array:
    """Bilinear. Beyond a table the likelihood goes on falling if it was, and otherwise stays level."""
    result = np.full(share.shape, -np.inf, np.float32)
    for i, own in enumerate(tables):
        low_x, low_y = limits[0, 0, i], limits[0, 1, i]
        scale_x, scale_y = (
            (own.shape[0] - 1) / (limits[1, 0, i] - low_x),
            (own.shape[1] - 1) / (limits[1, 1, i] - low_y),
        )
        for k in range(share.shape[1]):
            if np.isnan(share[i, k]):
                continue
            x, y = (stretched[i, k] - low_x) * scale_x, (share[i, k] - low_y) * scale_y
            row, column = min(max(int(x), 0), own.shape[0] - 2), min(max(int(y), 0), own.shape[1] - 2)
            x, y = x - row, y - column
            near = _along(own[row, column], own[row, column + 1], y)
            result[i, k] = _along(near, _along(own[row + 1, column], own[row + 1, column + 1], y), x)
    return result


@numba.njit(cache=True, inline="always")
def _along(start: float, end: float, fraction: float) -> float:
    return min(start * (1 - fraction) + end * fraction, max(start, end))
