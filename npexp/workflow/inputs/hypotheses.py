"""From the groups that make a hypothesis to its recipe and its flow."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, fields, replace
from functools import partial
from typing import Any

from npexp import storage
from npexp.eos.eos_set import EOSSet
from npexp.eos.interest import MoreEOSs
from npexp.errors import require
from npexp.inference.analysis.hypothesis import Binaries, Matter, Recipe
from npexp.inference.population_samples import PopulationSamples
from npexp.priors.direct import DirectPrior
from npexp.priors.flow import FlowPrior, load_flow
from npexp.priors.flow_settings import FlowSettings
from npexp.priors.inferred_population import InferredPopulation
from npexp.priors.mass_function import PAIRING_EXPONENT
from npexp.priors.populations import UNIFORM, Population
from npexp.priors.sources import Source
from npexp.workflow.inputs.eos_schema import SETS, DrawnSet, EOSSetConfig
from npexp.workflow.inputs.eos_sets import get_matter, more_eoss, without_events
from npexp.workflow.inputs.schema import Config, PopulationConfig, SourceConfig
from npexp.workflow.inputs.workspace import Workspace

log = logging.getLogger(__name__)
logging.getLogger("bilby").setLevel(logging.ERROR)  # here, since importing bilby sets it, in workers too

EpochLog = Callable[[dict[int, dict[str, float]]], None]


@dataclass(frozen=True)
class Choices:
    """From Python, an object may stand for a group."""

    source: SourceConfig | Source
    population: PopulationConfig | Population | InferredPopulation
    eos_set: EOSSetConfig | EOSSet
    shared_priors: dict[str, Any]
    ejecta_fit: str
    notes: Sequence[str] = ()

    @classmethod
    def of(cls, config: Config) -> "Choices":
        shared = {name: law for name, law in asdict(config.common_priors).items() if law is not None}
        return cls(config.source, config.population, config.eos_set, shared, config.ejecta_fit)

    def without_events(self, names: Sequence[str], chirp_masses: Sequence[float] = ()) -> "Choices":
        if isinstance(self.eos_set, EOSSet):
            return self
        eos_set, notes = without_events(self.eos_set, names, chirp_masses)
        return replace(self, eos_set=eos_set, notes=notes)

    def recipe(self, workspace: Workspace) -> Recipe:
        eos_set = self.eos_set
        matter = Matter("custom", lambda: eos_set) if isinstance(eos_set, EOSSet) else get_matter(eos_set, workspace)
        binaries = get_binaries(self.population, workspace)
        return Recipe(get_source(self.source), binaries, matter, self.shared_priors, self.ejecta_fit)

    def more_eoss(self, workspace: Workspace) -> MoreEOSs | None:
        config = self.eos_set
        if isinstance(config, EOSSet) or not (config.draw_more and issubclass(SETS.get(config.kind, object), DrawnSet)):
            return None
        return partial(more_eoss, config, workspace)


def get_source(config: SourceConfig | Source) -> Source:
    return Source(**asdict(config))


def get_binaries(config: PopulationConfig | Population | InferredPopulation, workspace: Workspace) -> Binaries:
    if isinstance(config, Population):
        return Binaries("custom", config)
    if isinstance(config, InferredPopulation):
        return Binaries("inferred", UNIFORM, config)
    spins = {key: law for key in ("neutron_star_spin", "black_hole_spin") if (law := getattr(config, key)) is not None}
    stated = Binaries(
        config.name, None, None, config.bandwidth, spins, config.minimum_mass_ratio, config.maximum_lambda
    )
    if not config.informed:
        return stated
    mixture = (tuple(config.means), tuple(config.widths), tuple(config.fractions))
    pairing = (
        PAIRING_EXPONENT * bool(config.mass_function) if config.pairing_exponent is None else config.pairing_exponent
    )
    population = Population(*mixture, config.minimum_mass, pairing, mass_function=config.mass_function)
    if config.path is None:
        return replace(stated, population=population)
    require(config.path, "population.path must name a file of mass samples.")
    path = workspace.input(config.path, "population file")
    inferred = InferredPopulation.is_file(path)
    samples = InferredPopulation.load(path) if inferred else PopulationSamples.read(path, config.mass_frame)
    return replace(stated, population=population, samples=samples)


def flow_settings(config: FlowSettings) -> FlowSettings:
    """Without the option's name."""
    settings = FlowSettings(**{item.name: getattr(config, item.name) for item in fields(FlowSettings)})
    settings.check()
    return settings


def flow_trainer(
    config: Config, workspace: Workspace, log_epochs: EpochLog
) -> Callable[[DirectPrior], FlowPrior] | None:
    """None if the direct prior is asked for."""
    require(config.prior.name in ("flow", "direct"), f"Unknown prior {config.prior.name}; choose flow or direct.")
    train = partial(get_flow, flow_settings(config.flow_arch), config.seed, workspace, log_epochs)
    return train if config.prior.name == "flow" else None


def get_flow(
    settings: FlowSettings, seed: int, workspace: Workspace, log_epochs: EpochLog, direct: DirectPrior
) -> FlowPrior:
    """Trained once. torch and Lightning are imported only then."""
    key, logged = storage.digest(direct.tidal_digest, asdict(settings), seed), set()

    def log_epoch(epoch: int, losses: dict[str, float]) -> None:
        logged.add(epoch)
        log_epochs({epoch: losses})

    def train() -> FlowPrior:
        from npexp.priors.training import train_flow

        log.info("Training a flow for %s.", direct.source.name)
        return train_flow(direct, settings, seed, workspace.cache.checkpoints("flow", key), log_epoch)

    flow = workspace.cache.get("flow", key, train, load_flow)
    log_epochs({epoch: losses for epoch, losses in enumerate(flow.report["curves"]) if epoch not in logged})
    return flow
