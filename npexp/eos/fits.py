"""Published fits for what stars do: how fast they can spin, and what a merger throws out. Masses in M☉, radii in km."""

import numpy as np
from scipy import constants

from npexp.arrays import Array
from npexp.eos import units

_SOLAR_MASS_SECONDS = 1e3 * units.SOLAR_MASS_KM / constants.c


def compactness(mass: Array, radius: Array) -> Array:
    return units.SOLAR_MASS_KM * mass / radius


def maximum_spin_frequency(mass: Array | float, radius: Array) -> Array:
    """In Hz: 0.58 of the Keplerian frequency of the star at rest, good to about 7% (arXiv:1910.09740, IV.3)."""
    return 0.58 * constants.c / 1e3 * np.sqrt(units.SOLAR_MASS_KM * mass / radius**3) / (2 * np.pi)


def spin_per_frequency(mass: Array | float, moment_of_inertia: Array) -> Array:
    """χ/f in seconds, for slow rotation; the moment of inertia in 1e45 g cm²."""
    inertia_km3 = moment_of_inertia * 1e35 * units.SOLAR_MASS_KM / units.SOLAR_MASS_G
    return 2 * np.pi * inertia_km3 / (units.SOLAR_MASS_KM**3 * mass**2) * _SOLAR_MASS_SECONDS


def bns_ejecta(mass_1: Array, mass_2: Array, radius_1: Array, radius_2: Array) -> tuple[Array, Array]:
    """The dynamical ejecta's mass and speed (in c), from the fit of Coughlin et al. 2018 (arXiv:1805.09371)."""
    ln10_mass, speed = np.full(len(mass_1), -2.16099), np.full(len(mass_1), 0.720385)
    for own, other, radius in ((mass_1, mass_2, radius_1), (mass_2, mass_1, radius_2)):
        c = compactness(own, radius)
        ln10_mass += own * (-0.0811876 * (1 - 2 * c) / c + 0.228762 * (other / own) ** -2.50884)
        speed -= 0.329242 * own / other * (1 - 1.63255 * c)
    return 10**ln10_mass, speed
