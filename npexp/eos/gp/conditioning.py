"""One process that emulates several: EOSs into a family, or families into a composition.

Every member's mean is data, with noise from its own covariance, the scatter between members and a white term.
The squared-exponential process is written as a sum of Gaussian bumps, half a length apart, which matches its
kernel to 1e-8. Each member then adds one small block to a precision matrix, and leaving one out subtracts it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_solve, cholesky, solve_triangular

from npexp.arrays import Array
from npexp.eos.gp.process import Process

# Equation 9 of the paper: φ is held at that of SLy at low pressure, and free above p/c² = 6e10 g/cm³.
_ANCHOR_X = np.linspace(np.log(1e9), np.log(1e11), 100)
_ANCHOR_PHI, _ANCHOR_PRESSURE, _ANCHOR_POWER = 6.0, 6e10, 5
_BUMPS_PER_LENGTH, _BUMP_REACH = 2, 3.5


class Hyperparameters(NamedTuple):
    sigma: float
    length: float
    sigma_obs: float
    multiplier: float


class Conditioned(NamedTuple):
    """Draws are mean + factor @ (standard normal numbers)."""

    mean: Array
    factor: Array


@dataclass(frozen=True)
class Ensemble:
    members: Sequence[Process]
    degree: int = 3
    """Of the polynomial through all the data, which is the prior's mean."""
    anchored: bool = False
    scatter_on_shared_points: bool = False
    """Take the scatter as the authors' code does: see `_scatter_on_shared_points`."""

    @cached_property
    def scatter(self) -> list[Array]:
        """Equation 5 without m², on each member's grid: the mean covariance plus the covariance of the means."""
        if self.scatter_on_shared_points:
            return _scatter_on_shared_points(self.members)
        return [self._scatter_at(member.x) for member in self.members]

    def _scatter_at(self, x: Array) -> Array:
        maps = [_sampling_matrix(member.x, x) for member in self.members]
        present = np.array([matrix.any(axis=1) for matrix in maps])
        means = np.array([matrix @ member.mean for matrix, member in zip(maps, self.members, strict=True)])
        offsets = (means - means.sum(axis=0) / present.sum(axis=0)) * present
        covariances = (
            matrix @ member.safe_covariance @ matrix.T for matrix, member in zip(maps, self.members, strict=True)
        )
        # Dividing rows and columns alike keeps the matrix positive where members cover different ranges.
        scale = present.sum(axis=0) ** -0.5
        return (sum(covariances) + offsets.T @ offsets) * np.outer(scale, scale)

    @cached_property
    def _data(self) -> list[tuple[Array, Array]]:
        anchor = [(_ANCHOR_X, np.full(len(_ANCHOR_X), _ANCHOR_PHI))] if self.anchored else []
        return [(member.x, member.mean) for member in self.members] + anchor

    def noise(self, settings: Hyperparameters) -> list[Array]:
        """One covariance for each member, then the anchor's."""
        blocks = [
            member.safe_covariance + settings.multiplier**2 * scatter + settings.sigma_obs**2 * np.eye(len(scatter))
            for member, scatter in zip(self.members, self.scatter, strict=True)
        ]
        return [*blocks, np.diag((np.exp(_ANCHOR_X) / _ANCHOR_PRESSURE) ** _ANCHOR_POWER)][: len(self._data)]

    @cached_property
    def _trends(self) -> list[np.polynomial.Polynomial]:
        """Without each member in turn, and last with all."""
        subsets = (
            [self._data[:i] + self._data[i + 1 :] for i in range(len(self.members))] if len(self.members) > 1 else []
        )
        joined = (np.hstack(data) for data in [*subsets, self._data])
        return [np.polynomial.Polynomial.fit(x, phi, self.degree) for x, phi in joined]

    def _whitened(self, settings: Hyperparameters, centres: Array) -> list[tuple[Array, Array]]:
        """For each block of data: its bumps, and its residuals from every trend, over the root of its noise."""
        blocks = []
        for (x, values), noise in zip(self._data, self.noise(settings), strict=True):
            residuals = np.column_stack([values - trend(x) for trend in self._trends])
            both = _solve(_root(noise), np.hstack([_bumps(x, centres, settings), residuals]))
            blocks.append((both[:, : len(centres)], both[:, len(centres) :]))
        return blocks

    def _centres(self, settings: Hyperparameters, *more: Array) -> Array:
        x, reach = np.concatenate([*(x for x, _ in self._data), *more]), _BUMP_REACH * settings.length
        return np.arange(x.min() - reach, x.max() + reach, settings.length / _BUMPS_PER_LENGTH)

    def conditioned(self, settings: Hyperparameters, x: Array) -> Conditioned:
        centres = self._centres(settings, x)
        design, residuals = (np.vstack(parts) for parts in zip(*self._whitened(settings, centres), strict=True))
        # The anchor's variance spans ten decades, which a QR factorisation bears better than the normal equations.
        stacked = np.block([[design, residuals[:, -1:]], [np.eye(len(centres), len(centres) + 1)]])
        root = np.asarray(np.linalg.qr(stacked, mode="r"))
        factor = _solve(root[:-1, :-1].T, _bumps(x, centres, settings).T).T
        return Conditioned(self._trends[-1](x) + factor @ root[:-1, -1], factor)

    def ln_cross_validation(self, settings: Hyperparameters) -> float:
        """Equation 10: each member's mean under the process of the others, widened by its own covariance."""
        centres = self._centres(settings)
        blocks = self._whitened(settings, centres)
        precisions, pulls = [design.T @ design for design, _ in blocks], [design.T @ rest for design, rest in blocks]
        precision, pull = np.eye(len(centres)) + sum(precisions), np.sum(pulls, axis=0)
        total = 0.0
        for i, member in enumerate(self.members):
            root, bumps = _root(precision - precisions[i]), _bumps(member.x, centres, settings)
            miss = member.mean - self._trends[i](member.x) - bumps @ cho_solve((root, True), (pull - pulls[i])[:, i])
            factor = _solve(root, bumps.T)
            spread = _root(factor.T @ factor + member.safe_covariance)
            total -= np.square(_solve(spread, miss)).sum() / 2 + np.log(np.sqrt(2 * np.pi) * np.diag(spread)).sum()
        return float(total)


def _root(matrix: Array) -> Array:
    return cholesky(matrix, lower=True, check_finite=False)


def _solve(root: Array, values: Array) -> Array:
    return solve_triangular(root, values, lower=True, check_finite=False)


def _bumps(x: Array, centres: Array, settings: Hyperparameters) -> Array:
    exponent = ((x[:, None] - centres) / settings.length) ** 2
    # Exact zeros, since products of tiny numbers would be denormal, and slow.
    bumps = np.where(exponent < 40, np.exp(-np.minimum(exponent, 40)), 0.0)
    return settings.sigma * (2 / np.pi) ** 0.25 / np.sqrt(_BUMPS_PER_LENGTH) * bumps


def _scatter_on_shared_points(members: Sequence[Process]) -> list[Array]:
    """Each moment is averaged over the members whose grids have the very same x.

    Where grids overlap in part, the first and the second moments are then over different members, and their
    difference is no covariance. White noise is added until it is one, which can exceed the true scatter a thousandfold.
    """
    x = np.unique(np.concatenate([member.x for member in members]))
    places = [np.ix_(*[np.searchsorted(x, member.x)] * 2) for member in members]
    counts, first, second = np.zeros((3, len(x), len(x)))
    for member, place in zip(members, places, strict=True):
        counts[place] += 1
        first[place] += member.mean
        second[place] += np.outer(member.mean, member.mean) + member.covariance
    mean = first.diagonal() / counts.diagonal()
    scatter = (second / np.maximum(counts, 1) - np.outer(mean, mean)) * (counts > 0)
    scatter += max(-np.linalg.eigvalsh(scatter)[0], 0) * np.eye(len(x))
    return [scatter[place] for place in places]


def _sampling_matrix(grid: Array, x: Array) -> Array:
    """Takes values on `grid` to `x`. Rows are zero where the grid has no value."""
    position = np.interp(x, grid, np.arange(len(grid)), left=-2, right=-2)
    return np.maximum(1 - np.abs(position[:, None] - np.arange(len(grid))), 0)
