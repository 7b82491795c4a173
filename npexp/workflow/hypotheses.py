"""From a hypothesis's config to its priors."""

import logging
from dataclasses import asdict, fields
from typing import TYPE_CHECKING

from npexp.priors.direct import DirectPrior
from npexp.priors.flow_settings import FlowSettings
from npexp.priors.populations import Population
from npexp.priors.prior import InformedPrior
from npexp.priors.sources import Source
from npexp.priors.uninformed import UniformTidesPrior
from npexp.workflow.eos_sets import get_eos_set
from npexp.workflow.job import Job

if TYPE_CHECKING:
    from npexp.priors.flow import FlowPrior

log = logging.getLogger(__name__)


def get_source(job: Job) -> Source:
    return Source(**asdict(job.config.source))


def _population(job: Job) -> Population:
    config = job.config.population
    return Population(tuple(config.means), tuple(config.widths), tuple(config.fractions), config.minimum_mass)


def get_direct_prior(job: Job) -> DirectPrior:
    source, population = get_source(job), _population(job)
    return DirectPrior(source, population, get_eos_set(job))


def get_informed_prior(job: Job) -> InformedPrior:
    """Without a flow."""
    config = job.config
    if config.eos_set.kind != "uninformed":
        return get_direct_prior(job)
    return UniformTidesPrior(
        get_source(job), _population(job), config.eos_set.maximum_mass, config.population.maximum_lambda
    )


def flow_settings(job: Job) -> FlowSettings:
    return FlowSettings(**{item.name: getattr(job.config.flow_arch, item.name) for item in fields(FlowSettings)})


def get_flow(job: Job, direct: DirectPrior) -> "FlowPrior":
    """Trained once; a copy goes into the run folder. torch is imported only here, and Lightning only to train."""
    from npexp.priors.flow import load_flow

    settings = flow_settings(job)
    logged = set()

    def log_epoch(epoch: int, losses: dict[str, float]) -> None:
        if epoch not in logged:
            logged.add(epoch)
            job.tracker.log_metrics(epoch, losses)

    def train() -> "FlowPrior":
        from npexp.priors.training import train_flow

        log.info("Training a flow for %s, %s.", direct.source.name, job.config.population.name)
        return train_flow(direct, settings, job.config.seed, job.cache.checkpoints("flow", key), log_epoch)

    key = [
        asdict(direct.source),
        asdict(direct.masses.population),
        direct.eos_set.digest,
        asdict(settings),
        job.config.seed,
    ]
    flow = job.cache.get("flow", key, train, load_flow)
    for epoch, losses in enumerate(flow.report["curves"]):
        log_epoch(epoch, losses)
    flow.save(job.folder / "flow.npz")
    return flow


def flow_summary(flow: "FlowPrior") -> dict[str, object]:
    divergences = flow.report["divergences"]
    return {
        "epochs": flow.report["epochs"],
        "max_js_divergence_bits": max(divergences.values()),
        "js_divergence_bits": divergences,
    }
