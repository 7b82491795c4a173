"""Fits to weighted points: a Gaussian mixture, and a linear regression."""

import numpy as np

from npexp.arrays import Array
from npexp.weights import effective_size

_ITERATIONS = 20  # by trial
_ROOM = 0.3  # by trial: of the base's variance, around a single point
_LEAST_SIDE = 0.05  # by trial: a side that was never seen is found in one round, at 5% of the draws


def moments(points: Array, weight: Array) -> tuple[Array, Array]:
    """The mean, and the covariance's Cholesky factor. Few points would leave it singular, so they get more room."""
    size, mean = effective_size(weight), weight @ points
    covariance = ((points - mean).T * weight) @ (points - mean)
    room = np.diag(covariance) * 2 / size + 1e-14 + _ROOM * np.exp(-size / len(mean))
    return mean, np.linalg.cholesky(covariance + np.diag(room))


def distances(points: Array, means: Array, factors: Array) -> tuple[Array, Array]:
    """Squared Mahalanobis distances [component, point], and each component's log volume."""
    whitened = ((points - mean) @ inverse.T for mean, inverse in zip(means, np.linalg.inv(factors), strict=True))
    squares = np.array([np.einsum("ij,ij->i", values, values) for values in whitened])
    return squares, np.log(np.einsum("kii->ki", factors)).sum(axis=1, keepdims=True)


def ln_sides(positive_shares: Array, positive: Array) -> Array:
    """[component, point]: the log chance of each point's side of the fold."""
    return np.where(positive, np.log(positive_shares)[:, None], np.log1p(-positive_shares)[:, None])


def gaussian_mixture(
    points: Array, positive: Array, weight: Array, components: int, rng: np.random.Generator
) -> tuple[Array, Array, Array, Array]:
    """Shares, means, covariances and shares on the `positive` side, by expectation-maximisation on whitened points.

    Small components shrink towards the whole.
    """
    size, identity = effective_size(weight), np.eye(points.shape[1])
    seeds = rng.choice(len(points), components, replace=False, p=weight)
    means, sides = points[seeds] / 2, 0.25 + positive[seeds] / 2
    shares, covariances = np.full(components, 1 / components), np.tile(identity, (components, 1, 1))
    for _ in range(_ITERATIONS if components > 1 else 1):
        squares, ln_volumes = distances(points, means, np.linalg.cholesky(covariances))
        terms = np.log(shares)[:, None] - ln_volumes - squares / 2 + ln_sides(sides, positive)
        membership = np.exp(terms - terms.max(axis=0))
        membership *= weight / membership.sum(axis=0)
        membership = membership[membership.sum(axis=1) * size > 0.1]  # the others hold no point
        shares = membership.sum(axis=1)
        membership /= shares[:, None]
        means, sides = membership @ points, np.clip(membership @ positive, _LEAST_SIDE, 1 - _LEAST_SIDE)
        covariances = (
            np.array([(points.T * own) @ points for own in membership]) - means[:, :, None] * means[:, None, :]
        )
        shrinkage = (len(identity) / (len(identity) + 1 / np.square(membership).sum(axis=1)))[:, None, None]
        covariances = (1 - shrinkage) * covariances + shrinkage * identity
    return shares / shares.sum(), means, covariances, sides


def fit_slopes(features: Array, values: Array, weight: Array, size: float) -> Array:
    """Weighted least squares, with a ridge that keeps a small effective `size` from fitting noise."""
    centred = features - weight @ features
    scale = np.sqrt(weight @ centred**2)
    scale = np.where(scale > 1e-9, scale, np.inf)
    centred /= scale
    moments, projection = (centred.T * weight) @ centred, (centred.T * weight) @ values
    total = weight @ (values - weight @ values) ** 2
    ridge = 1e-4
    for _ in range(2):
        slopes = np.linalg.solve(moments + ridge * np.eye(len(scale)), projection)
        ridge = 1e-7 + 10 * max(1 - slopes @ projection / total, 0) / size
    return slopes / scale
