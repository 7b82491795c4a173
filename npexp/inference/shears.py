"""Shears that straighten the known degeneracies, so that a few ellipsoids fit a posterior.

Each subtracts from one coordinate a fitted function of others, which leaves volumes unchanged.
"""

from collections.abc import Callable

import numpy as np

from npexp.arrays import Array
from npexp.inference.space import TIDES, Space

Features = Callable[[Space, Array], Array]


def _inclination_features(space: Space, points: Array) -> Array:
    cosine = np.cos(space.common_parameters(points, ["theta_jn"])["theta_jn"])
    return np.column_stack([cosine, cosine**2, cosine**3, cosine**4, np.abs(cosine)])


def _spin(space: Space, points: Array, body: int) -> tuple[Array, Array]:
    size, tilt = space.common_parameters(points, [f"a_{body}", f"tilt_{body}"]).values()
    return size * np.cos(tilt), size * np.sin(tilt)


def _companion_features(space: Space, points: Array) -> Array:
    q, tide = space.mass_ratio(points), points[:, TIDES.start]
    ln_eta, (aligned, _) = np.log(4 * q / (1 + q) ** 2), _spin(space, points, 2)
    return np.column_stack(
        [ln_eta, ln_eta**2, ln_eta**3, q, aligned, aligned * q, tide, tide * ln_eta, np.tanh(tide), np.tanh(tide) ** 2]
    )


def _phasing_features(space: Space, points: Array) -> Array:
    q, (aligned, in_plane) = space.mass_ratio(points), _spin(space, points, 1)
    spin_terms = [aligned, aligned * q, aligned / q, aligned**2, in_plane**2, in_plane**2 / q]
    return np.column_stack([_companion_features(space, points), *spin_terms])


# In order: no shear's features depend on its own coordinate or on a later shear's.
_SHEARS: dict[str, Features] = {
    "luminosity_distance": _inclination_features,
    "tilt_1": _companion_features,
    "chirp_mass": _phasing_features,
}


def sheared_columns(space: Space) -> list[tuple[int, Features]]:
    return [(space.names.index(name), features) for name, features in _SHEARS.items() if name in space.names]


def all_features(space: Space, points: Array) -> dict[int, Array]:
    return {column: features(space, points) for column, features in sheared_columns(space)}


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
