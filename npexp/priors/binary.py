"""Combinations of a binary's masses and tides."""

from typing import Any

from npexp.arrays import Array


def chirp_mass_per_mass_1(mass_ratio: Array) -> Array:
    return mass_ratio**0.6 / (1 + mass_ratio) ** 0.2


def chirp_mass_of(mass_1: Any, mass_2: Any) -> Any:
    return mass_1 * chirp_mass_per_mass_1(mass_2 / mass_1)


def tidal_weights(mass_ratio: Array) -> tuple[Array, Array]:
    """The weights of Λ1 and Λ2 in the effective deformability (Flanagan and Hinderer 2008)."""
    scale = 16 / 13 / (1 + mass_ratio) ** 5
    return scale * (1 + 12 * mass_ratio), scale * (mass_ratio + 12) * mass_ratio**4


def tidal_difference_weights(mass_ratio: Array) -> tuple[Array, Array]:
    """The weights of Λ1 and Λ2 in δΛ̃ (Wade et al. 2014, arXiv:1402.5156, equation 6)."""
    eta = mass_ratio / (1 + mass_ratio) ** 2
    symmetric = (1 - mass_ratio) / (1 + mass_ratio) * (1 - 13272 / 1319 * eta + 8944 / 1319 * eta**2)
    antisymmetric = 1 - 15910 / 1319 * eta + 32850 / 1319 * eta**2 + 3380 / 1319 * eta**3
    return (symmetric + antisymmetric) / 2, (symmetric - antisymmetric) / 2


def lambda_tilde(mass_ratio: Array, lambda_1: Array, lambda_2: Array) -> Array:
    weight_1, weight_2 = tidal_weights(mass_ratio)
    return weight_1 * lambda_1 + weight_2 * lambda_2
