"""A curved ridge that nobody declared, learnt from the points. Ellipsoids laid along it would miss its ends."""

from dataclasses import dataclass

import numpy as np

from npexp.arrays import Array
from npexp.inference.sampler.mixture import fit_slopes, moments
from npexp.weights import effective_size

_REFINEMENTS = 4  # Gauss-Newton steps: each doubles the digits
_LEFT_OVER = 0.5  # of the variance: a bend that leaves more is not worth straightening, and may be noise


@dataclass(frozen=True)
class Bend:
    """A parabola: points are displaced in one direction by the square of a linear function that this direction leaves
    as it is. So the displacement can be undone, and changes no volume."""

    origin: Array
    direction: Array
    function: Array

    @classmethod
    def fit(cls, points: Array, weight: Array) -> "Bend | None":
        mean, factor = moments(points, weight)
        whiten, size, dimensions = np.linalg.inv(factor), effective_size(weight), len(mean)
        if dimensions < 2 or size <= 4 * dimensions:
            return None
        white = (points - mean) @ whiten.T
        # The third moments tell roughly which direction is bent, and along which the ridge runs.
        third = np.array([(white.T * (weight * values)) @ white for values in white.T])
        bent, *across = np.linalg.svd(third.reshape(dimensions, -1), full_matrices=False)[0].T
        curvatures, axes = np.linalg.eigh(across @ (third @ bent) @ np.transpose(across))
        along = axes[:, np.abs(curvatures).argmax()] @ across
        for _ in range(_REFINEMENTS):
            height = white @ bent
            features = np.hstack([white * (white @ along)[:, None], white - np.outer(height, bent)])
            slopes = fit_slopes(features, height, weight, size)
            residual = height - features @ slopes
            left_over = weight @ (residual - weight @ residual) ** 2 / (weight @ height**2)
            if not left_over < _LEFT_OVER * (1 - len(slopes) / size) ** 2:  # generalised cross-validation
                return None
            curvature = slopes[:dimensions] @ along
            along = _unit(along + slopes[:dimensions] / curvature)
            bent = _unit(bent - (bent @ along) * along)
        return cls(mean, curvature * factor @ bent, along @ whiten)

    def displacement(self, points: Array) -> Array:
        return np.outer(((points - self.origin) @ self.function) ** 2, self.direction)


def _unit(vector: Array) -> Array:
    return vector / np.linalg.norm(vector)
