"""`task=infer`: one hypothesis on one event."""

import logging
from dataclasses import asdict, replace

from npexp import storage
from npexp.errors import require
from npexp.inference.exploration import Exploration, explore
from npexp.inference.fast import run_fast
from npexp.inference.nested import BilbySettings, run_bilby
from npexp.inference.problem import Problem
from npexp.inference.result import Result
from npexp.inference.result_file import write_bilby_result
from npexp.priors.common import CommonPriors
from npexp.priors.direct import DirectPrior
from npexp.priors.uninformed import UninformedPrior
from npexp.report.figures import POSTERIOR_PARAMETERS, corner_plot
from npexp.workflow.events import get_event
from npexp.workflow.hypotheses import flow_summary, get_direct_prior, get_flow, get_source
from npexp.workflow.job import Job, Summary

log = logging.getLogger(__name__)


def run(job: Job) -> Summary:
    config = job.config
    logging.getLogger("bilby").setLevel(logging.ERROR)
    bilby_settings = _checked_sampler(job)
    problem = _problem_without_flow(job)
    shared = {name: law for name, law in asdict(config.common_priors).items() if law is not None}
    extras: Summary = {"data_key": storage.digest(problem.event.digest, problem.event.luminosity_distance, shared)}

    direct = problem.prior
    if isinstance(direct, DirectPrior) and config.prior.name == "flow" and problem.box:
        if direct.flow_can_fit:
            flow = get_flow(job, direct)
            problem, extras["flow"] = replace(problem, prior=flow, direct=direct), flow_summary(flow)
        else:
            log.info("The set's weight lies on one EOS, which no flow can fit: using the direct prior.")
            extras["prior"] = "direct"

    if bilby_settings:
        result = run_bilby(problem, bilby_settings, config.seed, config.workers)
    else:
        result = _run_fast(job, problem)
    if result.samples:
        label = f"{config.source.name}_{config.population.name}"
        write_bilby_result(job.folder / "result.hdf5", result, problem, config.sampler.name, label)
    if result.status == "ok":
        corner_plot(job.folder / "corner.png", {"posterior": result.samples}, POSTERIOR_PARAMETERS)
    return result.summary() | extras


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
    """Every input is read and checked here, before any long work."""
    config, source = job.config, get_source(job)
    require(config.prior.name in ("flow", "direct"), f"Unknown prior {config.prior.name}; choose flow or direct.")
    config.flow_arch.check()
    event = get_event(job)
    common = CommonPriors.build(source, event.trigger_time, event.luminosity_distance, asdict(config.common_priors))
    population = config.population
    uninformed = UninformedPrior(source, event.chirp_mass, population.minimum_mass_ratio, population.maximum_lambda)
    problem = Problem(event, uninformed, common)
    return replace(problem, prior=get_direct_prior(job)) if population.informed else problem


def _run_fast(job: Job, problem: Problem) -> Result:
    config, event, source = job.config, problem.event, problem.prior.source
    exploration = None
    if problem.box:
        exploration = job.cache.get(
            "exploration",
            [event.digest, source.name, problem.common.specification, config.seed],
            lambda: explore(event, source, problem.common, config.seed, config.workers),
            Exploration.load,
        )
    return run_fast(problem, config.sampler, config.seed, exploration, config.workers)
