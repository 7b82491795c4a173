"""`task=constrain`: what one event, or a list of them, says about an EOS set."""

import logging
from dataclasses import replace

import numpy as np

from npexp.arrays import Array
from npexp.eos.constraints import check_not_repeated
from npexp.eos.eos_set import EOSSet
from npexp.eos.summary import eos_set_notes
from npexp.errors import require
from npexp.inference.constrain import EOSPosterior, EventLikelihood, constrain
from npexp.inference.density import KernelDensity
from npexp.inference.doubts import CLEAR_SIGNAL, no_signal
from npexp.inference.mass_integral import MassIntegral
from npexp.inference.notes import fit_range_notes, rail_notes
from npexp.priors.direct import DirectPrior
from npexp.report.eos_posterior import history, plot_history, ranking, write_posterior
from npexp.report.posterior_draws import save_draws
from npexp.workflow.entries import typed
from npexp.workflow.eos_sets import get_eos_set, without_events
from npexp.workflow.event_likelihoods import Observation
from npexp.workflow.hypotheses import get_direct_prior, get_source
from npexp.workflow.job import Job
from npexp.workflow.schema import PopulationConfig
from npexp.workflow.summaries import Summary

log = logging.getLogger(__name__)

_STUDIED_BANDWIDTHS = (0.5, 0.7, 1.0, 1.4, 2.0)


def run(job: Job) -> Summary:
    listed = bool(job.config.events)
    observations = [Observation.read(own) for own in ([_job_of(job, entry) for entry in job.config.events] or [job])]
    names = [name for observation in observations for name in observation.names]
    check_not_repeated(names)
    population = _uses_population(job, by_default=listed or not observations[0].samples)
    selection = (listed and population) if job.config.task.selection is None else job.config.task.selection
    require(
        population or not selection, "task.selection needs a population: a flat mass prior is the same for all EOSs."
    )
    job, notes = without_events(job, names, list(filter(None, (own.unnamed_chirp_mass for own in observations))))
    config, eos_set = job.config, get_eos_set(job)
    check_not_repeated([*eos_set.conditioned_on, *names])
    masses = config.population if population or not config.population.mass_function else PopulationConfig("uniform")
    observations = [replace(own, job=own.job.varied(eos_set=config.eos_set, population=masses)) for own in observations]

    if listed:
        summary = _from_list(job, observations, eos_set, population, selection)
    else:
        alone = _from_samples if observations[0].samples else _from_strain
        detection = observations[0].detection() if selection else np.ones(len(eos_set))
        summary = alone(observations[0], eos_set, population, detection)
        summary |= {"event": observations[0].label, "source": config.source.name}
    notes = [*summary.get("notes", []), *fit_range_notes(summary.get("outside_fit_range", {})), *notes]
    return summary | {"mass_prior": masses.name if population else "flat", "selection": selection, "notes": notes}


def _job_of(job: Job, entry: dict[str, object]) -> Job:
    source = {"source": entry["source"]} if "source" in entry else {}
    return job.varied(**typed({"event": {key: value for key, value in entry.items() if key != "source"}, **source}))


def _uses_population(job: Job, by_default: bool) -> bool:
    choice, population = job.config.task.mass_prior, job.config.population
    require(choice in (None, "flat", "population"), "task.mass_prior must be flat or population.")
    require(population.informed or choice != "population", "task.mass_prior=population needs an informed population.")
    return choice == "population" if choice else population.informed and by_default


def _from_samples(observation: Observation, eos_set: EOSSet, population: bool, detection: Array) -> Summary:
    job, config = observation.job, observation.job.config
    density = observation.density()
    hypothesis = get_direct_prior(job) if population else None
    source = get_source(job).name
    posterior = constrain(
        eos_set, density, observation.names[0], source, hypothesis, config.seed, detection, config.ejecta_fit
    )
    summary = _summary(job, posterior, [])
    if summary["status"] == "ok":
        save_draws(job.folder / "draws.npz", posterior, density)
    if config.task.bandwidth_study:
        summary["bandwidth_study"] = _bandwidth_study(density, eos_set, hypothesis)
    data_key = job.hash_of(job.input(str(config.event.posterior), "posterior file"))[:24]
    return summary | {"bandwidth": density.bandwidth, "data_key": data_key}


def _from_strain(observation: Observation, eos_set: EOSSet, population: bool, detection: Array) -> Summary:
    job, found = observation.job, observation.likelihood(eos_set, population)
    if found.outcome["status"] != "ok":
        return found.outcome | {"parameters": {}}
    posterior = EOSPosterior.of(eos_set, found.ln_likelihood - np.log(detection), observation.names[:1])
    # The run's own draws of the binary follow the EOSs' weights only without selection.
    posterior = replace(posterior, binaries=found.binaries if (detection == 1).all() else {})
    kept = ("ln_bayes_factor", "ln_bayes_factor_error", "diagnostics", "tidal_interpolation_error")
    summary = _summary(job, posterior, [found]) | {key: found.outcome[key] for key in kept if population}
    if found.outcome["ln_bayes_factor"] < CLEAR_SIGNAL:
        summary["notes"].insert(0, no_signal(found.outcome["ln_bayes_factor"]))
    summary["notes"] += rail_notes(found.outcome["rails"])
    if population and (detection == 1).all():
        note = "The weights are not divided by the probability of detection. To combine events, list them as `events`."
        summary["notes"].append(note)
    return summary


def _from_list(
    job: Job, observations: list[Observation], eos_set: EOSSet, population: bool, selection: bool
) -> Summary:
    """Every event is weighed under the same set, so their order does not matter."""
    total, found = np.zeros(len(eos_set)), []
    steps: list[Summary] = []
    label = {"event": f"{len(observations)} events" if len(observations) > 1 else observations[0].label}
    for number, observation in enumerate(observations, 1):
        log.info("Weighing %s (%d of %d).", observation.label, number, len(observations))
        found.append(observation.likelihood(eos_set, population))
        if (outcome := found[-1].outcome)["status"] != "ok":
            return (
                label
                | outcome
                | {"reason": f"{observation.label}: {outcome['reason']}", "parameters": {}, "events": steps}
            )
        total += found[-1].ln_likelihood - (np.log(observation.detection()) if selection else 0)
        posterior = EOSPosterior.of(eos_set, total, tuple(own.names[0] for own in observations[:number]))
        steps.append({"event": observation.label, **history(posterior), **_bayes_factor(found[-1])})
    prior = {"event": "prior", **history(EOSPosterior.of(eos_set, np.zeros(len(eos_set)), ()))}
    plot_history(job.folder, [prior, *steps], job.config.task.smallest_effective_size)
    return _summary(job, posterior, found) | label | {"events": steps}


def _bayes_factor(found: EventLikelihood) -> Summary:
    return {key: found.outcome.get(key) for key in ("ln_bayes_factor", "ln_bayes_factor_error")}


def _summary(job: Job, posterior: EOSPosterior, found: list[EventLikelihood]) -> Summary:
    """`found` are the likelihoods that may have an error."""
    named = posterior.prior.lists_candidates
    summary = posterior.summary(0 if named else job.config.task.smallest_effective_size)
    error = np.sqrt(sum((own.error**2 for own in found if len(own.error)), np.zeros(len(posterior.prior))))
    write_posterior(job.folder, posterior, summary["status"] == "ok", error if found else None)
    summary["notes"] = eos_set_notes(posterior.eos_set) if summary["status"] == "ok" else []
    return summary | ranking(posterior, error)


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
