"""From a hypothesis's config to its priors."""

import logging
from collections.abc import Callable
from dataclasses import asdict, dataclass, fields, replace
from typing import Any

from npexp import storage
from npexp.errors import require
from npexp.gw.event import Event
from npexp.inference.population_samples import PopulationSamples
from npexp.inference.problem import Problem
from npexp.priors.common import CommonPriors
from npexp.priors.direct import DirectPrior
from npexp.priors.flow import FlowPrior, load_flow
from npexp.priors.flow_settings import FlowSettings
from npexp.priors.mass_function import PAIRING_EXPONENT, SPINS
from npexp.priors.masses import has_share
from npexp.priors.populations import Population
from npexp.priors.prior import InformedPrior
from npexp.priors.sources import Source
from npexp.priors.uninformed import UniformTidesPrior, UninformedPrior
from npexp.workflow.eos_sets import get_eos_set
from npexp.workflow.job import Job

log = logging.getLogger(__name__)
logging.getLogger("bilby").setLevel(logging.ERROR)  # here, since importing bilby sets it, in workers too

_SPINS = {"neutron_star_spin": True, "black_hole_spin": False}


@dataclass(frozen=True)
class Hypothesis:
    """All that it takes to pose a problem on any event."""

    names: dict[str, Any]
    source: Source
    informed: InformedPrior | None
    """Without a flow. None stands for the uninformed prior, which is normalised in an event's window."""
    uninformed_limits: tuple[float, float]
    overrides: dict[str, Any]
    """Of the common priors."""
    ejecta_fit: str
    flow: FlowPrior | None = None

    @property
    def direct(self) -> DirectPrior | None:
        return self.informed if isinstance(self.informed, DirectPrior) else None

    @property
    def key(self) -> list[Any]:
        """Equal for hypotheses that are the same under other names."""
        prior = self.informed.digest if self.informed else [asdict(self.source), self.uninformed_limits]
        flow = self.flow and storage.digest(asdict(self.flow.settings), *self.flow.state.values())
        return [prior, self.overrides, flow, self.ejecta_fit]

    def on(self, event: Event) -> Problem:
        common = CommonPriors.build(self.source, event.trigger_time, event.luminosity_distance, self.overrides)
        if self.flow:
            return Problem(event, self.flow, common, self.direct, self.ejecta_fit)
        prior = self.informed or UninformedPrior(self.source, event.chirp_mass, *self.uninformed_limits)
        return Problem(event, prior, common, ejecta_fit=self.ejecta_fit)


def get_hypothesis(job: Job) -> Hypothesis:
    """Without its flow: see `with_flow`."""
    config, source, population = job.config, get_source(job), job.config.population
    require(config.prior.name in ("flow", "direct"), f"Unknown prior {config.prior.name}; choose flow or direct.")
    config.flow_arch.check()
    overrides = shared_priors(job)
    for name, for_stars in _SPINS.items():
        if (law := getattr(population, name)) is not None:
            sizes = [f"a_{body}" for body in (1, 2) if (body in source.stars) == for_stars]
            require(
                not {name, *sizes} & set(overrides), f"Set population.{name} or common_priors on that spin, not both."
            )
            overrides[name] = law
    overrides = (SPINS if population.mass_function else {}) | overrides
    eos_set = config.eos_set.name if population.informed else None
    names = {"source": source.name, "population": population.name, "eos_set": eos_set, "ranked": config.is_ranked}
    limits = (population.minimum_mass_ratio, population.maximum_lambda)
    informed = _informed_prior(job, source) if population.informed else None
    return Hypothesis(names, source, informed, limits, overrides, config.ejecta_fit)


def can_occur(job: Job) -> bool:
    population = job.config.population
    return has_share(get_source(job), Population(mass_function=population.mass_function))


def shared_priors(job: Job) -> dict[str, Any]:
    return {name: law for name, law in asdict(job.config.common_priors).items() if law is not None}


def get_source(job: Job) -> Source:
    return Source(**asdict(job.config.source))


def _population(job: Job, source: Source, heaviest_star: Callable[[], float]) -> Population:
    """The heaviest star may take an EOS set to know, so all else is checked first."""
    config = job.config.population
    mixture = (tuple(config.means), tuple(config.widths), tuple(config.fractions))
    pairing = (
        PAIRING_EXPONENT * bool(config.mass_function) if config.pairing_exponent is None else config.pairing_exponent
    )
    population = Population(*mixture, config.minimum_mass, pairing, mass_function=config.mass_function)
    if config.path is None:
        return population
    require(config.path, "population.path must name a file of mass samples.")
    samples = PopulationSamples.read(job.input(config.path, "population file"), config.mass_frame)
    samples.check(source, config.minimum_mass)
    return samples.population(source, heaviest_star(), population, config.bandwidth)


def get_direct_prior(job: Job) -> DirectPrior:
    def heaviest_star() -> float:
        eos_set = get_eos_set(job)
        return float(eos_set.m_tov[eos_set.weight > 0].max())

    source = get_source(job)
    return job.once(
        ("source", "population", "eos_set"),
        lambda: DirectPrior(source, _population(job, source, heaviest_star), get_eos_set(job)),
    )


def _informed_prior(job: Job, source: Source) -> InformedPrior:
    config = job.config
    if not source.stars and not config.population.mass_function:  # no EOS has a say, nor any law of stars' masses
        population = _population(job, source, lambda: source.black_hole_range[1])
        pairing = Population(pairing_exponent=population.pairing_exponent)
        return UniformTidesPrior(source, population if population.is_joint else pairing)
    if config.eos_set.kind != "uninformed":
        return get_direct_prior(job)
    heaviest = config.eos_set.maximum_mass
    return UniformTidesPrior(
        source, _population(job, source, lambda: heaviest), heaviest, config.population.maximum_lambda
    )


def with_flow(job: Job, hypothesis: Hypothesis) -> Hypothesis:
    """If one is asked for and can fit."""
    direct = hypothesis.direct
    wanted = job.config.prior.name == "flow" and direct and direct.flow_can_fit
    return replace(hypothesis, flow=get_flow(job, direct)) if direct and wanted else hypothesis


def flow_settings(job: Job) -> FlowSettings:
    return FlowSettings(**{item.name: getattr(job.config.flow_arch, item.name) for item in fields(FlowSettings)})


def get_flow(job: Job, direct: DirectPrior) -> FlowPrior:
    """Trained once. torch and Lightning are imported only then."""
    settings = flow_settings(job)
    key = storage.digest(direct.tidal_digest, asdict(settings), job.config.seed)
    logged = set()

    def log_epoch(epoch: int, losses: dict[str, float]) -> None:
        logged.add(epoch)
        job.tracker.log_metrics({epoch: losses})

    def train() -> FlowPrior:
        from npexp.priors.training import train_flow

        log.info("Training a flow for %s, %s.", direct.source.name, job.config.population.name)
        return train_flow(direct, settings, job.config.seed, job.cache.checkpoints("flow", key), log_epoch)

    flow = job.cache.get("flow", key, train, load_flow)
    job.tracker.log_metrics(
        {epoch: losses for epoch, losses in enumerate(flow.report["curves"]) if epoch not in logged}
    )
    return flow


def flow_summary(flow: FlowPrior) -> dict[str, object]:
    divergences = flow.report["divergences"]
    return {
        "epochs": flow.report["epochs"],
        "max_js_divergence_bits": max(divergences.values()),
        "js_divergence_bits": divergences,
    }
