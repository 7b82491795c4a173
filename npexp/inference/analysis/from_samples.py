"""One hypothesis on another analysis's posterior samples."""

from dataclasses import dataclass

import numpy as np

from npexp import storage
from npexp.errors import require
from npexp.inference.analysis.hypothesis import Recipe
from npexp.inference.analysis.observations import SampledEvent
from npexp.inference.analysis.one_event import Analysis
from npexp.inference.counterpart import UNSEEN, Counterpart, weighing
from npexp.inference.findings.doubts import missed_signal
from npexp.inference.findings.notes import counterpart_notes, eos_notes, rail_notes
from npexp.inference.result import Result
from npexp.inference.reweighting import FEWEST_FOR_INTERVALS, reweigh
from npexp.inference.reweighting.published import Published
from npexp.inference.reweighting.spins import ENOUGH
from npexp.inference.signal.survey import OWN_SPINS, Survey
from npexp.priors.common import CommonPriors

_NOTABLE_CUT = 0.1  # of the evidence
_ANY_TIME, _ANY_DISTANCE = 0.0, (1.0, 2.0)  # the samples keep their own priors on these


@dataclass(frozen=True)
class PublishedEvent(SampledEvent):
    published: Published
    counterpart: Counterpart = UNSEEN


def spin_priors(recipe: Recipe, weighed: str = "Posterior samples") -> CommonPriors:
    """Of the common priors, only those on the spins' sizes can be put in the place of another analysis's."""
    others = sorted(set(recipe.shared_priors) - set(OWN_SPINS))
    require(not others, f"{weighed} keep their own priors on {', '.join(others)}: leave out common_priors there.")
    common = CommonPriors.build(recipe.source, _ANY_TIME, _ANY_DISTANCE, recipe.overrides)
    require(
        not any(common.priors[name].is_fixed for name in ("a_1", "a_2")),
        f"{weighed} cannot be weighed by a fixed spin: give it a range.",
    )
    return common


def analyse_samples(event: PublishedEvent, recipe: Recipe, seed: int) -> Analysis:
    published = event.published
    require(recipe.binaries.population, "population=uninformed is no hypothesis to weigh posterior samples by.")
    common = spin_priors(recipe)
    samples, counterpart = published.samples, event.counterpart
    key = storage.digest(
        samples.masses,
        samples.weight,
        samples.largest_tides,
        published.spins.largest,
        recipe.shared_priors,
        *counterpart.key,
    )
    details = {"data_key": key, "from_samples": True, "prior": "direct", "sampler": "reweighting"}
    if recipe.impossibility:
        return Analysis(Result.impossible(recipe.impossibility), None, details)
    hypothesis = recipe.hypothesis
    for name in event.names:
        hypothesis.require_unseen(name)
    prior = hypothesis.informed
    assert prior
    weighing.check(counterpart, prior)
    rng = np.random.default_rng([seed, *b"reweighting"])
    result = reweigh(published, prior, common, recipe.ejecta_fit, rng, counterpart)
    survey = Survey.of_samples(samples.masses, samples.weight).against(prior, common)
    missed = missed_signal([{"source": recipe.source.name, "survey": survey, **result.summary()}], alone=True)
    notes = [*filter(None, [missed]), *_notes(published, common, result), *rail_notes(result.rails)]
    notes += counterpart_notes(counterpart, result.summary())
    notes += eos_notes(prior, result) if result.status == "ok" else []
    return Analysis(
        result, None, details | ({"survey": survey} if recipe.names["ranked"] else {}), notes=notes, prior=prior
    )


def _notes(published: Published, common: CommonPriors, result: Result) -> list[str]:
    spins, cut, notes = published.spins, result.diagnostics.get("ln_cut_off", -np.inf), []
    if cut > (-np.inf if result.ln_bayes_factor is None else result.ln_bayes_factor + np.log(_NOTABLE_CUT)):
        notes.append(f"The samples' prior cuts off {result.diagnostics['cut_off']}, where this hypothesis goes on.")
    if result.status == "ok" and not result.parameters:
        notes.append(
            f"Fewer than {FEWEST_FOR_INTERVALS} effective samples lie in this hypothesis: it has no intervals."
        )
    if not published.samples.tides.any():
        notes.append("The samples have no tides, so the data are taken to say nothing about Λ.")
    limits = (
        f"taken as sampled up to {spins.largest[0]:.2g} and {spins.largest[1]:.2g} (event.sampling_prior.maximum_spin)"
    )
    if spins.by_chi_eff(common):
        notes.append(f"The spins are weighed by χ_eff, {limits}.")
    elif spins.sizes is None:
        notes.append(f"The samples have no spins, which are {limits}.")
    elif spins.covered(common, 2) < ENOUGH:
        notes.append(
            f"Beyond the lighter body's sampled spin, {spins.largest[1]:.2g}, the data are taken to fit alike."
        )
    return notes
