"""Published fits for what stars do: how fast they can spin, and what a merger throws out. Masses in M☉, radii in km."""

import numpy as np
from scipy import constants

from npexp.arrays import Array
from npexp.eos import units
from npexp.errors import require

_SOLAR_MASS_SECONDS = 1e3 * units.SOLAR_MASS_KM / constants.c
EJECTA_FITS = ("kruger_foucart", "coughlin")
# The simulations that Dietrich and Ujevic collected (arXiv:1612.03665), which both fits for two stars rest on.
_BNS_MASS, _BNS_TOTAL_MASS, _BNS_COMPACTNESS = (0.94, 1.94), (2.4, 3.4), (0.1, 0.23)
# Of the hole's mass over the star's, the hole's aligned spin, and the star's compactness.
_NSBH_REMNANT = ((1.0, 7.0), (-0.5, 0.97), (0.13, 0.182))
_NSBH_EJECTA = ((3.0, 7.0), (0.0, 0.9), (0.138, 0.18))
_UNIVERSAL_LAMBDA = (1.0, 1e4)


def compactness(mass: Array, radius: Array) -> Array:
    return units.SOLAR_MASS_KM * mass / radius


def maximum_spin_frequency(mass: Array | float, radius: Array) -> Array:
    """In Hz: 0.58 of the Keplerian frequency of the star at rest, good to about 7% (arXiv:1910.09740, IV.3)."""
    return 0.58 * constants.c / 1e3 * np.sqrt(units.SOLAR_MASS_KM * mass / radius**3) / (2 * np.pi)


def spin_per_frequency(mass: Array | float, moment_of_inertia: Array) -> Array:
    """χ/f in seconds, for slow rotation; the moment of inertia in 1e45 g cm²."""
    inertia_km3 = moment_of_inertia * 1e35 * units.SOLAR_MASS_KM / units.SOLAR_MASS_G
    return 2 * np.pi * inertia_km3 / (units.SOLAR_MASS_KM**3 * mass**2) * _SOLAR_MASS_SECONDS


def bns_ejecta(
    mass_1: Array,
    mass_2: Array,
    radius_1: Array,
    radius_2: Array,
    fit: str = "kruger_foucart",
    extrapolate: bool = False,
) -> tuple[Array, Array]:
    """The dynamical ejecta's mass and speed (in c), or NaN outside the simulations behind the fits.

    The mass is that of Krüger and Foucart 2020 (arXiv:2002.07728), or of Coughlin et al. 2018 (arXiv:1805.09371), which
    grows exponentially with the mass ratio. The speed is always the latter's, and NaN where nothing is ejected.
    """
    check_ejecta_fit(fit)
    linear, ln10_mass, speed = (np.full(len(mass_1), constant) for constant in (0.0, -2.16099, 0.720385))
    known = _within(mass_1 + mass_2, _BNS_TOTAL_MASS)
    for own, other, radius in ((mass_1, mass_2, radius_1), (mass_2, mass_1, radius_2)):
        c = compactness(own, radius)
        known &= _within(own, _BNS_MASS) & _within(c, _BNS_COMPACTNESS)
        linear += 1e-3 * own * (-9.3335 / c + 114.17 * (other / own) ** 1.5465 - 337.56 * c)
        ln10_mass += own * (-0.0811876 * (1 - 2 * c) / c + 0.228762 * (other / own) ** -2.50884)
        speed -= 0.329242 * own / other * (1 - 1.63255 * c)
    known |= extrapolate
    mass = 10 ** np.where(known, np.minimum(ln10_mass, 0), np.nan) if fit == "coughlin" else np.maximum(linear, 0)
    return np.where(known, mass, np.nan), np.where(known & (mass > 0), speed, np.nan)


def threshold_mass(m_tov: Array, radius: Array) -> Array:
    """Two stars that weigh more collapse promptly (Agathos et al., arXiv:1908.05442). The radius is at 1.6 M☉."""
    return (2.38 - 3.606 * compactness(m_tov, radius)) * m_tov


def bns_disc(mass_1: Array, mass_2: Array, threshold: Array) -> Array:
    """Its mass, at least 0.001 M☉: Equation 22 of arXiv:2205.08513, with the coefficients of the NMMA code."""
    asymmetry = np.tanh(5.879 * (np.minimum(mass_2 / mass_1, mass_1 / mass_2) - 0.886)) / 2
    scale, step = -1.725 - 2.337 * asymmetry, -0.564 - 0.437 * asymmetry
    return 10 ** np.maximum(scale * (1 + step * np.tanh((0.958 - (mass_1 + mass_2) / threshold) / 0.057)), -3)


def check_ejecta_fit(fit: str) -> None:
    require(fit in EJECTA_FITS, f"Unknown ejecta_fit {fit}; choose {' or '.join(EJECTA_FITS)}.")


def nsbh_outflow(
    hole_mass: Array, aligned_spin: Array, mass: Array, radius: Array, extrapolate: bool = False
) -> tuple[Array, Array, Array]:
    """The baryon mass left outside the black hole (Foucart et al. 2018, arXiv:1807.00011), its unbound part (Krüger and
    Foucart 2020, arXiv:2002.07728), and that part's speed in c (Kawaguchi et al. 2016, arXiv:1601.07711).

    A star that plunges whole leaves nothing, whatever the binary. Otherwise each is NaN outside its fit's simulations.
    """
    c, ratio, orbit = compactness(mass, radius), hole_mass / mass, innermost_stable_orbit(aligned_spin)
    eta, baryon_mass = ratio / (1 + ratio) ** 2, mass * (1 + 0.6 * c / (1 - 0.5 * c))
    outside = np.maximum(0.406422 * (1 - 2 * c) / np.cbrt(eta) - 0.138858 * orbit * c / eta + 0.255125, 0) ** 1.761251
    unbound = 0.00711595 * ratio**0.863604 * (1 - 2 * c) / c - 0.00143637 * ratio**1.683995 * orbit - 0.0276203

    def where_known(values: Array, ranges: tuple[tuple[float, float], ...]) -> Array:
        known = np.all([_within(*pair) for pair in zip((ratio, aligned_spin, c), ranges, strict=True)], axis=0)
        return np.where(known | extrapolate | (outside == 0), values, np.nan)

    # The two fits are independent, and near the threshold of disruption the part could exceed the whole.
    ejecta = where_known(baryon_mass * np.clip(unbound, 0, outside), _NSBH_EJECTA)
    speed = np.where(ejecta > 0, 0.015333 * ratio + 0.19067, np.nan)
    return where_known(baryon_mass * outside, _NSBH_REMNANT), ejecta, speed


def _within(values: Array, limits: tuple[float, float]) -> Array:
    return (limits[0] <= values) & (values <= limits[1])


def innermost_stable_orbit(spin: Array) -> Array:
    """Its radius, in units of the black hole's mass."""
    first = 1 + np.cbrt(1 - spin**2) * (np.cbrt(1 + spin) + np.cbrt(1 - spin))
    second = np.sqrt(3 * spin**2 + first**2)
    return 3 + second - np.sign(spin) * np.sqrt(np.maximum(3 - first, 0) * (3 + first + 2 * second))


def universal_radius(mass: Array, tidal_deformability: Array) -> Array:
    """From the relation of Yagi and Yunes (arXiv:1608.02582), good to 6.5%. NaN for Λ outside 1 to 10,000."""
    tide = np.where(_within(tidal_deformability, _UNIVERSAL_LAMBDA), tidal_deformability, np.nan)
    return units.SOLAR_MASS_KM * mass / np.polyval([0.000705, -0.0355, 0.360], np.log(tide))
