"""A heavy-tailed mixture, fitted to weighted points."""

from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln, ndtr, ndtri

from npexp.arrays import Array, inside_unit_interval
from npexp.inference.sampler.bend import Bend
from npexp.inference.sampler.mixture import distances, fit_slopes, gaussian_mixture, ln_sides, moments
from npexp.inference.sampler.target import Coordinates, NoSupportFound
from npexp.weights import effective_size, normalised, resample, tempering_power

_SIZE_PER_COMPONENT = 200  # about two effective points for each number of a component in 12 dimensions
_MOST_COMPONENTS = 8  # by trial
_TEMPERED_SIZE = 150  # by trial: the effective size that tempering keeps
_FITTED_POINTS = 5000  # by trial
_DEGREES, _WIDE_DEGREES, _WIDE_SCALE = 20.0, 5.0, 1.3  # by trial
# Defensive components (Hesterberg 1995), at shares found by trial.
_WIDE_SHARE, _RIDGE_SHARE, _BASE_SHARE = 0.06, 0.08, 0.02
_RAREST = 1 / 200  # a draw that the prior forbids costs about this share of a waveform
_TRIAL_DRAWS = 4000  # enough for 20 of the rarest
SUPPORT_DRAWS = 300_000  # a second's worth


@dataclass(frozen=True)
class Proposal:
    """Student-t components in straightened coordinates, and a share of the space's base, which bounds the weights."""

    space: Coordinates
    base_share: float
    slopes: dict[int, Array]
    shares: Array
    means: Array
    factors: Array
    """Cholesky factors of the components' scale matrices."""
    degrees: Array
    sides: Array
    """Each component's share on the positive side of the space's fold."""
    centre: float = 0.0
    """Of the space's periodic angle, which is cut open on the other side."""
    bend: Bend | None = None

    @classmethod
    def base(cls, space: Coordinates) -> "Proposal":
        size, one = space.dimensions, np.ones(1)
        return cls(space, 1.0, {}, one, np.zeros((1, size)), np.eye(size)[None], _DEGREES * one, one / 2)

    @classmethod
    def broad(cls, space: Coordinates) -> "Proposal":
        """The space's base, unless the prior allows too little of it; then a fit to the prior."""
        rng, base = np.random.default_rng(0), cls.base(space)
        if base._allowed_share(rng) >= _RAREST:
            return base
        points = base.draw(SUPPORT_DRAWS, rng)
        return Fit.of(space, points, space.ln_prior(points), rng).proposal

    @classmethod
    def fit(cls, space: Coordinates, points: Array, weight: Array, rng: np.random.Generator) -> "Proposal":
        size, features, positive = effective_size(weight), space.features(points), _positive(space, points)
        slopes = {column: fit_slopes(values, points[:, column], weight, size) for column, values in features.items()}
        centre = 0.0 if space.angle is None else float(np.angle(weight @ np.exp(1j * points[:, space.angle])))
        straight = _straightened(space, points, features, slopes, centre)[0]
        if bend := Bend.fit(straight, weight):
            straight -= bend.displacement(straight)
        mean, factor = moments(straight, weight)
        components = int(np.clip(size // _SIZE_PER_COMPONENT, 1, _MOST_COMPONENTS))
        shares, means, covariances, sides = gaussian_mixture(
            (straight - mean) @ np.linalg.inv(factor).T, positive, weight, components, rng
        )
        # Along the shears a long, low tail is easily missed, so one component follows them as the base does.
        across = np.isin(np.arange(space.dimensions), list(slopes))
        ridge = np.diag(np.where(across, _WIDE_SCALE * np.linalg.norm(factor, axis=1), 1.0))
        return cls(
            space,
            _BASE_SHARE,
            slopes,
            np.r_[(1 - _WIDE_SHARE - _RIDGE_SHARE) * shares, _WIDE_SHARE, _RIDGE_SHARE],
            np.vstack([means @ factor.T + mean, mean, mean * across]),
            np.concatenate([factor @ np.linalg.cholesky(covariances), [_WIDE_SCALE * factor, ridge]]),
            np.r_[np.full(len(shares), _DEGREES), _WIDE_DEGREES, _DEGREES],
            np.r_[sides, shares @ sides, 0.5],
            centre,
            bend,
        )

    def draw(self, size: int, rng: np.random.Generator) -> Array:
        space = self.space
        if self.base_share == 1:
            return space.from_unit(rng.random((size, space.dimensions)))
        component = rng.choice(len(self.shares), size, p=self.shares)
        degrees = self.degrees[component]
        points = rng.standard_normal((size, space.dimensions)) * np.sqrt(degrees / rng.chisquare(degrees))[:, None]
        for k, (mean, factor) in enumerate(zip(self.means, self.factors, strict=True)):
            points[component == k] = mean + points[component == k] @ factor.T
        if self.bend:
            points += self.bend.displacement(points)
        if space.angle is not None:
            points[:, space.angle] = (2 * np.pi * ndtr(points[:, space.angle]) + self.centre) % (2 * np.pi) - np.pi
        if space.fold is not None:
            sign = np.where(rng.random(size) < self.sides[component], 1, -1)
            points[:, space.fold] = -sign * ndtri(inside_unit_interval(ndtr(-points[:, space.fold])) / 2)
        for column, features in space.shears:
            points[:, column] += features(points) @ self.slopes[column]
        from_base = rng.random(size) < self.base_share
        points[from_base] = space.from_unit(rng.random((from_base.sum(), space.dimensions)))
        return points

    def draw_allowed(self, size: int, rng: np.random.Generator) -> tuple[int, Array]:
        """The number drawn, which a trial sets so that it biases no mean, and about `size` that the prior allows."""
        share = self._allowed_share(rng)
        drawn = int(size / max(share, _RAREST)) if share else SUPPORT_DRAWS
        points = self.draw(drawn, rng)
        allowed = np.isfinite(self.space.ln_prior(points))
        if not allowed.any():
            raise NoSupportFound
        return drawn, points[allowed]

    def _allowed_share(self, rng: np.random.Generator) -> float:
        return float(np.isfinite(self.space.ln_prior(self.draw(_TRIAL_DRAWS, rng))).mean())

    def ln_density(self, points: Array, features: dict[int, Array]) -> Array:
        ln_base = self.space.ln_base(points) + np.log(self.base_share)
        if self.base_share == 1:
            return ln_base
        size, degrees = self.space.dimensions, self.degrees[:, None]
        straight, ln_jacobian = _straightened(self.space, points, features, self.slopes, self.centre)
        if self.bend:
            straight -= self.bend.displacement(straight)
        squares, ln_volumes = distances(straight, self.means, self.factors)
        ln_scale = gammaln((degrees + size) / 2) - gammaln(degrees / 2) - size / 2 * np.log(degrees * np.pi)
        terms = ln_scale - ln_volumes - (degrees + size) / 2 * np.log1p(squares / degrees)
        if self.space.fold is not None:
            terms += ln_sides(self.sides, _positive(self.space, points))
        peak = terms.max(axis=0)
        ln_mixture = peak + np.log((1 - self.base_share) * self.shares @ np.exp(terms - peak))
        return np.logaddexp(ln_mixture + ln_jacobian, ln_base)


@dataclass(frozen=True)
class Fit:
    """While few points carry the weight, the weights are raised to a power below one."""

    proposal: Proposal
    rows: Array
    """The points that it was fitted to."""
    weight: Array
    power: float

    @classmethod
    def of(cls, space: Coordinates, points: Array, ln_weight: Array, rng: np.random.Generator) -> "Fit":
        possible = int(np.isfinite(ln_weight).sum())
        if not possible:
            raise NoSupportFound
        power = tempering_power(ln_weight, min(_TEMPERED_SIZE, possible / 2))
        rows, counts = np.unique(resample(normalised(power * ln_weight), _FITTED_POINTS, rng), return_counts=True)
        weight = counts / counts.sum()
        return cls(Proposal.fit(space, points[rows], weight, rng), rows, weight, power)


def _positive(space: Coordinates, points: Array) -> Array:
    return np.ones(len(points), bool) if space.fold is None else points[:, space.fold] > 0


def _straightened(
    space: Coordinates, points: Array, features: dict[int, Array], slopes: dict[int, Array], centre: float
) -> tuple[Array, Array]:
    """With the angle cut open, the fold's sides laid on one another and the shears undone; and the log Jacobian."""
    straight, ln_jacobian = points.copy(), np.zeros(len(points))
    if (angle := space.angle) is not None:
        straight[:, angle] = ndtri(inside_unit_interval(((points[:, angle] - centre) / (2 * np.pi) + 0.5) % 1))
        ln_jacobian += (straight[:, angle] ** 2 - np.log(2 * np.pi)) / 2
    if (fold := space.fold) is not None:
        straight[:, fold] = -ndtri(inside_unit_interval(2 * ndtr(-np.abs(points[:, fold]))))
        ln_jacobian += (straight[:, fold] ** 2 - points[:, fold] ** 2) / 2 + np.log(2)
    for column, values in slopes.items():
        straight[:, column] -= features[column] @ values
    return straight, ln_jacobian
