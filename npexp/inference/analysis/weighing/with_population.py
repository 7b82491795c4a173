"""What a list of events says about an EOS set and their population together."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Any

import numpy as np

from npexp.arrays import Array
from npexp.cosmology import comoving_volume
from npexp.eos.eos_set import EOSSet
from npexp.errors import require
from npexp.inference import odds as classification
from npexp.inference.analysis.from_samples import PublishedEvent, analyse_samples, spin_priors
from npexp.inference.analysis.hypothesis import Binaries, Hypothesis, Recipe
from npexp.inference.analysis.observations import TYPICAL_VOLUME, FromSamples, FromStrain, Observation, typical_noise
from npexp.inference.analysis.weighing.outcome import Weighing, summary_of
from npexp.inference.constrain import EOSPosterior
from npexp.inference.constrain.points import EventPoints
from npexp.inference.findings.doubts import CLEAR_SIGNAL, no_signal, of_strain
from npexp.inference.hierarchical import infer_jointly
from npexp.inference.hierarchical.catalogue import Catalogue, Detection
from npexp.inference.hierarchical.detections import Detections
from npexp.inference.hierarchical.found_injections import FoundInjections
from npexp.inference.hierarchical.model import PopulationModel
from npexp.inference.hierarchical.predictive import predictive_tables
from npexp.inference.reweighting.points import SAMPLES, sample_points
from npexp.inference.selection import merger_volume, sensitivity
from npexp.inference.settings import PopulationPriors, WeighingSettings
from npexp.priors.binary import chirp_mass_of
from npexp.priors.inferred_population import InferredPopulation
from npexp.priors.masses import has_share
from npexp.priors.populations import Population
from npexp.priors.sources import Source

log = logging.getLogger(__name__)

# In ln B under the flat reference. A source this far behind another is left out, and a nearer one must be measured.
_HOPELESS, _NEGLIGIBLE = 20.0, 10.0
_ABOVE_ALL_STARS, _CUT_MARGIN = 3.0, 1.1
_FEWEST_SAMPLES, _MOST_SAMPLES = 100, 100_000
_SPIN_KEYS = ("neutron_star_spin", "black_hole_spin", "a_1", "a_2")


class Unconverged(Exception):
    """An event's own run."""


@dataclass(frozen=True)
class Unknowns:
    """What inferring a population takes beyond the settings of a weighing."""

    priors: PopulationPriors = field(default_factory=PopulationPriors)
    odds: Mapping[str, Any] = field(default_factory=dict)
    injections: FoundInjections | None = None


class JointWeighing:
    """The events are read once, under the recipe's EOS set. They then weigh that, or a larger draw of it."""

    def __init__(
        self,
        observations: Sequence[Observation],
        recipe: Recipe,
        settings: WeighingSettings,
        unknowns: Unknowns,
        seed: int,
    ) -> None:
        self._notes: list[str] = []
        self._observations, self._recipe, self._settings = observations, recipe, settings
        self._model, self._unknowns, self._seed = _model(observations, recipe, settings, unknowns), unknowns, seed
        self._reference, self._stated = cache(self._flat_hypothesis), cache(lambda own: replace(recipe, source=own))
        self._doubts: dict[str, str] = {}
        self._order = sorted(range(len(observations)), key=lambda index: observations[index].names)
        """By name, so that the list's own order has no say."""
        if unknowns.injections:  # they are checked before the long work
            self._detections(self._model, sensitivity(*typical_noise()))

    @cached_property
    def _catalogue(self) -> Catalogue:
        events, bands = [], []
        for number, own in enumerate((self._observations[index] for index in self._order), 1):
            log.info("Reading %s (%d of %d).", own.label, number, len(self._order))
            sources = tuple(source for source in own.sources if source in self._model.sources)
            points, volume, noise = (
                self._of_samples(own, sources) if isinstance(own, FromSamples) else self._of_strain(own, sources)
            )
            selected = self._settings.selection is not False
            events.append(Detection(own.label, sources, points, own.counterpart, volume if selected else 1.0))
            bands.append(noise)
        model = replace(self._model, largest_chirp_mass=self._largest_chirp_mass(events))
        return Catalogue(events, self._detections(model, np.mean(bands, axis=0)), self._recipe.ejecta_fit, self._seed)

    def under(self, eos_set: EOSSet) -> Weighing:
        log.info("Inferring the population, with %d EOSs.", len(eos_set))
        found = infer_jointly(self._catalogue, eos_set)
        posterior = EOSPosterior.of(eos_set, found.ln_likelihood, self._names)
        events = [found.events[place] for place in np.argsort(self._order)]
        summary = summary_of(posterior, self._settings)
        summary["ln_likelihood_variance"] = found.variances
        summary |= {"mass_prior": self._recipe.binaries.name, "selection": self._settings.selection is not False}
        summary["notes"] += self._notes
        if faults := [*found.faults, *filter(None, [summary["reason"]])]:
            summary |= {"status": "unconverged", "reason": " ".join(faults), "parameters": {}}
            summary |= {"ln_evidence": None, "ln_evidence_error": None}
            return Weighing(summary, None if found.faults else posterior)
        summary["events"] = [own | {"doubt": self._doubts.get(own["event"])} for own in events]
        summary["ln_evidence_error"] = float(np.hypot(summary["ln_evidence_error"], found.error))
        summary["parameters"] |= found.parameters
        spins = {key: law for key, law in self._recipe.overrides.items() if key in _SPIN_KEYS}
        predictive = InferredPopulation(*predictive_tables(found), spins, self._names)
        return Weighing(summary, posterior, joint=found, population=predictive)

    @property
    def _names(self) -> tuple[str, ...]:
        return tuple(own.names[0] for own in self._observations)

    def _of_samples(
        self, event: FromSamples, sources: tuple[Source, ...]
    ) -> tuple[dict[Source, EventPoints], float, Array]:
        assert event.published
        samples, rng, points = event.samples, np.random.default_rng([self._seed, *event.names[0].encode()]), {}
        for source in (source for source in sources if not event.counterpart.impossibility(source)):
            weight = samples.weight * self._model.may_have(source, *samples.masses.T)
            spins, count = spin_priors(self._stated(source)), self._settings.event_samples or SAMPLES
            if own := sample_points(event.published, weight, source, spins, count, rng):
                points[source] = own
        if len(sources) > 1:
            self._judge(event, sources)
        return points, TYPICAL_VOLUME, sensitivity(*typical_noise())

    def _judge(self, event: FromSamples, sources: tuple[Source, ...]) -> None:
        """Whether the samples can tell the sources apart at all, as `classify` would ask."""
        assert event.published
        published = PublishedEvent(event.samples, event.file_hash, event.data_name, event.published, event.counterpart)
        recipes = [self._stated(source) for source in sources]
        runs = [analyse_samples(published, recipe, self._seed).summary() | recipe.names for recipe in recipes]
        if reason := classification.classify(runs, self._unknowns.odds).reason:
            self._doubts[event.label] = reason
            self._notes.append(f"{event.label} may be of another source than it is taken for. {reason}")

    def _of_strain(
        self, event: FromStrain, sources: tuple[Source, ...]
    ) -> tuple[dict[Source, EventPoints], float, Array]:
        steps, counterpart = event.steps, event.counterpart
        data, possible = steps.settled(event.signal()), [own for own in sources if not counterpart.impossibility(own)]
        runs = {source: steps.seen(self._reference(source), data, counterpart).summary() for source in possible}
        evidences = {source: classification.evidence(run)[0] for source, run in runs.items()}
        best = max(
            (source for source, run in runs.items() if run["status"] == "ok"), key=evidences.__getitem__, default=None
        )
        top, points = evidences[best] if best else -np.inf, {}
        for source, run in runs.items():
            if run["status"] == "ok" and evidences[source] > top - _HOPELESS:
                points[source] = steps.points(self._reference(source), data, counterpart, self._settings.event_samples)
                run = points[source].outcome
            if run["status"] == "unconverged":
                points.pop(source, None)
                if source == best or evidences[source] > top - _NEGLIGIBLE:
                    raise Unconverged(f"{event.label}, as a {source.name}: {run['reason']}")
        if best and (strength := of_strain(top, runs[best])) < CLEAR_SIGNAL:
            self._notes.append(f"{event.label}: {no_signal(strength, by_this_hypothesis=True)}")
        return points, comoving_volume(data.luminosity_distance), sensitivity(data.segment.frequencies, data.psd)

    def _flat_hypothesis(self, source: Source) -> Hypothesis:
        """Every population of the prior lies within it, and it has their spins."""
        flat = Binaries("flat", Population(minimum_mass=self._model.population.minimum_mass))
        hypothesis = replace(self._recipe, source=self._model.reference(source), binaries=flat).hypothesis
        return replace(hypothesis, overrides=self._stated(source).overrides)

    def _largest_chirp_mass(self, events: Sequence[Detection]) -> float:
        """A list of light events does not say that no heavy one was seen."""
        model = self._model
        has_heavy = model.population.mass_function and any(source.has_black_hole for source in model.sources)
        if model.largest_chirp_mass < np.inf or not has_heavy:
            return model.largest_chirp_mass
        reached = [chirp_mass_of(*own.masses.T).max() for event in events for own in event.points.values()]
        largest = max(_ABOVE_ALL_STARS, _CUT_MARGIN * max(reached, default=0.0))
        self._notes.append(
            f"The list is taken to hold every detection of its sources up to a source-frame chirp mass of "
            f"{largest:.3g} M☉. If it was chosen otherwise, set task.largest_chirp_mass."
        )
        return float(largest)

    def _detections(self, model: PopulationModel, bands: Array) -> Detections:
        if self._settings.selection is False:
            return Detections.within(model, lambda first, second: np.ones(first.shape))
        volume = merger_volume(bands, self._settings.snr_threshold)
        if not (injections := self._unknowns.injections):
            return Detections.within(model, volume)
        spins = {source: spin_priors(self._stated(source), "Injections") for source in model.sources}
        return Detections.injected(model, injections, spins, volume)


def _model(
    observations: Sequence[Observation], recipe: Recipe, settings: WeighingSettings, unknowns: Unknowns
) -> PopulationModel:
    population, cut = recipe.binaries.population, settings.largest_chirp_mass
    require(
        population and not recipe.binaries.samples and settings.mass_prior != "flat",
        "task.infer_population needs a population with parameters: not uninformed, a file or task.mass_prior=flat.",
    )
    assert population
    require(
        settings.event_samples is None or _FEWEST_SAMPLES <= settings.event_samples <= _MOST_SAMPLES,
        f"task.event_samples must lie between {_FEWEST_SAMPLES} and {_MOST_SAMPLES:,}.",
    )
    require(cut is None or cut > 0, "task.largest_chirp_mass must be positive.")
    require(not (unknowns.injections and settings.selection is False), "task.injections needs task.selection.")
    odds = {source.name: unknowns.odds.get(source.name, 1.0) for own in observations for source in own.sources}
    for own in observations:
        require(
            any(has_share(source, population) and odds[source.name] for source in own.sources),
            f"{own.label} can only be {' or '.join(source.name for source in own.sources)}, which has odds of zero.",
        )
    sources = {
        source for own in observations for source in own.sources if has_share(source, population) and odds[source.name]
    }
    eos_set = recipe.matter.required()
    largest = float(eos_set.m_tov[eos_set.weight > 0].max())
    return PopulationModel(population, unknowns.priors, tuple(sorted(sources, key=repr)), largest, odds, cut or np.inf)
