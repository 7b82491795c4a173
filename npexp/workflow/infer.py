"""`task=infer`: one hypothesis on one event."""

from dataclasses import asdict, replace
from importlib import metadata

from npexp import storage
from npexp.eos.constraints import same_data
from npexp.eos.eos_set import EOSSet
from npexp.errors import InputError, require
from npexp.gw.event import Event
from npexp.inference.fast import check_waveform, run_fast_or_direct
from npexp.inference.nested import BilbySettings, run_bilby
from npexp.inference.notes import notes
from npexp.inference.problem import Problem
from npexp.inference.refinement import needs_more_eoss, refined_set
from npexp.inference.result import Result
from npexp.inference.result_file import write_bilby_result
from npexp.priors.direct import DirectPrior
from npexp.report.figures import POSTERIOR_PARAMETERS, corner_plot
from npexp.report.hypothesis_draws import save_draws
from npexp.workflow.eos_sets import get_redrawing, recipe, without_own_event
from npexp.workflow.events import (
    copy_event_figure,
    data_name,
    get_event,
    get_exploration,
    get_survey,
    with_settled_windows,
)
from npexp.workflow.hypotheses import Hypothesis, can_occur, flow_summary, get_hypothesis, shared_priors, with_flow
from npexp.workflow.job import Job
from npexp.workflow.summaries import Summary


def run(job: Job) -> Summary:
    config = job.config
    require(not config.events, "events is for task=constrain. To infer several, sweep: npexp -m event=first,second")
    bilby_settings, event = _checked_sampler(job), get_event(job)
    if not bilby_settings:
        check_waveform(event)
    job, own_notes = without_own_event(job)
    # All is read and checked before the windows are settled, which is the first long work.
    hypothesis = _checked_hypothesis(job, event) if can_occur(job) else None
    event = with_settled_windows(job, event)
    extras: Summary = {"data_key": storage.digest(event.digest, event.luminosity_distance, shared_priors(job))}
    extras |= {"odds": config.odds, "analysed": _analysed(event)}
    if hypothesis is None:
        reason = f"Under population={config.population.name} no black hole is lighter than a neutron star."
        return Result("no_support", reason, population_odds=0.0).summary() | extras

    hypothesis = with_flow(job, hypothesis) if hypothesis.on(event).box else hypothesis
    result = _cached_result(job, hypothesis, event, bilby_settings)
    if hypothesis.flow:
        hypothesis.flow.save(job.folder / "flow.npz")
        extras["flow"] = flow_summary(hypothesis.flow)
    if result.diagnostics.get("flow_replaced"):
        hypothesis = replace(hypothesis, flow=None)
    can_draw_more = config.eos_set.draw_more and config.eos_set.kind == "metamodel" and not bilby_settings
    if can_draw_more and needs_more_eoss(result):
        try:
            hypothesis = _with_more_eoss(job, hypothesis, event, result)
            result = _cached_result(job, hypothesis, event, None)
        except InputError as error:
            own_notes.append(f"No more EOSs could be drawn. {error}")
    problem = hypothesis.on(event)
    if hypothesis.informed and problem.box and not hypothesis.flow:
        extras["prior"] = "direct"
    if config.is_ranked:
        extras["survey"] = get_survey(job, event, shared_priors(job)).against(problem)
    _write_files(job, problem, result)
    return result.summary() | extras | {"notes": notes(problem, result, extras.get("survey")) + own_notes}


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


def _checked_hypothesis(job: Job, event: Event) -> Hypothesis:
    hypothesis, name = get_hypothesis(job), data_name(job.config.event)
    hypothesis.on(event)
    require(
        not (hypothesis.direct and any(same_data(name, used) for used in hypothesis.direct.eos_set.conditioned_on)),
        f"The EOS set is already conditioned on {name}, so it cannot be this event's prior.",
    )
    return hypothesis


def _result_key(job: Job, hypothesis: Hypothesis, event: Event) -> list[object]:
    config = job.config
    return [
        event.digest,
        hypothesis.on(event).common.specification,
        hypothesis.key,
        asdict(config.sampler),
        config.seed,
    ]


def _cached_result(job: Job, hypothesis: Hypothesis, event: Event, bilby_settings: BilbySettings | None) -> Result:
    """So that a sweep that is started again does only what is missing."""
    config, problem, key = job.config, hypothesis.on(event), _result_key(job, hypothesis, event)
    # bilby's samplers draw differently with another number of workers, so they take more than one only if asked.
    pool = config.workers or 1
    if bilby_settings:
        key += [pool, [package.version for package in metadata.distributions(name=bilby_settings.name)]]

    def sample() -> Result:
        if bilby_settings:
            return run_bilby(problem, bilby_settings, config.seed, pool, job.cache.checkpoints("result", key))
        explored = get_exploration(job, event, hypothesis.source, problem.common, config.seed) if problem.box else None
        return run_fast_or_direct(problem, config.sampler, config.seed, explored, job.sampler_cores)

    return job.cache.get("result", key, sample, Result.load)


def _with_more_eoss(job: Job, hypothesis: Hypothesis, event: Event, result: Result) -> Hypothesis:
    """The larger set is left in the job's folder, since the samples' `eos_index` counts in it."""
    problem, direct, seed, before = hypothesis.on(event), hypothesis.direct, job.config.seed, len(job.hashes_in_order)
    assert direct
    redrawing = get_redrawing(job)

    def refine() -> EOSSet:
        explored = get_exploration(job, event, hypothesis.source, problem.common, seed)
        return refined_set(problem, result, redrawing.towards, seed, explored, job.sampler_cores)

    key = [_result_key(job, hypothesis, event), recipe(job.config.eos_set), job.hashes_in_order[before:]]
    eos_set = replace(job.cache.get("refined_set", key, refine, EOSSet.load), drawn=True)
    eos_set.save(job.folder / "eos_set.npz")
    return replace(hypothesis, informed=DirectPrior(direct.source, direct.masses.population, eos_set), flow=None)


def _write_files(job: Job, problem: Problem, result: Result) -> None:
    config = job.config
    copy_event_figure(job, problem.event)
    if result.samples:
        label = f"{config.source.name}_{config.population.name}"
        path = job.folder / "result.hdf5"
        write_bilby_result(path, result, problem, config.sampler.name, label, data_name(config.event))
    if result.status == "ok":
        corner_plot(job.folder / "corner.png", {"posterior": result.samples}, POSTERIOR_PARAMETERS)
    save_draws(job.folder / "draws.npz", result, problem.prior)


def _analysed(event: Event) -> Summary:
    """The settings as they came out, defaults included."""
    ranges = {"chirp_mass": list(event.chirp_mass), "luminosity_distance": list(event.luminosity_distance)}
    return {"detectors": list(event.detectors), "waveform": event.waveform, **asdict(event.segment), **ranges}
