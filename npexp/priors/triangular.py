"""A trained compact flow, evaluated without torch, whose overhead is a millisecond a call and a second an import.

The rational-quadratic spline is that of Durkan et al. (arXiv:1906.04032), with nflows' parametrisation.
"""

import math

import numba
import numpy as np

from npexp.arrays import Array, Columns, ln_standard_normal
from npexp.priors.flow_settings import FlowSettings

TAIL_BOUND = 5.0
MASSES = 2
UNIT_SLOPE = 0.5397  # softplus of this, plus nflows' smallest slope, is one
_SMALLEST = 1e-3  # nflows' floor on a bin's width, its height and a slope


class TriangularFlow:
    def __init__(self, state: Columns, tides: int, settings: FlowSettings) -> None:
        self._bins = settings.bins

        def layers(transform: int, tide: int) -> list[tuple[Array, ...]]:
            prefix = f"_transform._transforms.{transform}.conditioners.{tide}"
            return [
                tuple(np.array(state[f"{prefix}.{2 * layer}.{part}"].T, float) for part in ("weight", "bias"))
                for layer in range(settings.blocks + 1)
            ]

        self._transforms = [[layers(k, tide) for tide in range(tides)] for k in range(settings.transforms)]
        if any(own[-1][0].shape[1:] != (3 * self._bins + 1,) for both in self._transforms for own in both):
            raise ValueError("the network does not fit its number of bins")

    def ln_density(self, tides: Array, masses: Array) -> Array:
        ln_jacobian = np.zeros(len(tides))
        for conditioners in self._transforms:
            tides = self._apply(conditioners, tides, masses, False, ln_jacobian)
        return ln_standard_normal(tides) + ln_jacobian

    def from_latent(self, latent: Array, masses: Array) -> Array:
        for conditioners in self._transforms[::-1]:
            latent = self._apply(conditioners, latent, masses, True, np.zeros(len(latent)))
        return latent

    def _apply(
        self, conditioners: list[list[tuple[Array, ...]]], inputs: Array, masses: Array, inverse: bool, ln_slope: Array
    ) -> Array:
        """Adds the forward map's log slope to `ln_slope`."""
        outputs = np.empty(inputs.shape)
        for tide, layers in enumerate(conditioners):
            hidden = np.concatenate([masses, (outputs if inverse else inputs)[:, :tide]], axis=1)
            for weight, bias in layers[:-1]:
                hidden = hidden @ weight + bias
                hidden *= (1 + np.tanh(hidden / 2)) / 2
            shapes = hidden @ layers[-1][0] + layers[-1][1]
            outputs[:, tide] = _spline(inputs[:, tide].copy(), shapes, self._bins, inverse, ln_slope)
        return outputs


@numba.njit(cache=True)
def _spline(values: Array, shapes: Array, bins: int, inverse: bool, ln_slope: Array) -> Array:
    """A row of `shapes` holds a shift, a scale, and the bins' widths, heights and inner slopes."""
    result, edges = np.empty(len(values)), np.empty((2, bins + 1))
    for i in range(len(values)):
        shift, ln_scale = shapes[i, 0], 3 * math.tanh(shapes[i, 1] / 3)
        value = values[i] if inverse else (values[i] - shift) * math.exp(-ln_scale)
        ln_slope[i] -= ln_scale
        if abs(value) < TAIL_BOUND:
            for side in range(2):
                edges[side, 0] = 0.0
                for k in range(bins):
                    edges[side, k + 1] = edges[side, k] + math.exp(shapes[i, 2 + side * bins + k])
                for k in range(bins + 1):
                    share = _SMALLEST * k + (1 - _SMALLEST * bins) * edges[side, k] / edges[side, bins]
                    edges[side, k] = TAIL_BOUND * (2 * share - 1)
            k = 0
            while k < bins - 1 and edges[int(inverse), k + 1] <= value:
                k += 1
            left = 1.0 if k == 0 else _slope(shapes[i, 1 + 2 * bins + k])
            right = 1.0 if k == bins - 1 else _slope(shapes[i, 2 + 2 * bins + k])
            width, height = edges[0, k + 1] - edges[0, k], edges[1, k + 1] - edges[1, k]
            mean = height / width
            bend = left + right - 2 * mean
            if inverse:
                rise = value - edges[1, k]
                a, b = rise * bend + height * (mean - left), height * left - rise * bend
                value = edges[0, k] + width * 2 * mean * rise / (b + math.sqrt(max(b * b + 4 * a * mean * rise, 0.0)))
            else:
                t = (value - edges[0, k]) / width
                below = mean + bend * t * (1 - t)
                value = edges[1, k] + height * (mean * t * t + left * t * (1 - t)) / below
                ln_slope[i] += math.log(
                    (mean / below) ** 2 * (right * t * t + 2 * mean * t * (1 - t) + left * (1 - t) ** 2)
                )
        result[i] = value * math.exp(ln_scale) + shift if inverse else value
    return result


@numba.njit(cache=True)
def _slope(raw: float) -> float:
    return _SMALLEST + math.log1p(math.exp(raw + UNIT_SLOPE))
