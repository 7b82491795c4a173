"""The high-mass tail of GW230529's uninformed posterior, by a plain average over draws from bilby's priors.

python benchmarks/prior_average.py

It shares the fast likelihood with the sampler, but not its coordinates, priors or proposals. To save waveforms it skips
draws far from the posterior's ridge, which can only lower the result.
"""

import tempfile
from dataclasses import replace
from pathlib import Path

import bilby
import numpy as np
import pandas as pd
from measure import REFERENCE, SHARED, conditioned

from npexp.arrays import select
from npexp.cosmology import redshift_at
from npexp.gw.event import Event
from npexp.gw.fast_likelihood import FastLikelihood
from npexp.inference.fast import run_fast
from npexp.inference.findings.checks import Checks
from npexp.inference.parameters import with_derived
from npexp.inference.problem import Problem
from npexp.inference.settings import FastSettings
from npexp.inference.target.binaries import time_prior
from npexp.priors.common import CommonPriors
from npexp.priors.sources import Source
from npexp.priors.uninformed import UninformedPrior

BATCHES, BATCH, RIDGE_WIDTHS = 30, 10**6, 5
NSBH = Source("nsbh")


def near_ridge(samples, name, others):
    """Whether draws lie near a quadratic fit of one of the samples' parameters to others."""

    def terms(columns):
        factors = [np.ones_like(columns[name]), *(columns[other] for other in others)]
        return np.column_stack([a * b for i, a in enumerate(factors) for b in factors[i:]])

    slopes = np.linalg.lstsq(terms(samples), samples[name])[0]
    width = np.std(samples[name] - terms(samples) @ slopes)
    return lambda draws: np.abs(draws[name] - terms(draws) @ slopes) < RIDGE_WIDTHS * width


def prior_draws(event):
    plain, compact = bilby.core.prior, bilby.gw.prior
    priors = {
        "chirp_mass": compact.UniformInComponentsChirpMass(*event.chirp_mass),
        "mass_ratio": compact.UniformInComponentsMassRatio(0.125, 1),
        "luminosity_distance": compact.UniformComovingVolume(*event.luminosity_distance, name="luminosity_distance"),
        **{name: plain.Uniform(0, top) for name, top in (("a_1", 0.99), ("a_2", 0.05), ("lambda_2", 5000))},
        **dict.fromkeys(("tilt_1", "tilt_2", "theta_jn"), plain.Sine()),
        **dict.fromkeys(("phi_12", "phi_jl"), plain.Uniform(0, 2 * np.pi)),
    }
    for _ in range(BATCHES):
        draws = bilby.gw.conversion.generate_component_masses({n: law.sample(BATCH) for n, law in priors.items()})
        yield with_derived(draws | {"lambda_1": np.zeros(BATCH), "redshift": redshift_at(draws["luminosity_distance"])})


bilby.core.utils.logger.setLevel("ERROR")
bilby.core.utils.random.seed(0)
rng = np.random.default_rng(0)
row = (
    pd.read_csv(SHARED / "reference/values.csv").query("event == 'ref_gw230529' and population == 'uninformed'").iloc[0]
)
with tempfile.TemporaryDirectory() as folder:
    hypothesis = ["event=ref_gw230529", "source=nsbh", "population=uninformed"]
    event = Event.load(conditioned(Path(folder), "event", *REFERENCE, *hypothesis)[0])
common = CommonPriors.build(NSBH, event.trigger_time, event.luminosity_distance)
result = run_fast(
    Problem(event, UninformedPrior(NSBH, event.chirp_mass), common), FastSettings(effective_samples=30_000)
)
tail = select(result.samples, result.samples["mass_1_source"] > row.mass_1_source_q95)
checks = Checks()
checks.against_exact_likelihood(event, tail)
print(f"The tail's likelihood against bilby's exact one: {checks.diagnostics}")

likelihood = replace(FastLikelihood.around(event, select(tail, slice(128)), time_prior(common, event)), draws=64)
cuts = [near_ridge(tail, "chirp_mass", ["mass_ratio", "chi_eff"]), near_ridge(tail, "chi_eff", ["mass_ratio"])]
terms = []
for draws in prior_draws(event):
    draws = select(
        draws, np.all([draws["mass_1_source"] > row.mass_1_source_q95, *(cut(draws) for cut in cuts)], axis=0)
    )
    terms.append(likelihood(draws, rng.random((len(draws["mass_1"]), likelihood.random_numbers)))["ln_marginal"])
shares = np.exp(np.concatenate(terms) - row.ln_bayes_factor) / (BATCHES * BATCH)
ours = len(tail["mass_1"]) / len(result.samples["mass_1"]) * np.exp(result.ln_bayes_factor - row.ln_bayes_factor)
print(
    f"Of the reference's evidence, the share above its 95% quantile of {row.mass_1_source_q95} solar masses: "
    f"{shares.sum():.2%} ± {np.linalg.norm(shares):.2%} by the plain average, {ours:.2%} by the sampler, "
    f"whose quantile is {result.parameters['mass_1_source']['q95']:.3f}."
)
