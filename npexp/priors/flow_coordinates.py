"""Maps from the physical support to unbounded numbers of order one, so that a flow clips nothing."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from npexp.arrays import Array, Columns
from npexp.priors.binary import lambda_tilde, tidal_weights
from npexp.priors.masses import MassBounds

_SQUEEZES = np.geomspace(4, 0.4, 20)
_POWERS = np.array([(i, j) for i in range(4) for j in range(4 - i)]).T
_REACH = 4.5  # just inside the flows' splines


def mass_context(mass_1: Array, mass_2: Array, bounds: MassBounds) -> Array:
    """Log masses, scaled to [−1.5, 1.5] between their bounds."""
    pairs = zip((mass_1, mass_2), bounds, strict=True)
    return np.column_stack([3 * np.log(mass / low) / np.log(high / low) - 1.5 for mass, (low, high) in pairs])


@dataclass(frozen=True)
class TideCoordinates:
    """Tides as residuals from a polynomial in the masses.

    With a black hole there is one coordinate, the star's ln Λ. Two neutron stars have ln Λ̃ and the slope
    ln(Λ2/Λ1) / ln(m1/m2), which varies little and makes Λ2 → Λ1 as q → 1. Twin stars give it a negative
    sign or far outliers, so it passes through asinh, and its residual through `squeeze` × asinh(residual/`squeeze`).
    """

    bounds: MassBounds
    stars: list[int]
    trend: Array
    scale: Array
    squeeze: float

    @classmethod
    def fit(cls, draws: Columns, bounds: MassBounds, stars: list[int]) -> "TideCoordinates":
        mass_1, mass_2 = draws["mass_1_source"], draws["mass_2_source"]
        raw = _raw(mass_1, mass_2, draws["lambda_1"], draws["lambda_2"], len(stars))[0]
        basis = _cubic_basis(mass_context(mass_1, mass_2, bounds))
        trend = np.linalg.lstsq(basis, raw, rcond=1e-6)[0]
        residual = np.abs(raw - basis @ trend)
        scale = np.maximum(np.quantile(residual, 0.68, axis=0), 0.02)
        outlier = np.quantile(residual[:, -1], 1 - 3e-4) / scale[-1]
        squeeze = next((value for value in _SQUEEZES if value * np.arcsinh(outlier / value) < _REACH), _SQUEEZES[-1])
        return cls(bounds, stars, trend, scale, float(squeeze))

    @property
    def dimensions(self) -> int:
        return len(self.scale)

    def forward(self, mass_1: Array, mass_2: Array, lambda_1: Array, lambda_2: Array) -> tuple[Array, Array]:
        """Coordinates, and the log Jacobian from the tides to them."""
        raw, ln_jacobian = _raw(mass_1, mass_2, lambda_1, lambda_2, self.dimensions)
        scaled = (raw - self._trend_at(mass_1, mass_2)) / self.scale
        ln_jacobian -= np.log(self.scale).sum() + np.log1p((scaled[:, 1:] / self.squeeze) ** 2).sum(axis=1) / 2
        scaled[:, 1:] = self.squeeze * np.arcsinh(scaled[:, 1:] / self.squeeze)
        return scaled, ln_jacobian

    def inverse(self, mass_1: Array, mass_2: Array, coordinates: Array) -> Columns:
        scaled = np.column_stack([coordinates[:, :1], self.squeeze * np.sinh(coordinates[:, 1:] / self.squeeze)])
        raw = scaled * self.scale + self._trend_at(mass_1, mass_2)
        if self.dimensions == 1:
            return {f"lambda_{body}": (body in self.stars) * np.exp(raw[:, 0]) for body in (1, 2)}
        # The limits only keep absurdly rare draws finite.
        ln_ratio = np.clip(np.sinh(np.clip(raw[:, 1], -50, 50)) * _mass_gap(mass_1, mass_2), -200, 200)
        weight_1, weight_2 = tidal_weights(mass_2 / mass_1)
        lambda_1 = np.exp(raw[:, 0]) / (weight_1 + weight_2 * np.exp(ln_ratio))
        return {"lambda_1": lambda_1, "lambda_2": lambda_1 * np.exp(ln_ratio)}

    def _trend_at(self, mass_1: Array, mass_2: Array) -> Array:
        return _cubic_basis(mass_context(mass_1, mass_2, self.bounds)) @ self.trend


def _mass_gap(mass_1: Array, mass_2: Array) -> Array:
    return np.maximum(np.log(mass_1 / mass_2), 1e-9)


def _raw(mass_1: Array, mass_2: Array, lambda_1: Array, lambda_2: Array, dimensions: int) -> tuple[Array, Array]:
    if dimensions == 1:
        return np.log(lambda_1 + lambda_2)[:, None], -np.log(lambda_1 + lambda_2)
    gap = _mass_gap(mass_1, mass_2)
    slope = np.log(lambda_2 / lambda_1) / gap
    raw = np.column_stack([np.log(lambda_tilde(mass_2 / mass_1, lambda_1, lambda_2)), np.arcsinh(slope)])
    return raw, -np.log(lambda_1) - np.log(lambda_2) - np.log(gap * np.hypot(1, slope))


def _cubic_basis(context: Array) -> Array:
    return context[:, :1] ** _POWERS[0] * context[:, 1:] ** _POWERS[1]


@dataclass(frozen=True)
class MassCoordinates:
    """Logits of the mass ratio, and of the chirp mass between its limits at that ratio, standardised."""

    bounds: MassBounds
    mean: Array
    scale: Array

    @classmethod
    def fit(cls, draws: Columns, bounds: MassBounds) -> "MassCoordinates":
        logits = cls(bounds, np.zeros(2), np.ones(2)).forward(draws["mass_1_source"], draws["mass_2_source"])[0]
        return cls(bounds, logits.mean(axis=0), logits.std(axis=0))

    def forward(self, mass_1: Array, mass_2: Array) -> tuple[Array, Array]:
        """Coordinates, and the log Jacobian from the two masses to them."""
        mass_ratio = mass_2 / mass_1
        (ratio_low, ratio_span), (low, span) = self._ratio_limits(), self._mass_1_limits(mass_ratio)
        unit = np.column_stack([(mass_ratio - ratio_low) / ratio_span, (mass_1 - low) / span])
        unit = np.clip(unit, 1e-12, 1 - 1e-12)
        ln_jacobian = -np.log(unit * (1 - unit) * self.scale).sum(axis=1) - np.log(ratio_span * span * mass_1)
        return (logit(unit) - self.mean) / self.scale, ln_jacobian

    def inverse(self, coordinates: Array) -> tuple[Array, Array]:
        unit = np.clip(expit(coordinates * self.scale + self.mean), 1e-12, 1 - 1e-12)
        ratio_low, ratio_span = self._ratio_limits()
        mass_ratio = ratio_low + ratio_span * unit[:, 0]
        low, span = self._mass_1_limits(mass_ratio)
        mass_1 = low + span * unit[:, 1]
        return mass_1, mass_1 * mass_ratio

    def _ratio_limits(self) -> tuple[float, float]:
        (low_1, high_1), (low_2, high_2) = self.bounds
        return low_2 / high_1, min(1.0, high_2 / low_1) - low_2 / high_1

    def _mass_1_limits(self, mass_ratio: Array) -> tuple[Array, Array]:
        (low_1, high_1), (low_2, high_2) = self.bounds
        low = np.maximum(low_1, low_2 / mass_ratio)
        return low, np.maximum(np.minimum(high_1, high_2 / mass_ratio) - low, 1e-300)
