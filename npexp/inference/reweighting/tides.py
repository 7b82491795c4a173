"""A hypothesis's tides against those of posterior samples, through Λ̃, which is what the strain measures.

The likelihood of Λ̃ is a kernel density with a Gaussian start (Hjort and Jones 1996, Ann. Stat. 24, 1619). The start
follows the slope up to Λ̃ = 0, so the kernel can be wide, and many samples count.
"""

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.optimize import minimize
from scipy.special import logsumexp

from npexp.arrays import Array
from npexp.priors.binary import tidal_weights

_BANDWIDTH = 0.7  # of the samples' spread in Λ̃: a third of them then count at Λ̃ = 0 under a flat likelihood
_ALIKE = 100  # neighbours in mass ratio, which give that spread to 7%
_REACH = 4.0  # in widths beyond the largest Λ̃ that was sampled
_UNLIMITED = 10.0  # times the largest Λ that was sampled
_NODES, _FITTED = (np.arange(48) + 0.5) / 48, 3000


def tidal_ratio(
    wanted: Array, rows: Array, mass_ratio: Array, tides: Array, largest: tuple[float, float]
) -> tuple[Array, Array]:
    """For `wanted` Λ̃ [draw, row]: weights that move those samples there, and whether that is beyond their prior.

    Under that prior each body's Λ was flat up to `largest`, or always zero. The samples are in random order.
    """
    if not (tides.any() and len(rows)):
        return np.ones(wanted.shape), np.zeros(wanted.shape, bool)
    weights = np.array(tidal_weights(mass_ratio))
    own = (weights * tides.T).sum(axis=0)
    width = _BANDWIDTH * _spread_among_alike(own, mass_ratio)
    limits = np.minimum(largest, _UNLIMITED * tides.max()) * tides.any(axis=0)
    narrow, wide = np.sort(weights * limits[:, None], axis=0)
    top = np.minimum(narrow + wide, own.max() + _REACH * width)
    grid = np.outer(_NODES, top)
    # Λ̃ is a sum of two flat numbers, whose density is a trapezoid.
    trapezoid = np.minimum(np.minimum(grid, narrow + wide - grid) / np.maximum(narrow, 1e-9 * wide), 1) / wide
    ln_prior = np.log(trapezoid * top / len(_NODES))

    def features(values: Array, rows: slice | Array) -> Array:
        scaled = (values - own.mean()) / own.std()
        return np.stack(
            [scaled, scaled * (mass_ratio[rows] - mass_ratio.mean()) / mass_ratio.std(), scaled**2], axis=-1
        )

    some = slice(_FITTED)
    slopes = _fitted(features(own[some], some), features(grid[:, some], some), ln_prior[:, some])
    grid, width, place = grid[:, rows], width[rows], np.minimum(wanted, top[rows])
    ln_start = ln_prior[:, rows] + features(grid, rows) @ slopes
    ln_smoothed = [logsumexp(ln_start - ((grid - at) / width) ** 2 / 2, axis=0) for at in place]
    ln_ratio = features(place, rows) @ slopes - ((own[rows] - place) / width) ** 2 / 2 - ln_smoothed
    return np.exp(ln_ratio), wanted > (narrow + wide)[rows]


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
