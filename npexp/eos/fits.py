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


def nsbh_outflow(hole_mass: Array, aligned_spin: Array, mass: Array, radius: Array) -> tuple[Array, Array, Array]:
    """The baryon mass left outside the black hole (Foucart et al. 2018, arXiv:1807.00011), its unbound part (Krüger and
    Foucart 2020, arXiv:2002.07728), and that part's speed in c (Kawaguchi et al. 2016, arXiv:1601.07711)."""
    c, ratio, orbit = compactness(mass, radius), hole_mass / mass, innermost_stable_orbit(aligned_spin)
    eta, baryon_mass = ratio / (1 + ratio) ** 2, mass * (1 + 0.6 * c / (1 - 0.5 * c))
    outside = np.maximum(0.406422 * (1 - 2 * c) / np.cbrt(eta) - 0.138858 * orbit * c / eta + 0.255125, 0) ** 1.761251
    unbound = 0.00711595 * ratio**0.863604 * (1 - 2 * c) / c - 0.00143637 * ratio**1.683995 * orbit - 0.0276203
    # The two fits are independent, and near the threshold of disruption the part could exceed the whole.
    return baryon_mass * outside, baryon_mass * np.clip(unbound, 0, outside), 0.015333 * ratio + 0.19067


def innermost_stable_orbit(spin: Array) -> Array:
    """Its radius, in units of the black hole's mass."""
    first = 1 + np.cbrt(1 - spin**2) * (np.cbrt(1 + spin) + np.cbrt(1 - spin))
    second = np.sqrt(3 * spin**2 + first**2)
    return 3 + second - np.sign(spin) * np.sqrt(np.maximum(3 - first, 0) * (3 + first + 2 * second))


def universal_radius(mass: Array, tidal_deformability: Array) -> Array:
    """From the relation of Yagi and Yunes (arXiv:1608.02582), good to 6.5%."""
    return units.SOLAR_MASS_KM * mass / np.polyval([0.000705, -0.0355, 0.360], np.log(tidal_deformability))
