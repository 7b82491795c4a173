"""`task=infer`: one hypothesis on one event."""

from dataclasses import asdict, replace

import numpy as np

from npexp import storage
from npexp.eos.constraints import same_data
from npexp.eos.summary import few_eoss_notes
from npexp.errors import require
from npexp.gw.event import Event
from npexp.gw.waveform import Waveform
from npexp.inference.fast import check_waveform, run_fast_or_direct
from npexp.inference.nested import BilbySettings, run_bilby
from npexp.inference.problem import Problem
from npexp.inference.result import Result
from npexp.inference.result_file import write_bilby_result
from npexp.inference.windows import pressed_edges
from npexp.priors.direct import DirectPrior
from npexp.report.figures import POSTERIOR_PARAMETERS, corner_plot
from npexp.report.hypothesis_draws import save_draws
from npexp.workflow.events import copy_event_figure, data_name, get_event, get_exploration, with_settled_windows
from npexp.workflow.hypotheses import Hypothesis, flow_summary, get_hypothesis, shared_priors, with_flow
from npexp.workflow.job import Job
from npexp.workflow.provenance import versions
from npexp.workflow.summaries import Summary

_FEW_EOSS, _JUDGED_SAMPLES = 100, 200


def run(job: Job) -> Summary:
    config = job.config
    require(not config.events, "events is for task=constrain. To infer several, sweep: npexp -m event=first,second")
    bilby_settings = _checked_sampler(job)
    event, hypothesis = _checked_inputs(job)
    event = with_settled_windows(job, event)
    hypothesis = with_flow(job, hypothesis) if hypothesis.on(event).box else hypothesis
    problem = hypothesis.on(event)
    result = _cached_result(job, hypothesis, problem, bilby_settings)

    extras: Summary = {"data_key": storage.digest(event.digest, event.luminosity_distance, shared_priors(job))}
    if hypothesis.flow:
        hypothesis.flow.save(job.folder / "flow.npz")
        extras["flow"] = flow_summary(hypothesis.flow)
    if hypothesis.informed and problem.box and (not hypothesis.flow or result.diagnostics.get("flow_replaced")):
        problem, extras["prior"] = replace(problem, prior=hypothesis.informed, direct=None), "direct"
    copy_event_figure(job, event)
    if result.samples:
        label = f"{config.source.name}_{config.population.name}"
        path = job.folder / "result.hdf5"
        write_bilby_result(path, result, problem, config.sampler.name, label, data_name(config.event))
    if result.status == "ok":
        corner_plot(job.folder / "corner.png", {"posterior": result.samples}, POSTERIOR_PARAMETERS)
    save_draws(job.folder / "draws.npz", result, problem.prior)
    return (
        result.summary()
        | extras
        | {"odds": config.odds, "analysed": _analysed(event), "notes": _notes(problem, result)}
    )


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


def _checked_inputs(job: Job) -> tuple[Event, Hypothesis]:
    """All are read and checked before the windows are settled, which is the first long work."""
    event, name = get_event(job), data_name(job.config.event)
    if job.config.sampler.name == "fast":
        check_waveform(event)
    hypothesis = get_hypothesis(job)
    hypothesis.on(event)
    require(
        not (hypothesis.direct and any(same_data(name, used) for used in hypothesis.direct.eos_set.conditioned_on)),
        f"The EOS set is already conditioned on {name}, so it cannot be this event's prior.",
    )
    return event, hypothesis


def _cached_result(job: Job, hypothesis: Hypothesis, problem: Problem, bilby_settings: BilbySettings | None) -> Result:
    """So that a sweep that is started again does only what is missing."""
    config, event = job.config, problem.event
    # bilby's samplers draw differently with another number of workers, so they take more than one only if asked.
    pool = config.workers or 1
    sampler = [asdict(config.sampler), pool if bilby_settings else None]
    key = [event.digest, problem.common.specification, hypothesis.key, sampler, config.seed, versions()]

    def sample() -> Result:
        if bilby_settings:
            return run_bilby(problem, bilby_settings, config.seed, pool, job.cache.checkpoints("result", key))
        explored = get_exploration(job, event, hypothesis.source, problem.common, config.seed) if problem.box else None
        return run_fast_or_direct(problem, config.sampler, config.seed, explored, job.sampler_cores)

    return job.cache.get("result", key, sample, Result.load)


def _analysed(event: Event) -> Summary:
    """The settings as they came out, defaults included."""
    ranges = {"chirp_mass": list(event.chirp_mass), "luminosity_distance": list(event.luminosity_distance)}
    return {"detectors": list(event.detectors), "waveform": event.waveform, **asdict(event.segment), **ranges}


def _notes(problem: Problem, result: Result) -> list[str]:
    event, waveform = problem.event, Waveform.of(problem.event)
    notes = ["The flow is a poor fit where this event lies, so the direct prior is used."] * (
        "flow_replaced" in result.diagnostics
    ) + list(event.notes)
    if not waveform.tidal:
        notes.append(f"{event.waveform} has no tides, so the data say nothing about Λ.")
    if not waveform.precessing:
        notes.append(f"{event.waveform} does not precess, so only the spins' aligned parts count.")
    if result.status == "ok":
        ranges = {
            "chirp_mass": event.chirp_mass,
            "luminosity_distance": problem.common.limits("luminosity_distance"),
        }
        for name, side in pressed_edges(result.samples, np.ones(len(result.samples["chirp_mass"])), ranges):
            edge = f"{('lower', 'upper')[side]} edge of {name}, {ranges[name][side]:.5g}"
            notes.append(f"The posterior presses on the {edge}, which is kept.")
        if isinstance(direct := problem.direct or problem.prior, DirectPrior):
            notes += few_eoss_notes(direct.eos_set)
            if "radius" not in direct.eos_set.stars:
                notes.append("The EOS set has no radii, so they come from a universal relation with Λ, good to 6.5%.")
            if direct.source.stars == [1]:
                notes.append("The fits for what is left outside the black hole were made for heavier ones than this.")
            size = direct.supporting_size(*(result.samples[f"mass_{i}_source"][:_JUDGED_SAMPLES] for i in (1, 2)))
            if size < min(_FEW_EOSS, direct.eos_set.effective_size / 4):
                notes.append(
                    f"Only about {max(size, 1):.0f} of the set's EOSs allow these masses. ln B holds for this set, and "
                    "another draw of the set may move it by much more than its error."
                )
    return notes
