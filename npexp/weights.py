"""Statistics of weighted samples."""

import numpy as np

from npexp.arrays import Array

# A tail's length is from the 2.5% to the 7.5% quantile, over the 90% width. A Gaussian's is 0.16.
_TAIL_LEVELS = np.array([[0.025, 0.05, 0.075], [0.975, 0.95, 0.925]])
_ORDINARY_LENGTH, _MOST_EMPHASIS = 0.2, 8.0  # by trial


def normalised(ln_weight: Array) -> Array:
    weight = np.exp(ln_weight - ln_weight.max())
    return weight / weight.sum()


def effective_size(weight: Array) -> float:
    """Kish's effective sample size."""
    return float(weight.sum() ** 2 / np.square(weight).sum())


def ln_mean_and_error(terms: Array) -> tuple[float, float]:
    """The logarithm of the mean of independent terms, and its standard error."""
    mean = terms.mean()
    if not mean > 0:
        return -np.inf, np.inf
    return float(np.log(mean)), float(terms.std() / mean / np.sqrt(len(terms)))


def pareto_shape(weight: Array) -> float:
    """Of the largest weights (Vehtari et al., arXiv:1507.02646). From 0.5 they have no variance, and from 1 no mean."""
    from scipy.stats import genpareto  # slow to import

    threshold, *tail = np.sort(weight)[-int(min(len(weight) / 5, 3 * np.sqrt(len(weight)))) - 1 :]
    excess = np.array(tail) - threshold
    return float(genpareto.fit(excess / excess.mean(), 0.3, floc=0, scale=0.7)[0]) if excess.any() else 0.0


def resample(weight: Array, size: int, rng: np.random.Generator) -> Array:
    """Indices of equal-weight draws, in random order. Systematic, so rows repeat as little as they can."""
    cumulative = np.cumsum(weight)
    marks = (np.arange(size) + rng.random()) / size * cumulative[-1]
    return rng.permutation(np.searchsorted(cumulative, marks))


def choose(weight: Array, rng: np.random.Generator) -> Array:
    """One column for each row, in proportion to its weight."""
    cumulative = np.cumsum(weight, axis=1)
    return (cumulative < (1 - rng.random((len(weight), 1))) * cumulative[:, -1:]).sum(axis=1)


def tempering_power(ln_weight: Array, size: float) -> float:
    """The largest power, at most 1, to which the weights can be raised and keep this effective size."""
    finite = ln_weight[np.isfinite(ln_weight)]
    if effective_size(normalised(finite)) >= size:
        return 1.0
    low, high = -20.0, 0.0
    for _ in range(20):
        middle = (low + high) / 2
        if effective_size(normalised(np.exp(middle) * finite)) >= size:
            low = middle
        else:
            high = middle
    return float(np.exp(low))


def interval_error(values: Array, weight: Array) -> float:
    """The largest sampling error of the 5%, 50% and 95% quantiles, as a fraction of the 90% width."""
    order = np.argsort(values)
    values, weight = values[order], weight[order] / weight.sum()
    cumulative, squares = np.cumsum(weight), np.cumsum(weight**2)
    levels = np.array([0.05, 0.5, 0.95])
    below = np.interp(levels, cumulative, squares)
    spread = np.sqrt(below * (1 - levels) ** 2 + (squares[-1] - below) * levels**2)
    low, middle, high = np.interp(levels + np.outer([-2, 0, 2], spread), cumulative, values)
    return float((high - low).max() / 4 / (middle[2] - middle[0])) if middle[2] > middle[0] else 0.0


def tail_emphasis(values: Array, weight: Array) -> Array:
    """How many times its due a proposal should draw near each point, to steady the quantiles in long tails.

    A quantile's variance grows as the square of its tail's length, and falls with the draws in that tail.
    """
    quantiles, emphasis = np.quantile(values, _TAIL_LEVELS, weights=weight, method="inverted_cdf"), np.ones(len(values))
    width = quantiles[1, 1] - quantiles[0, 1]
    for outer, _, inner in quantiles if width else ():
        factor = (abs(outer - inner) / width / _ORDINARY_LENGTH) ** 2
        emphasis[(values - inner) * (outer - inner) > 0] = np.clip(factor, 1, _MOST_EMPHASIS)
    return emphasis


def credible_interval(values: Array, weight: Array | None = None) -> dict[str, float]:
    """The median, the equal-tailed 90% interval and the narrowest (highest-density) one."""
    order = np.argsort(values)
    values = values[order]
    cumulative = np.cumsum(np.ones(len(values)) if weight is None else weight[order])
    cumulative /= cumulative[-1]
    q05, median, q95 = values[np.searchsorted(cumulative, [0.05, 0.5, 0.95])]
    ends = np.searchsorted(cumulative, np.r_[0.0, cumulative[:-1]] + 0.9 - 1e-12)
    ends = ends[ends < len(values)]
    start = np.argmin(values[ends] - values[: len(ends)])
    interval = {"median": median, "q05": q05, "q95": q95, "hdi_low": values[start], "hdi_high": values[ends[start]]}
    return {name: float(value) for name, value in interval.items()}
