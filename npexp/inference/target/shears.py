"""Shears that straighten the known degeneracies, so that a few ellipsoids fit a posterior.

Each subtracts from one coordinate a fitted function of others, which leaves volumes unchanged.
"""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import ndtr

from npexp.arrays import Array

if TYPE_CHECKING:
    from npexp.inference.target.space import Space

CHIRP_MASS, MASS_RATIO, TIDES = 0, 1, slice(2, 4)


def _spin(space: "Space", points: Array, body: int) -> tuple[Array, Array]:
    size, tilt = space.common_parameters(points, [f"a_{body}", f"tilt_{body}"]).values()
    return size * np.cos(tilt), size * np.sin(tilt)


def _companion_features(space: "Space", points: Array) -> Array:
    q, tide = space.mass_ratio(points), points[:, TIDES.start]
    ln_eta, (aligned, _) = np.log(4 * q / (1 + q) ** 2), _spin(space, points, 3 - space.lead)
    return np.column_stack(
        [ln_eta, ln_eta**2, ln_eta**3, q, aligned, aligned * q, tide, tide * ln_eta, np.tanh(tide), np.tanh(tide) ** 2]
    )


def _aligned_spin_features(space: "Space", points: Array) -> Array:
    column = space.columns.get(f"a_{space.lead}")
    in_plane = ndtr(points[:, column]) if column else np.zeros(len(points))
    companion = _companion_features(space, points)
    return np.column_stack([companion, in_plane, in_plane**2, in_plane**2 * companion[:, 0]])


def _phasing_features(space: "Space", points: Array) -> Array:
    q, (aligned, in_plane) = space.mass_ratio(points), _spin(space, points, space.lead)
    spin_terms = [
        aligned,
        aligned * q,
        aligned / q,
        aligned**2,
        *(in_plane**2 * term for term in (1, 1 / q, q, aligned)),
    ]
    return np.column_stack([_companion_features(space, points), *spin_terms])


def _amplitude_features(space: "Space", points: Array) -> Array:
    """The same from above and from below the orbit."""
    cosine = np.abs(np.cos(space.common_parameters(points, ["theta_jn"])["theta_jn"]))
    features = [cosine, cosine**2, cosine**3, cosine**4]
    if space.angle is not None:
        aligned, in_plane = _spin(space, points, space.lead)
        # The sine of the angle between the orbit's axis and the total angular momentum, near 100 Hz.
        opening = in_plane / np.hypot(in_plane, 6 * space.mass_ratio(points) + aligned)
        beat = opening * np.sqrt(1 - cosine**2) * np.exp(1j * points[:, space.angle])
        features += [opening**2, (opening * cosine) ** 2, beat.real * cosine, beat.imag * cosine]
        features += [(beat**2).real, (beat**2).imag]
    return np.column_stack(features)


def sheared_columns(space: "Space") -> list[tuple[int, Callable[[Array], Array]]]:
    shears = {
        f"tilt_{space.lead}": _aligned_spin_features,
        "chirp_mass": _phasing_features,
        "luminosity_distance": _amplitude_features,
    }
    return [
        (space.columns[name], partial(features, space)) for name, features in shears.items() if name in space.columns
    ]
