"""Each EOS's evidence from the strain itself.

A run under the whole set gives posterior samples. With a sample's other parameters held, the true likelihood is smooth
in the tides, so a few waveforms give it for every EOS. Each sample then splits the run's evidence between the
EOSs in proportion to their likelihood and their density of its masses, which is exact on average.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from npexp.arrays import Array, Columns, select
from npexp.eos.tide_table import TideTable
from npexp.errors import require
from npexp.inference.constrain import EventLikelihood
from npexp.inference.constrain.tidal_profiles import TidalProfiles
from npexp.inference.counterpart import UNSEEN, Counterpart
from npexp.inference.counterpart.weighing import with_counterpart
from npexp.inference.exploration import Exploration, exploration_for
from npexp.inference.fast import run_fast
from npexp.inference.findings.components import component_properties
from npexp.inference.problem import Problem
from npexp.inference.result import Result
from npexp.inference.settings import FastSettings
from npexp.memory import Memory
from npexp.priors.direct import DirectPrior
from npexp.priors.sources import Source
from npexp.weights import choose

_SAMPLES, _CHECKED = 1500, 300
_PAIRS_AT_ONCE = 200_000
_TOLERANCE, _LARGEST_MISS = 0.04, 0.15
_FEW_EOSS, _RESOLVED_ERROR, _RESOLVED_DEPTH = 64, 0.1, 6.0
_UNSEEN_FLOOR = 1e-30  # a sample keeps some EOS, whichever branches are drawn
_SINGLE_EOS = FastSettings(target_error=0.07, effective_samples=300, max_calls=60_000)


def check_source(source: Source) -> None:
    require(source.stars, "Two black holes say nothing about an EOS: choose a source with a neutron star.")


def eos_likelihoods(
    problem: Problem,
    settings: FastSettings | None = None,
    seed: int = 0,
    exploration: Exploration | None = None,
    workers: int = 1,
    memory: Memory | None = None,
    counterpart: Counterpart = UNSEEN,
) -> EventLikelihood:
    """Bayes factors against noise, under the problem's `DirectPrior` cut down to each of its EOSs.

    In a set of up to 64, an EOS that the samples barely reach gets a run of its own.
    """
    direct = problem.prior
    assert isinstance(direct, DirectPrior)
    check_source(direct.source)
    exploration = exploration or exploration_for(problem, seed, workers)

    def sampled(own: Problem, settings: FastSettings | None) -> Result:
        return with_counterpart(run_fast(own, settings, seed, exploration, workers, memory), counterpart, own, seed)

    result = sampled(problem, settings)
    if result.ln_bayes_factor is None or result.ln_bayes_factor_error is None:
        return EventLikelihood(
            np.full(len(direct.eos_set), -np.inf), {"status": result.status, "reason": result.reason}
        )

    rng = np.random.default_rng([seed, *b"eos likelihood"])
    with threadpool_limits(1):
        profiles = TidalProfiles(problem, direct, select(result.samples, slice(_SAMPLES)), rng, workers)
        stars = direct.source.stars
        tables = {body: TideTable(direct.eos_set, profiles.samples[f"mass_{body}_source"]) for body in stars}
        split_first = partial(_split, direct, profiles, tables, problem.ejecta_fit, counterpart, rng)
        while True:
            miss = profiles.miss(split_first(min(_CHECKED, len(profiles))).binaries)
            typical = float(np.abs(miss).mean())
            if typical <= _TOLERANCE or not profiles.refine():
                break
        split = split_first(len(profiles))
    outcome = result.summary() | {"tidal_interpolation_error": typical}
    del outcome["parameters"]
    if not typical <= _LARGEST_MISS:
        reason = f"The likelihood varies too sharply with the tides: between its nodes it is {typical:.0%} off."
        return EventLikelihood(np.full(len(direct.eos_set), -np.inf), {"status": "unconverged", "reason": reason})
    with np.errstate(divide="ignore"):
        ln_share = np.log(split.mean)
    own_error = split.relative_scatter * np.sqrt(1 / len(profiles) + 1 / (result.effective_sample_size or 1))
    ln_likelihood = result.ln_bayes_factor + ln_share
    shared_variance = result.ln_bayes_factor_error**2 - result.diagnostics.get("eos_draw_error", 0.0) ** 2
    error = np.sqrt(own_error**2 + shared_variance + miss.mean() ** 2)
    unresolved = ~((own_error <= _RESOLVED_ERROR) & (ln_share >= -_RESOLVED_DEPTH)) & (direct.eos_set.weight > 0)
    error[unresolved & ~(ln_share >= -_RESOLVED_DEPTH)] = np.nan
    for eos in np.flatnonzero(unresolved) if len(direct.eos_set) <= _FEW_EOSS else ():
        prior = DirectPrior(direct.source, direct.masses.population, direct.eos_set.subset(np.array([eos])))
        alone = sampled(replace(problem, prior=prior), _SINGLE_EOS)
        if alone.status != "unconverged":
            ln_likelihood[eos] = (alone.ln_bayes_factor or -np.inf) + np.log(prior.held[0] / direct.held[eos])
            error[eos] = alone.ln_bayes_factor_error or 0.0
    return EventLikelihood(ln_likelihood, outcome, error, split.binaries)


@dataclass(frozen=True)
class _Split:
    mean: Array
    """Each EOS's evidence over the set's."""
    relative_scatter: Array
    binaries: Columns
    """For each sample, a posterior draw of the EOS, with its stars."""


def _split(
    direct: DirectPrior,
    profiles: TidalProfiles,
    tables: dict[int, TideTable],
    ejecta_fit: str,
    counterpart: Counterpart,
    rng: np.random.Generator,
    count: int,
) -> _Split:
    """By this many of the samples. `tables` are by body."""
    eos_set, samples = direct.eos_set, select(profiles.samples, slice(count))
    masses = np.column_stack([samples["mass_1_source"], samples["mass_2_source"]])
    sums, drawn, choices = np.zeros((2, len(eos_set))), np.zeros(count, int), np.zeros((count, 2))
    branched, factor = np.flatnonzero(eos_set.has_several_branches), 1 / direct.held
    step = max(_PAIRS_AT_ONCE // len(eos_set), 1)
    for rows in np.split(np.arange(count), np.arange(step, count, step)):
        choice = rng.random((2, len(rows), len(branched)))
        tides = dict.fromkeys(("lambda_1", "lambda_2"), np.zeros((1, 1), np.float32))
        tides |= {f"lambda_{body}": table(masses[rows, body - 1], choice[body - 1]) for body, table in tables.items()}
        low, high = direct.masses.m_tov_range(*masses[rows].T[..., None])
        ratio = np.exp(profiles.ln_ratio(rows, tides)) * ((low <= eos_set.m_tov) & (eos_set.m_tov < high)) * factor
        if counterpart.concerns_matter:
            every, eos = np.repeat(rows, len(eos_set)), np.tile(np.arange(len(eos_set)), len(rows))
            each = np.zeros((len(rows), len(eos_set), 2))
            each[:, branched] = choice.transpose(1, 2, 0)
            spins = {name: samples[name][every] for name in ("spin_1z", "spin_2z")}
            seen = counterpart.of_matter(
                eos_set, eos, masses[every], each.reshape(-1, 2), direct.source, spins, ejecta_fit
            )
            ratio *= np.maximum(seen, _UNSEEN_FLOOR).reshape(ratio.shape)
        ratio /= ratio @ eos_set.weight[:, None]
        sums[0] += ratio.sum(axis=0)
        sums[1] += np.einsum("se,se->e", ratio, ratio)
        drawn[rows] = choose(ratio * eos_set.weight, rng)
        sample, place = np.nonzero(drawn[rows, None] == branched)
        choices[rows[sample]] = choice[:, sample, place].T
    mean, square = sums / count
    with np.errstate(invalid="ignore", divide="ignore"):
        scatter = np.sqrt(np.maximum(square / mean**2 - 1, 0))
    binaries = component_properties(eos_set, drawn, masses, choices, direct.source.name, samples, ejecta_fit)
    return _Split(mean, scatter, binaries | {"eos_index": drawn})
