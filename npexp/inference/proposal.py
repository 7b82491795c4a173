"""A heavy-tailed mixture, fitted to weighted points."""

from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln, ndtr, ndtri

from npexp.arrays import Array
from npexp.inference.shears import fit_slopes, sheared_columns
from npexp.inference.space import Space
from npexp.priors.prior import inside_unit_interval
from npexp.weights import effective_size

_MOST_COMPONENTS = 8
_SIZE_PER_COMPONENT = 200
_ITERATIONS = 20
_DEGREES, _WIDE_DEGREES = 20.0, 5.0
_WIDE_SHARE, _WIDE_SCALE = 0.05, 1.3
_RIDGE_SHARE, _MIRROR_SHARE = 0.08, 0.05
_NEARER_SHARE, _NEARER_SCALE = 0.06, 4.0
_BASE_SHARE = 0.02


@dataclass(frozen=True)
class Proposal:
    """Student-t components in sheared coordinates, and a share of the space's base, which bounds the weights."""

    space: Space
    base_share: float
    slopes: dict[int, Array]
    shares: Array
    means: Array
    factors: Array
    """Cholesky factors of the components' scale matrices."""
    degrees: Array
    centre: float = 0.0
    """Of the space's periodic angle, which is cut open on the other side."""

    @classmethod
    def base(cls, space: Space) -> "Proposal":
        size = space.dimensions
        return cls(space, 1.0, {}, np.ones(1), np.zeros((1, size)), np.eye(size)[None], np.full(1, _DEGREES))

    @classmethod
    def fit(
        cls, space: Space, points: Array, features: dict[int, Array], weight: Array, rng: np.random.Generator
    ) -> "Proposal":
        size = effective_size(weight)
        slopes = {column: fit_slopes(values, points[:, column], weight, size) for column, values in features.items()}
        centre = float(np.angle(weight @ np.exp(1j * points[:, space.angle]))) if space.angle else 0.0
        sheared = _straightened(space, points, features, slopes, centre)
        mean = weight @ sheared
        covariance = ((sheared - mean).T * weight) @ (sheared - mean)
        # Few points leave the covariance singular; they are given room to spread.
        covariance += np.diag(np.diag(covariance) * 2 / size + 1e-14 + 0.3 * np.exp(-size / space.dimensions))
        factor = np.linalg.cholesky(covariance)
        components = int(np.clip(size // _SIZE_PER_COMPONENT, 1, _MOST_COMPONENTS))
        shares, means, covariances = _gaussian_mixture(
            (sheared - mean) @ np.linalg.inv(factor).T, weight, components, rng
        )
        # Along the degeneracies a long, low tail is easily missed, so one component follows them as the prior does.
        across = np.isin(np.arange(space.dimensions), list(slopes))
        ridge = np.diag(np.where(across, _WIDE_SCALE * np.sqrt(np.diag(covariance)), 1.0))
        # A binary seen from below looks much like one seen from above, so one component is the whole, mirrored.
        mirror = np.where(np.array(space.names) == "theta_jn", -1.0, 1.0)
        # In a direction where the detectors hear less, the same binary is nearer, so one component reaches there.
        reach = _NEARER_SCALE * np.sqrt(np.diag(covariance)) * (np.array(space.names) == "luminosity_distance")
        nearer = np.linalg.cholesky(covariance + np.diag(reach**2))
        own = 1 - _WIDE_SHARE - _RIDGE_SHARE - _MIRROR_SHARE - _NEARER_SHARE
        return cls(
            space,
            _BASE_SHARE,
            slopes,
            np.r_[own * shares, _WIDE_SHARE, _RIDGE_SHARE, _MIRROR_SHARE, _NEARER_SHARE],
            np.vstack([means @ factor.T + mean, mean, mean * across, mean * mirror, mean - reach]),
            np.concatenate(
                [
                    factor @ np.linalg.cholesky(covariances),
                    [_WIDE_SCALE * factor, ridge, factor * np.outer(mirror, mirror), nearer],
                ]
            ),
            np.r_[np.full(len(shares), _DEGREES), _WIDE_DEGREES, _DEGREES, _DEGREES, _DEGREES],
            centre,
        )

    def draw(self, size: int, rng: np.random.Generator) -> Array:
        component = rng.choice(len(self.shares), size, p=self.shares)
        degrees = self.degrees[component]
        points = rng.standard_normal((size, self.space.dimensions)) * np.sqrt(degrees / rng.chisquare(degrees))[:, None]
        for k, (mean, factor) in enumerate(zip(self.means, self.factors, strict=True)):
            points[component == k] = mean + points[component == k] @ factor.T
        if angle := self.space.angle:
            points[:, angle] = (2 * np.pi * ndtr(points[:, angle]) + self.centre) % (2 * np.pi) - np.pi
        for column, features in sheared_columns(self.space) if self.slopes else ():
            points[:, column] += features(self.space, points) @ self.slopes[column]
        from_base = rng.random(size) < self.base_share
        points[from_base] = self.space.from_unit(rng.random((from_base.sum(), self.space.dimensions)))
        return points

    def ln_density(self, points: Array, features: dict[int, Array]) -> Array:
        ln_base = self.space.ln_base(points) + np.log(self.base_share)
        if self.base_share == 1:
            return ln_base
        size, degrees = self.space.dimensions, self.degrees[:, None]
        straight = _straightened(self.space, points, features, self.slopes, self.centre)
        distances, ln_volumes = _distances(straight, self.means, self.factors)
        ln_scale = gammaln((degrees + size) / 2) - gammaln(degrees / 2) - size / 2 * np.log(degrees * np.pi)
        terms = ln_scale - ln_volumes - (degrees + size) / 2 * np.log1p(distances / degrees)
        if self.space.angle:
            terms += (straight[:, self.space.angle] ** 2 - np.log(2 * np.pi)) / 2
        peak = terms.max(axis=0)
        return np.logaddexp(peak + np.log((1 - self.base_share) * self.shares @ np.exp(terms - peak)), ln_base)


def _straightened(
    space: Space, points: Array, features: dict[int, Array], slopes: dict[int, Array], centre: float
) -> Array:
    sheared = points.copy()
    if space.angle:
        sheared[:, space.angle] = ndtri(
            inside_unit_interval(((points[:, space.angle] - centre) / (2 * np.pi) + 0.5) % 1)
        )
    for column, values in slopes.items():
        sheared[:, column] -= features[column] @ values
    return sheared


def _distances(points: Array, means: Array, factors: Array) -> tuple[Array, Array]:
    """Squared Mahalanobis distances [component, point], and each component's log volume."""
    whitened = ((points - mean) @ inverse.T for mean, inverse in zip(means, np.linalg.inv(factors), strict=True))
    distances = np.array([np.einsum("ij,ij->i", values, values) for values in whitened])
    return distances, np.log(np.einsum("kii->ki", factors)).sum(axis=1, keepdims=True)


def _gaussian_mixture(
    points: Array, weight: Array, components: int, rng: np.random.Generator
) -> tuple[Array, Array, Array]:
    """Weighted expectation-maximisation on whitened points. Small components shrink towards the whole."""
    size, identity = effective_size(weight), np.eye(points.shape[1])
    means = points[rng.choice(len(points), components, replace=False, p=weight)] / 2
    shares, covariances = np.full(components, 1 / components), np.tile(identity, (components, 1, 1))
    for _ in range(_ITERATIONS if components > 1 else 1):
        distances, ln_volumes = _distances(points, means, np.linalg.cholesky(covariances))
        terms = np.log(shares)[:, None] - ln_volumes - distances / 2
        membership = np.exp(terms - terms.max(axis=0))
        membership *= weight / membership.sum(axis=0)
        membership = membership[membership.sum(axis=1) * size > 0.1]
        shares = membership.sum(axis=1)
        membership /= shares[:, None]
        means = membership @ points
        covariances = (
            np.array([(points.T * own) @ points for own in membership]) - means[:, :, None] * means[:, None, :]
        )
        shrinkage = (len(identity) / (len(identity) + 1 / np.square(membership).sum(axis=1)))[:, None, None]
        covariances = (1 - shrinkage) * covariances + shrinkage * identity
    return shares / shares.sum(), means, covariances
