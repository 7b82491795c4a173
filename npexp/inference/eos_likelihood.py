"""Each EOS's evidence from the strain itself.

A run under the whole set gives posterior samples. With a sample's other parameters held, the true likelihood is smooth
in the tides, so a few waveforms give it for every EOS. Each sample then splits the run's evidence between the
EOSs in proportion to their likelihood and their density of its masses, which is exact on average.
"""

from dataclasses import dataclass, replace

import numpy as np
from threadpoolctl import threadpool_limits

from npexp.arrays import Array, Columns, select
from npexp.errors import require
from npexp.inference.constrain import EventLikelihood
from npexp.inference.constrain.points import EventPoints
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
from npexp.priors.prior import InformedPrior
from npexp.priors.sources import Source
from npexp.weights import choose

SAMPLES, _CHECKED = 1500, 300
_TOLERANCE, _LARGEST_MISS = 0.04, 0.15
_FEW_EOSS, _RESOLVED_ERROR, _RESOLVED_DEPTH = 64, 0.1, 6.0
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

    points, split, bias = _profiled(problem, result, counterpart, SAMPLES, seed, workers)
    if (outcome := points.outcome)["status"] != "ok":
        return EventLikelihood(np.full(len(direct.eos_set), -np.inf), outcome)
    with np.errstate(divide="ignore"):
        ln_share = np.log(split.mean)
    own_error = split.relative_scatter * np.sqrt(1 / points.draws + 1 / (result.effective_sample_size or 1))
    ln_likelihood = result.ln_bayes_factor + ln_share
    shared_variance = result.ln_bayes_factor_error**2 - result.diagnostics.get("eos_draw_error", 0.0) ** 2
    error = np.sqrt(own_error**2 + shared_variance + bias**2)
    unresolved = ~((own_error <= _RESOLVED_ERROR) & (ln_share >= -_RESOLVED_DEPTH)) & (direct.eos_set.weight > 0)
    error[unresolved & ~(ln_share >= -_RESOLVED_DEPTH)] = np.nan
    for eos in np.flatnonzero(unresolved) if len(direct.eos_set) <= _FEW_EOSS else ():
        prior = DirectPrior(direct.source, direct.masses.population, direct.eos_set.subset(np.array([eos])))
        alone = sampled(replace(problem, prior=prior), _SINGLE_EOS)
        if alone.status != "unconverged":
            ln_likelihood[eos] = (alone.ln_bayes_factor or -np.inf) + np.log(prior.held[0] / direct.held[eos])
            error[eos] = alone.ln_bayes_factor_error or 0.0
    return EventLikelihood(ln_likelihood, outcome, error, split.binaries)


def strain_points(
    problem: Problem, result: Result, counterpart: Counterpart, count: int, seed: int, workers: int
) -> EventPoints:
    """From this many samples of the problem's own `result`, which is ok and has the counterpart in it."""
    if (prior := problem.prior).source.stars:
        return _profiled(problem, result, counterpart, count, seed, workers)[0]
    assert isinstance(prior, InformedPrior)
    points = _unweighed(prior.source, result, count)
    return replace(points, ln_weight=points.ln_weight - prior.masses.ln_density(*points.masses.T))


def _unweighed(source: Source, result: Result, count: int) -> EventPoints:
    """With the run's prior still in them."""
    samples, outcome = select(result.samples, slice(count)), result.summary()
    del outcome["parameters"]
    masses = np.column_stack([samples["mass_1_source"], samples["mass_2_source"]])
    ln_weight = np.full(len(masses), outcome["ln_bayes_factor"] - np.log(len(masses)))
    spins = {name: samples[name] for name in ("spin_1z", "spin_2z")}
    return EventPoints(source.name, masses, ln_weight, len(masses), spins, outcome=outcome)


@dataclass(frozen=True)
class _Split:
    mean: Array
    """Each EOS's evidence over the set's."""
    relative_scatter: Array
    binaries: Columns
    """For each sample, a posterior draw of the EOS, with its stars."""
    totals: Array
    """For each sample, what its ratios were divided by."""


def _profiled(
    problem: Problem, result: Result, counterpart: Counterpart, count: int, seed: int, workers: int
) -> tuple[EventPoints, _Split, float]:
    """The last is the mean relative error of the tidal table."""
    direct, rng = problem.prior, np.random.default_rng([seed, *b"eos likelihood"])
    assert isinstance(direct, DirectPrior)

    def split_first(number: int) -> tuple[EventPoints, _Split]:
        points = replace(_unweighed(direct.source, result, number), tides=profiles.table)
        return points, _split(direct, points, problem.ejecta_fit, counterpart, rng)

    with threadpool_limits(1):
        profiles = TidalProfiles(problem, direct, select(result.samples, slice(count)), rng, workers)
        while True:
            miss = profiles.miss(split_first(min(count, _CHECKED))[1].binaries)
            typical = float(np.abs(miss).mean())
            if typical <= _TOLERANCE or not profiles.refine():
                break
        points, split = split_first(count)
    outcome = points.outcome | {"tidal_interpolation_error": typical}
    if not typical <= _LARGEST_MISS:
        reason = f"The likelihood varies too sharply with the tides: between its nodes it is {typical:.0%} off."
        outcome = {"status": "unconverged", "reason": reason}
    ln_prior = np.log(split.totals) + direct.masses.ln_population_density(*points.masses.T)
    return replace(points, ln_weight=points.ln_weight - ln_prior, outcome=outcome), split, float(miss.mean())


def _split(
    direct: DirectPrior, points: EventPoints, ejecta_fit: str, counterpart: Counterpart, rng: np.random.Generator
) -> _Split:
    eos_set, masses, count = direct.eos_set, points.masses, points.draws
    sums, drawn, choices = np.zeros((2, len(eos_set))), np.zeros(count, int), np.zeros((count, 2))
    branched, factor, totals = np.flatnonzero(eos_set.has_several_branches), 1 / direct.held, np.zeros(count)
    for rows, likelihood, choice in points.ratios(eos_set, counterpart, ejecta_fit, rng):
        low, high = direct.masses.m_tov_range(*masses[rows].T[..., None])
        ratio = likelihood * ((low <= eos_set.m_tov) & (eos_set.m_tov < high)) * factor
        totals[rows] = ratio @ eos_set.weight
        ratio /= totals[rows, None]
        sums[0] += ratio.sum(axis=0)
        sums[1] += np.einsum("se,se->e", ratio, ratio)
        drawn[rows] = choose(ratio * eos_set.weight, rng)
        sample, place = np.nonzero(drawn[rows, None] == branched)
        choices[rows[sample]] = choice[:, sample, place].T
    mean, square = sums / count
    with np.errstate(invalid="ignore", divide="ignore"):
        scatter = np.sqrt(np.maximum(square / mean**2 - 1, 0))
    binaries = component_properties(eos_set, drawn, masses, choices, direct.source.name, points.spins, ejecta_fit)
    return _Split(mean, scatter, binaries | {"eos_index": drawn}, totals)
