"""Matter is held in MeV/fm³ and fm⁻³. Each constant is one of its unit, in those."""

from scipy import constants

_JOULE_PER_M3 = 1e-45 / (1e6 * constants.e)
DYN_PER_CM2 = 0.1 * _JOULE_PER_M3
G_PER_CM3 = 1e3 * constants.c**2 * _JOULE_PER_M3
PER_M2 = constants.c**4 / constants.G * _JOULE_PER_M3
"""Geometric units, G = c = 1."""
PER_KM2 = 1e-6 * PER_M2

SOLAR_MASS_KM = 1.476625038
SOLAR_MASS_G = 1e6 * SOLAR_MASS_KM * constants.c**2 / constants.G
BARYON_MASS = 1.66e-24 * 1e39 * G_PER_CM3
"""In MeV: the conventional 1.66e-24 g, which turns a number density into a rest-mass density."""
SATURATION_DENSITY = 0.16
"""The metamodel's."""
NUCLEAR_DENSITY = 2.8e14 * G_PER_CM3
NUCLEAR_NUMBER_DENSITY = NUCLEAR_DENSITY / BARYON_MASS
"""0.169 fm⁻³: ρ_nuc, the unit of density in every summary and figure."""
