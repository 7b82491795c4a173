"""From a source, a population and matter to the priors of a problem."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any

from npexp import storage
from npexp.eos.constraints import same_data
from npexp.eos.eos_set import EOSSet
from npexp.eos.fits import EJECTA_FITS
from npexp.errors import InputError, require
from npexp.gw.event import Event
from npexp.inference.population_samples import PopulationSamples
from npexp.inference.problem import Problem
from npexp.priors.common import CommonPriors
from npexp.priors.direct import DirectPrior
from npexp.priors.flow import FlowPrior
from npexp.priors.inferred_population import InferredPopulation
from npexp.priors.mass_function import SPINS
from npexp.priors.masses import has_share
from npexp.priors.populations import UNIFORM, Population
from npexp.priors.prior import InformedPrior
from npexp.priors.sources import Source
from npexp.priors.uninformed import UniformTidesPrior, UninformedPrior

_FOR_STARS = {"neutron_star_spin": True, "black_hole_spin": False}


def require_unseen(names: Sequence[str], prior: str, used: Sequence[str]) -> None:
    for name in names:
        require(
            not any(same_data(name, own) for own in used),
            f"The {prior} is already conditioned on {name}, so it cannot be this event's prior.",
        )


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
    population_data: tuple[str, ...] = ()
    """The events that its population was inferred from."""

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

    def require_unseen(self, data_name: str) -> None:
        require_unseen([data_name], "EOS set", self.direct.eos_set.conditioned_on if self.direct else ())
        require_unseen([data_name], "population", self.population_data)

    def with_flow(self, train: Callable[[DirectPrior], FlowPrior] | None) -> "Hypothesis":
        """If one is asked for and can fit."""
        return replace(self, flow=train(self.direct)) if train and self.direct and self.direct.flow_can_fit else self


@dataclass(frozen=True)
class Binaries:
    """A population as it is stated, before any EOS has a say."""

    name: str
    population: Population | None
    """None for the uninformed prior."""
    samples: PopulationSamples | InferredPopulation | None = None
    bandwidth: float | None = None
    spins: Mapping[str, Any] = field(default_factory=dict)
    """Laws of `neutron_star_spin` and `black_hole_spin`."""
    minimum_mass_ratio: float = 0.125
    maximum_lambda: float = 5000.0

    @property
    def has_mass_function(self) -> bool:
        return bool(self.population and self.population.mass_function)

    @property
    def inferred(self) -> InferredPopulation | None:
        return self.samples if isinstance(self.samples, InferredPopulation) else None

    @property
    def own_spins(self) -> dict[str, Any]:
        """Those that go with its masses."""
        return self.inferred.spins if self.inferred else SPINS if self.has_mass_function else {}

    @property
    def conditioned_on(self) -> tuple[str, ...]:
        return self.inferred.conditioned_on if self.inferred else ()

    def flattened(self) -> "Binaries":
        """For a flat mass prior, which has no place for the default population."""
        return Binaries("uniform", UNIFORM) if self.has_mass_function else self

    def up_to(self, heaviest_star: float, source: Source) -> Population:
        assert self.population
        if not self.samples:
            return self.population
        return self.samples.population(source, heaviest_star, self.population, self.bandwidth)


@dataclass(frozen=True)
class Matter:
    name: str
    eos_set: Callable[[], EOSSet] | None
    """It may take long, so it is asked for last, and only if it is needed. None stands for uniform tides."""
    maximum_mass: float = 2.5
    """Of a star, under uniform tides."""

    def required(self) -> EOSSet:
        if not self.eos_set:
            raise InputError("eos_set=uninformed has no EOSs, so it serves task=infer only.")
        return self.eos_set()


@dataclass(frozen=True)
class Recipe:
    """What a hypothesis is made of."""

    source: Source
    binaries: Binaries
    matter: Matter
    shared_priors: dict[str, Any] = field(default_factory=dict)
    """Overrides of the common priors, which other hypotheses have too."""
    ejecta_fit: str = EJECTA_FITS[0]

    def __post_init__(self) -> None:
        if isinstance(self.binaries.samples, PopulationSamples) and self.binaries.population:
            self.binaries.samples.check(self.source, self.binaries.population.minimum_mass)

    @property
    def names(self) -> dict[str, Any]:
        """The uninformed prior gains from a window chosen after seeing the data, and uniform tides are a control, so
        neither is `ranked`."""
        informed = self.binaries.population is not None
        named = {"source": self.source.name, "population": self.binaries.name}
        return named | {
            "eos_set": self.matter.name if informed else None,
            "ranked": informed and bool(self.matter.eos_set),
        }

    @property
    def impossibility(self) -> str | None:
        """Why the population has no such source, if it has none."""
        inferred, population = self.binaries.inferred, self.binaries.population or UNIFORM
        possible = self.source.name in inferred.tables if inferred else has_share(self.source, population)
        return (
            None if possible else f"Under population={self.binaries.name} no black hole is lighter than a neutron star."
        )

    @cached_property
    def direct(self) -> DirectPrior:
        eos_set = self.matter.required()
        heaviest = float(eos_set.m_tov[eos_set.weight > 0].max())
        return DirectPrior(self.source, self.binaries.up_to(heaviest, self.source), eos_set)

    @cached_property
    def hypothesis(self) -> Hypothesis:
        """Without a flow."""
        binaries, overrides = self.binaries, self.overrides
        limits = (binaries.minimum_mass_ratio, binaries.maximum_lambda)
        informed = self._informed() if binaries.population else None
        return Hypothesis(
            self.names, self.source, informed, limits, overrides, self.ejecta_fit, None, binaries.conditioned_on
        )

    @property
    def overrides(self) -> dict[str, Any]:
        """What is stated wins over a population's own spins."""
        for name in self.binaries.spins:
            sizes = [f"a_{body}" for body in (1, 2) if (body in self.source.stars) == _FOR_STARS[name]]
            require(
                not {name, *sizes} & set(self.shared_priors),
                f"Set population.{name} or common_priors on that spin, not both.",
            )
        return self.binaries.own_spins | self.shared_priors | dict(self.binaries.spins)

    def _informed(self) -> InformedPrior:
        source, binaries, heaviest = self.source, self.binaries, self.matter.maximum_mass
        if not source.stars and not binaries.has_mass_function:  # no EOS has a say, nor any law of stars' masses
            population = binaries.up_to(source.black_hole_range[1], source)
            pairing = Population(pairing_exponent=population.pairing_exponent)
            return UniformTidesPrior(source, population if population.is_joint else pairing)
        if self.matter.eos_set:
            return self.direct
        return UniformTidesPrior(source, binaries.up_to(heaviest, source), heaviest, binaries.maximum_lambda)
