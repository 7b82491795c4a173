"""`task=infer`: one hypothesis on one event."""

import logging
from dataclasses import asdict, replace

import numpy as np

from npexp import storage
from npexp.errors import require
from npexp.gw.event import Event
from npexp.gw.waveform import Waveform
from npexp.inference.fast import check_waveform, run_fast
from npexp.inference.nested import BilbySettings, run_bilby
from npexp.inference.problem import Problem
from npexp.inference.result import Result
from npexp.inference.result_file import write_bilby_result
from npexp.inference.windows import pressed_edges
from npexp.priors.common import CommonPriors
from npexp.priors.direct import DirectPrior
from npexp.priors.prior import Prior
from npexp.priors.uninformed import UninformedPrior
from npexp.report.figures import POSTERIOR_PARAMETERS, corner_plot
from npexp.report.hypothesis_draws import save_draws
from npexp.workflow.events import copy_event_figure, data_name, get_event, get_exploration, with_settled_windows
from npexp.workflow.hypotheses import flow_settings, flow_summary, get_flow, get_informed_prior, get_source
from npexp.workflow.job import Job, Summary
from npexp.workflow.provenance import versions

log = logging.getLogger(__name__)

_FEW_EOSS, _JUDGED_SAMPLES = 100, 200


def run(job: Job) -> Summary:
    config = job.config
    logging.getLogger("bilby").setLevel(logging.ERROR)
    bilby_settings = _checked_sampler(job)
    problem = _problem_without_flow(job)
    event, direct = problem.event, problem.prior
    shared = {name: law for name, law in asdict(config.common_priors).items() if law is not None}
    extras: Summary = {"data_key": storage.digest(event.digest, event.luminosity_distance, shared)}

    if isinstance(direct, DirectPrior) and config.prior.name == "flow" and problem.box:
        if direct.flow_can_fit:
            flow = get_flow(job, direct)
            problem, extras["flow"] = replace(problem, prior=flow, direct=direct), flow_summary(flow)
        else:
            log.info("The set's weight lies on one EOS, which no flow can fit: using the direct prior.")
            extras["prior"] = "direct"

    result = _cached_result(job, problem, bilby_settings)
    notes = []
    if result.diagnostics.get("poor_flow") and not bilby_settings:
        problem, extras["prior"] = replace(problem, prior=direct, direct=None), "direct"
        result = _cached_result(job, problem, None)
        notes.append("The flow is a poor fit where this event lies, so the direct prior is used.")
    copy_event_figure(job, event)
    if result.samples:
        label = f"{config.source.name}_{config.population.name}"
        write_bilby_result(job.folder / "result.hdf5", result, problem, config.sampler.name, label)
    if result.status == "ok":
        corner_plot(job.folder / "corner.png", {"posterior": result.samples}, POSTERIOR_PARAMETERS)
    save_draws(job.folder / "draws.npz", result, problem.prior)
    return result.summary() | extras | {"analysed": _analysed(event), "notes": notes + _notes(problem, result)}


def _checked_sampler(job: Job) -> BilbySettings | None:
    sampler = job.config.sampler
    options = sampler.options | ({} if sampler.nlive is None else {"nlive": sampler.nlive})
    if sampler.name == "fast":
        require(not options, "sampler.nlive and sampler.options are for bilby's samplers, not for sampler=fast.")
        sampler.check()
        return None
    settings = BilbySettings(sampler.name, options)
    settings.check()
    return settings


def _problem_without_flow(job: Job) -> Problem:
    """Every input is read and checked before the windows are settled, which is the first long work."""
    config, source, population = job.config, get_source(job), job.config.population
    require(config.prior.name in ("flow", "direct"), f"Unknown prior {config.prior.name}; choose flow or direct.")
    config.flow_arch.check()

    def problem_on(event: Event, informed: Prior | None = None) -> Problem:
        common = CommonPriors.build(source, event.trigger_time, event.luminosity_distance, asdict(config.common_priors))
        limits = (event.chirp_mass, population.minimum_mass_ratio, population.maximum_lambda)
        return Problem(event, informed or UninformedPrior(source, *limits), common)

    event = problem_on(get_event(job)).event
    if config.sampler.name == "fast":
        check_waveform(event)
    informed = get_informed_prior(job) if population.informed else None
    require(
        not isinstance(informed, DirectPrior) or data_name(job) not in informed.eos_set.conditioned_on,
        f"The EOS set is already conditioned on {data_name(job)}, so it cannot be this event's prior.",
    )
    return problem_on(with_settled_windows(job, event), informed)


def _cached_result(job: Job, problem: Problem, bilby_settings: BilbySettings | None) -> Result:
    """So that a sweep that is started again does only what is missing."""
    config, event, direct = job.config, problem.event, problem.direct or problem.prior
    hypothesis = [asdict(config.source), asdict(config.population)]
    if config.population.informed:
        hypothesis.append(direct.eos_set.digest if isinstance(direct, DirectPrior) else asdict(config.eos_set))  # type: ignore[arg-type]
    flow = asdict(flow_settings(job)) if problem.direct else None
    # bilby's samplers draw differently with another number of workers.
    sampler = [asdict(config.sampler), config.workers if bilby_settings else None]
    key = [event.digest, problem.common.specification, hypothesis, flow, sampler, config.seed, versions()]

    def sample() -> Result:
        if bilby_settings:
            return run_bilby(problem, bilby_settings, config.seed, config.workers, job.cache.checkpoints("result", key))
        explored = (
            get_exploration(job, event, problem.prior.source, problem.common, config.seed) if problem.box else None
        )
        return run_fast(problem, config.sampler, config.seed, explored, config.workers)

    return job.cache.get("result", key, sample, Result.load)


def _analysed(event: Event) -> Summary:
    """The settings as they came out, defaults included."""
    ranges = {"chirp_mass": list(event.chirp_mass), "luminosity_distance": list(event.luminosity_distance)}
    return {"detectors": list(event.detectors), "waveform": event.waveform, **asdict(event.segment), **ranges}


def _notes(problem: Problem, result: Result) -> list[str]:
    event, waveform = problem.event, Waveform.of(problem.event)
    notes = list(event.notes)
    if not waveform.tidal:
        notes.append(f"{event.waveform} has no tides, so the data say nothing about Λ.")
    if not waveform.precessing:
        notes.append(f"{event.waveform} does not precess, so only the spins' aligned parts count.")
    if result.status == "ok":
        ranges = {"chirp_mass": event.chirp_mass, "luminosity_distance": problem.common.limits("luminosity_distance")}
        for name, side in pressed_edges(result.samples, np.ones(len(result.samples["chirp_mass"])), ranges):
            edge = f"{('lower', 'upper')[side]} edge of {name}, {ranges[name][side]:.5g}"
            notes.append(f"The posterior presses on the {edge}, which is kept.")
        if isinstance(direct := problem.direct or problem.prior, DirectPrior):
            size = direct.supporting_size(*(result.samples[f"mass_{i}_source"][:_JUDGED_SAMPLES] for i in (1, 2)))
            if size < min(_FEW_EOSS, direct.eos_set.effective_size / 4):
                notes.append(
                    f"Only about {max(size, 1):.0f} of the set's EOSs allow these masses. ln B holds for this set, and "
                    "another draw of the set may move it by much more than its error."
                )
    return notes
