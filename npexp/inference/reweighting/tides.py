"""A hypothesis's tides against those of posterior samples, through Λ̃, which is what the strain measures.

The likelihood of Λ̃ is a kernel density with a Gaussian start (Hjort and Jones 1996, Ann. Stat. 24, 1619). The start
follows the slope up to Λ̃ = 0, so the kernel can be wide, and many samples count.
"""

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.optimize import minimize
from scipy.special import logsumexp
from scipy.stats import zscore

from npexp.arrays import Array
from npexp.priors.binary import tidal_weights

_BANDWIDTH = 0.7  # of the samples' spread in Λ̃: a third of them then count at Λ̃ = 0 under a flat likelihood
_ALIKE = 100  # neighbours in mass ratio, which give that spread to 7%
_REACH = 4.0  # in widths beyond the largest Λ̃ that was sampled
_UNLIMITED = 10.0  # times the largest Λ that was sampled
_NODES, _FITTED = (np.arange(48) + 0.5) / 48, 3000


class TidalLikelihood:
    def __init__(self, mass_ratio: Array, tides: Array, largest: tuple[float, float]) -> None:
        """Of samples in random order, under a prior by which each body's Λ was flat up to `largest`, or always zero."""
        weights = np.array(tidal_weights(mass_ratio))
        self._own, self._scores = (weights * tides.T).sum(axis=0), zscore(mass_ratio)
        self._width = _BANDWIDTH * _spread_among_alike(self._own, mass_ratio)
        limits = np.minimum(largest, _UNLIMITED * tides.max()) * tides.any(axis=0)
        self._narrow, self._wide = np.sort(weights * limits[:, None], axis=0)
        self._top = np.minimum(self._narrow + self._wide, self._own.max() + _REACH * self._width)
        rows = np.arange(min(_FITTED, len(tides)))
        grid, ln_prior = self._prior(rows)
        self._slopes = _fitted(self._features(self._own[rows], rows), self._features(grid, rows), ln_prior)

    def ratio(self, wanted: Array, rows: Array) -> tuple[Array, Array]:
        """For Λ̃ [draw, row]: weights that move those samples there, and whether that is beyond their prior."""
        (grid, ln_prior), width, place = self._prior(rows), self._width[rows], np.minimum(wanted, self._top[rows])
        ln_start = ln_prior + self._features(grid, rows) @ self._slopes
        ln_smoothed = [logsumexp(ln_start - ((grid - at) / width) ** 2 / 2, axis=0) for at in place]
        ln_ratio = self._features(place, rows) @ self._slopes - ((self._own[rows] - place) / width) ** 2 / 2
        return np.exp(ln_ratio - ln_smoothed), wanted > (self._narrow + self._wide)[rows]

    def _prior(self, rows: Array) -> tuple[Array, Array]:
        """Values of Λ̃ [node, row], and their log shares. It is a sum of two flat numbers, so they form a trapezoid."""
        narrow, wide, top = self._narrow[rows], self._wide[rows], self._top[rows]
        grid = np.outer(_NODES, top)
        trapezoid = np.minimum(np.minimum(grid, narrow + wide - grid) / np.maximum(narrow, 1e-9 * wide), 1) / wide
        return grid, np.log(trapezoid * top / len(_NODES))

    def _features(self, values: Array, rows: Array) -> Array:
        scaled = (values - self._own.mean()) / self._own.std()
        return np.stack([scaled, scaled * self._scores[rows], scaled**2], axis=-1)


def _fitted(own: Array, on_grid: Array, ln_prior: Array) -> Array:
    """The slopes of the log likelihood in its features that make the samples' own tides most probable."""

    def loss(slopes: Array) -> tuple[float, Array]:
        terms = ln_prior + on_grid @ slopes
        ln_sums = logsumexp(terms, axis=0)
        expected = np.einsum("gs,gsf->f", np.exp(terms - ln_sums), on_grid) / len(own)
        return float(np.mean(ln_sums - own @ slopes)), expected - own.mean(axis=0)

    return minimize(loss, np.zeros(own.shape[1]), jac=True).x


def _spread_among_alike(values: Array, mass_ratio: Array) -> Array:
    """The range of Λ̃ shrinks fast with the mass ratio, so each sample takes the spread of its neighbours in that."""
    order, spread = np.argsort(mass_ratio), np.empty(len(values))
    mean, square = (uniform_filter1d(values[order] ** power, _ALIKE) for power in (1, 2))
    spread[order] = np.sqrt(np.maximum(square - mean**2, 0))
    return np.maximum(spread, 1e-3 * values.max())
