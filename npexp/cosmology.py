"""Redshifts from distances, by a spline: astropy solves for each one anew, in milliseconds."""

from typing import Any

import numpy as np
from astropy.cosmology import Planck15
from scipy.interpolate import CubicSpline

from npexp.arrays import Array

_splines: dict[int, tuple[Any, CubicSpline]] = {}
"""By the identity of a cosmology, which has no hash. It is kept, so that no other can take its place."""


def redshift_at(luminosity_distance: Array, cosmology: Any = Planck15) -> Array:
    """By default in bilby's default cosmology; distances in Mpc."""
    if id(cosmology) not in _splines:
        redshifts = np.geomspace(1e-7, 12, 200)
        distances = cosmology.luminosity_distance(redshifts).value
        _splines[id(cosmology)] = cosmology, CubicSpline(np.log(distances), np.log(redshifts))
    return np.exp(_splines[id(cosmology)][1](np.log(luminosity_distance)))


def comoving_volume(luminosity_distance: tuple[float, float]) -> float:
    """Between these distances, in Mpc³."""
    return float(np.diff(Planck15.comoving_volume(redshift_at(np.array(luminosity_distance))).value)[0])


def distance_at(redshift: Array) -> Array:
    """The inverse of `redshift_at`."""
    return Planck15.luminosity_distance(np.maximum(redshift, 0)).value
