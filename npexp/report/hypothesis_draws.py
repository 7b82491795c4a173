"""A compact record of one hypothesis's posterior and prior: all that figures need."""

from pathlib import Path

import numpy as np

from npexp import storage
from npexp.arrays import Columns, select
from npexp.cosmology import redshift_at
from npexp.inference.parameters import tidal_combinations
from npexp.inference.result import Result
from npexp.priors.binary import chirp_mass_of
from npexp.priors.direct import DirectPrior
from npexp.priors.prior import InformedPrior, Prior
from npexp.weights import resample

FILE_KIND = "hypothesis draws"
_DRAWS = 5000
_POSTERIOR = (
    "chirp_mass", "mass_ratio", "spin_1z", "lambda_2", "lambda_tilde", "delta_lambda_tilde", "luminosity_distance",
    "log_likelihood", "chirp_mass_source", "mass_1_source", "mass_2_source", "lambda_1", "chi_eff", "chi_p", "theta_jn",
    "ra", "dec", "radius_1", "radius_2", "remnant_mass", "ejecta_mass", "disc_mass",
)  # fmt: skip


def save_draws(path: Path, result: Result, prior: Prior) -> None:
    """Arrays are named `<stage>.<parameter>`. `given_masses` is the prior's tides at the posterior's masses."""
    rng, stages = np.random.default_rng(0), {}
    if isinstance(prior, InformedPrior):
        stages["prior"] = _with_combinations(prior.sample(_DRAWS, rng))
        if len(m_tov := prior.masses.m_tov) > 1 or isinstance(prior, DirectPrior):
            stages["eos"] = {"m_tov": m_tov[resample(prior.masses.weight, 200, np.random.default_rng(0))]}
    if result.status == "ok":
        samples = select(result.samples, slice(_DRAWS))
        stages["posterior"] = {name: samples[name] for name in _POSTERIOR if name in samples}
        if isinstance(prior, InformedPrior):
            masses = {name: samples[name] for name in ("mass_1_source", "mass_2_source")}
            mass_1, mass_2 = masses.values()
            tides = prior.tides(mass_1, mass_2, rng.standard_normal((len(mass_1), 2)))
            stages["given_masses"] = _with_combinations(masses | tides)
    arrays = {f"{stage}.{name}": values for stage, columns in stages.items() for name, values in columns.items()}
    storage.save(path, FILE_KIND, {}, {name: values.astype(np.float32) for name, values in arrays.items()})


def _with_combinations(draws: Columns) -> Columns:
    q = draws["mass_2_source"] / draws["mass_1_source"]
    masses = {"chirp_mass_source": chirp_mass_of(draws["mass_1_source"], draws["mass_2_source"]), "mass_ratio": q}
    return masses | {"lambda_2": draws["lambda_2"]} | tidal_combinations(q, draws["lambda_1"], draws["lambda_2"])


def load_draws(path: Path) -> dict[str, Columns]:
    """By stage."""
    stages: dict[str, Columns] = {}
    for key, values in storage.load(path, FILE_KIND)[1].items():
        stage, name = key.split(".", 1)
        stages.setdefault(stage, {})[name] = values.astype(float)
    if (samples := stages.get("posterior")) and "chirp_mass_source" not in samples:  # as 0.1.0 wrote them
        samples["chirp_mass_source"] = samples["chirp_mass"] / (1 + redshift_at(samples["luminosity_distance"]))
    return stages
