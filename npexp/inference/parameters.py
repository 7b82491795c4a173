"""Parameters that follow from the sampled ones."""

import numpy as np

from npexp.arrays import Array, Columns
from npexp.priors.binary import lambda_tilde, tidal_difference_weights

_KEY_PARAMETERS = (
    "mass_1_source", "mass_2_source", "mass_ratio", "chi_eff", "lambda_2", "lambda_tilde", "luminosity_distance",
)  # fmt: skip
KEY_TIDES = np.array([name.startswith("lambda") for name in _KEY_PARAMETERS])
"""Which of the `key_parameters` are tides."""


def with_derived(samples: Columns) -> Columns:
    """Adds source-frame masses, effective spins and effective tides, as bilby defines them."""
    q, lambda_1, lambda_2 = samples["mass_ratio"], samples["lambda_1"], samples["lambda_2"]
    derived = {"total_mass": samples["mass_1"] + samples["mass_2"], "symmetric_mass_ratio": q / (1 + q) ** 2}
    for name in ("mass_1", "mass_2", "chirp_mass", "total_mass"):
        derived[f"{name}_source"] = (samples | derived)[name] / (1 + samples["redshift"])
    for body in (1, 2):
        derived[f"spin_{body}z"] = samples[f"a_{body}"] * np.cos(samples[f"tilt_{body}"])
        derived[f"chi_{body}_in_plane"] = samples[f"a_{body}"] * np.sin(samples[f"tilt_{body}"])
    derived["chi_eff"] = (derived["spin_1z"] + q * derived["spin_2z"]) / (1 + q)
    derived["chi_p"] = np.maximum(derived["chi_1_in_plane"], q * (4 * q + 3) / (4 + 3 * q) * derived["chi_2_in_plane"])
    return samples | derived | tidal_combinations(q, lambda_1, lambda_2)


def key_parameters(samples: Columns) -> list[Array]:
    """Those whose intervals a sampler must make steady."""
    derived = with_derived(samples)
    return [derived[name] for name in _KEY_PARAMETERS]


def tidal_combinations(mass_ratio: Array, lambda_1: Array, lambda_2: Array) -> Columns:
    weight_1, weight_2 = tidal_difference_weights(mass_ratio)
    return {
        "lambda_tilde": lambda_tilde(mass_ratio, lambda_1, lambda_2),
        "delta_lambda_tilde": weight_1 * lambda_1 + weight_2 * lambda_2,
    }
