"""Events weigh an EOS set under a flat mass prior, or under a population that is taken as known."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from npexp import storage
from npexp.arrays import Array
from npexp.eos.eos_set import EOSSet
from npexp.eos.summary import CANONICAL_MASS, intervals
from npexp.errors import require
from npexp.inference.analysis.hypothesis import Recipe
from npexp.inference.analysis.observations import FromSamples, FromStrain, Observation
from npexp.inference.analysis.weighing.outcome import Weighing, summary_of
from npexp.inference.constrain import EOSPosterior, EventLikelihood, constrain
from npexp.inference.constrain.mass_integral import MassIntegral
from npexp.inference.density import KernelDensity
from npexp.inference.eos_likelihood import check_source
from npexp.inference.findings.doubts import CLEAR_SIGNAL, no_signal, of_strain
from npexp.inference.findings.notes import counterpart_notes, fit_range_notes, rail_notes
from npexp.inference.settings import WeighingSettings
from npexp.priors.direct import DirectPrior
from npexp.weights import effective_size

log = logging.getLogger(__name__)

_STUDIED_BANDWIDTHS = (0.5, 0.7, 1.0, 1.4, 2.0)
_UNSELECTED = "The weights are not divided by the probability of detection. To combine events, list them as `events`."
_FIXED_POPULATION = (
    "The population is fixed and its stars reach M_TOV, which pulls M_TOV towards the heaviest star seen. If nature's "
    "stars end lower, M_TOV is underestimated: compare with task.infer_population=true."
)


@dataclass(frozen=True)
class _Plan:
    settings: WeighingSettings
    eos_set: EOSSet
    recipes: dict[Any, Recipe]
    """By source."""
    population: bool
    selection: bool
    seed: int

    def likelihood(self, observation: Observation) -> EventLikelihood:
        return observation.likelihood(self.recipes[observation.sources[0]], self.population)

    def detection(self, observation: Observation) -> Array:
        if not self.selection:
            return np.ones(len(self.eos_set))
        return observation.detection(self.recipes[observation.sources[0]], self.settings.snr_threshold)

    def weighing(self, posterior: EOSPosterior, found: Sequence[EventLikelihood]) -> Weighing:
        """`found` are the likelihoods that may have an error."""
        error = np.sqrt(sum((own.error**2 for own in found if len(own.error)), np.zeros(len(self.eos_set))))
        return Weighing(summary_of(posterior, self.settings), posterior, error if found else None)


def with_fixed_masses(
    observations: Sequence[Observation], recipe: Recipe, settings: WeighingSettings, listed: bool, seed: int
) -> Callable[[EOSSet], Weighing]:
    first, strains = observations[0], [own for own in observations if isinstance(own, FromStrain)]
    for own in strains:
        check_source(own.sources[0])
    require(
        not (settings.bandwidth_study and first.counterpart.concerns_matter),
        "task.bandwidth_study compares the sources, which cannot be done with the matter of event.counterpart.",
    )
    informed, choice = recipe.binaries.population is not None, settings.mass_prior
    require(informed or choice != "population", "task.mass_prior=population needs an informed population.")
    require(informed or not strains, "Weighing EOSs by the strain needs an informed population.")
    population = choice == "population" if choice else informed and (listed or bool(strains))
    selection = (listed and population) if settings.selection is None else settings.selection
    require(
        population or not selection, "task.selection needs a population: a flat mass prior is the same for all EOSs."
    )
    binaries = recipe.binaries if population else recipe.binaries.flattened()

    def under(eos_set: EOSSet) -> Weighing:
        shared = replace(recipe, binaries=binaries, matter=replace(recipe.matter, eos_set=lambda: eos_set))
        recipes = {own.sources[0]: replace(shared, source=own.sources[0]) for own in observations}
        plan = _Plan(settings, eos_set, recipes, population, selection, seed)
        found = (
            _from_list(observations, plan)
            if listed
            else _from_samples(first, plan)
            if isinstance(first, FromSamples)
            else _from_strain(first, plan)
        )
        summary = dict[str, Any](found.summary, mass_prior=binaries.name if population else "flat", selection=selection)
        summary["notes"] = summary.get("notes", []) + fit_range_notes(summary.get("outside_fit_range", {}))
        summary["notes"] += [] if listed else counterpart_notes(first.counterpart, summary)
        if first.counterpart.prompt_collapse is not None and summary.get("prompt_collapse_probability") is not None:
            summary["prompt_collapse_probability"] = float(first.counterpart.prompt_collapse)
        return replace(found, summary=summary | ({} if listed else {"source": first.sources[0].name}))

    return under


def _from_samples(observation: FromSamples, plan: _Plan) -> Weighing:
    recipe, density = plan.recipes[observation.sources[0]], observation.density()
    direct, detection = recipe.direct if plan.population else None, plan.detection(observation)
    counterpart = observation.counterpart
    posterior = constrain(
        plan.eos_set,
        density,
        observation.names[0],
        recipe.source.name,
        direct,
        plan.seed,
        detection,
        recipe.ejecta_fit,
        counterpart,
    )
    found = plan.weighing(posterior, [])
    key = storage.digest(observation.file_hash, counterpart.key) if counterpart else observation.file_hash[:24]
    summary = found.summary | {"bandwidth": density.bandwidth, "data_key": key}
    if plan.settings.bandwidth_study:
        summary["bandwidth_study"] = _bandwidth_study(density, plan.eos_set, direct)
    return replace(found, summary=summary, density=density)


def _from_strain(observation: FromStrain, plan: _Plan) -> Weighing:
    own = plan.likelihood(observation)
    if (outcome := own.outcome)["status"] != "ok":
        return Weighing(outcome | {"parameters": {}})
    ln_likelihood = own.ln_likelihood - np.log(plan.detection(observation))
    posterior = EOSPosterior.of(plan.eos_set, ln_likelihood, observation.names)
    # The run's own draws of the binary follow the EOSs' weights only without selection.
    found = plan.weighing(replace(posterior, binaries={} if plan.selection else own.binaries), [own])
    kept = ("ln_bayes_factor", "ln_bayes_factor_error", "diagnostics", "tidal_interpolation_error")
    strength = of_strain(outcome["ln_bayes_factor"], outcome)
    notes = [no_signal(strength)] * (strength < CLEAR_SIGNAL)
    notes += (
        found.summary["notes"] + rail_notes(outcome["rails"]) + [_UNSELECTED] * (plan.population and not plan.selection)
    )
    return replace(
        found, summary=found.summary | {key: outcome[key] for key in kept if plan.population} | {"notes": notes}
    )


def _from_list(observations: Sequence[Observation], plan: _Plan) -> Weighing:
    """Every event is weighed under the same set, so their order does not matter."""
    total, found = np.zeros(len(plan.eos_set)), []
    history = [{"event": "prior", **_headline(posterior := EOSPosterior.of(plan.eos_set, total, ()))}]
    for number, observation in enumerate(observations, 1):
        log.info("Weighing %s (%d of %d).", observation.label, number, len(observations))
        found.append(plan.likelihood(observation))
        if (outcome := found[-1].outcome)["status"] != "ok":
            reason = f"{observation.label}: {outcome['reason']}"
            return Weighing(outcome | {"reason": reason, "parameters": {}, "events": history[1:]})
        total += found[-1].ln_likelihood - np.log(plan.detection(observation))
        posterior = EOSPosterior.of(plan.eos_set, total, (*posterior.data, observation.names[0]))
        bayes_factor = {key: outcome.get(key) for key in ("ln_bayes_factor", "ln_bayes_factor_error")}
        history.append({"event": observation.label, **_headline(posterior), **bayes_factor})
    whole = plan.weighing(posterior, found)
    notes = whole.summary["notes"] + [_FIXED_POPULATION] * plan.population
    return replace(whole, summary=whole.summary | {"events": history[1:], "notes": notes}, history=history)


def _headline(posterior: EOSPosterior) -> dict[str, Any]:
    eos_set, weight = posterior.prior, posterior.weight
    quantity = "radius" if "radius" in eos_set.stars else "lambda"
    values = {f"{quantity}_{CANONICAL_MASS}": eos_set.at_mass(quantity, CANONICAL_MASS), "m_tov": eos_set.m_tov}
    return {"effective_size": effective_size(weight) if weight.any() else 0.0, "parameters": intervals(values, weight)}


def _bandwidth_study(
    density: KernelDensity, eos_set: EOSSet, hypothesis: DirectPrior | None
) -> dict[str, dict[str, float]]:
    """Each source's probability under other kernels: the density's systematic error."""
    variants = {
        f"{factor:g} x bandwidth": replace(density, widths=factor * density.widths) for factor in _STUDIED_BANDWIDTHS
    } | {"no reflection": replace(density, reflect=False)}
    study = {}
    for name, variant in variants.items():
        likelihoods = MassIntegral(variant, eos_set, hypothesis).likelihoods()
        evidences = {source: float(eos_set.weight @ values) for source, values in likelihoods.items()}
        study[name] = {source: value / sum(evidences.values()) for source, value in evidences.items()}
    return study
