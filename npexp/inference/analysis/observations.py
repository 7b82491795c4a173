"""What one event says about each EOS of a set: from its posterior samples, or else from its strain."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from npexp.arrays import Array
from npexp.cosmology import comoving_volume
from npexp.errors import require
from npexp.gw.noise import NETWORKS, design_psd
from npexp.gw.segment import Segment
from npexp.inference.analysis.hypothesis import Recipe
from npexp.inference.analysis.steps import Signal, Steps
from npexp.inference.constrain import EventLikelihood
from npexp.inference.constrain.mass_integral import MassIntegral
from npexp.inference.counterpart import UNSEEN, Counterpart
from npexp.inference.density import KernelDensity
from npexp.inference.event_samples import EventSamples
from npexp.inference.reweighting.published import Published
from npexp.inference.selection import detected_volumes
from npexp.priors.binary import chirp_mass_of
from npexp.priors.populations import UNIFORM
from npexp.priors.sources import Source

_TYPICAL_BAND = Segment(0.0, 4.0, 20.0, 1600.0)
TYPICAL_VOLUME = 1e9


def typical_noise() -> tuple[Array, Array]:
    """Samples tell neither their noise nor the volume that they were sought in, so O4's and 1 Gpc³ stand in."""
    return _TYPICAL_BAND.frequencies, np.array([design_psd(name, _TYPICAL_BAND) for name in NETWORKS["O4"].values()])


@dataclass(frozen=True)
class SampledEvent:
    samples: EventSamples
    file_hash: str
    data_name: str | None
    """If the user says which event they are of."""

    @property
    def names(self) -> tuple[str, ...]:
        """The first is the one that a set remembers."""
        return tuple(
            filter(None, (self.data_name or self.samples.data_name, f"samples with sha256 {self.file_hash[:12]}"))
        )

    @property
    def unnamed_chirp_mass(self) -> float | None:
        """In the source frame, of samples that are known only by their file."""
        return float(np.median(chirp_mass_of(*self.samples.masses.T))) if len(self.names) == 1 else None


@dataclass(frozen=True)
class FromSamples(SampledEvent):
    label: str
    sources: tuple[Source, ...]
    """What it may be. Only an inferred population takes more than one."""
    bandwidth: float | None = None
    counterpart: Counterpart = UNSEEN
    """Its distance and inclination are in the samples' weights already."""
    published: Published | None = None
    """The same samples with their spins, for an inferred population."""

    def density(self) -> KernelDensity:
        return KernelDensity.of(self.samples, self.bandwidth)

    def likelihood(self, recipe: Recipe, population: bool) -> EventLikelihood:
        """Under the recipe's population, or else a flat mass prior that no EOS changes."""
        direct = recipe.direct if population else None
        integral = MassIntegral(self.density(), recipe.matter.required(), direct, self.counterpart, recipe.ejecta_fit)
        with np.errstate(divide="ignore"):
            return EventLikelihood(np.log(integral.likelihood(recipe.source.name)), {"status": "ok"})

    def detection(self, recipe: Recipe, snr_threshold: float) -> Array:
        return detected_volumes(recipe.direct, *typical_noise(), snr_threshold) / TYPICAL_VOLUME


@dataclass(frozen=True)
class FromStrain:
    label: str
    sources: tuple[Source, ...]
    data_name: str
    signal: Callable[[], Signal]
    """Read when it is needed, so that memory does not grow with the events."""
    steps: Steps
    counterpart: Counterpart = UNSEEN
    unnamed_chirp_mass = None

    def __post_init__(self) -> None:
        require(self.steps.is_fast, "Weighing EOSs by the strain needs sampler=fast.")
        self.steps.check(self.signal().event)

    @property
    def names(self) -> tuple[str, ...]:
        return (self.data_name,)

    def likelihood(self, recipe: Recipe, population: bool) -> EventLikelihood:
        direct = recipe.direct
        require(population or direct.masses.population == UNIFORM, "task.mass_prior=flat needs population=uniform.")
        found = self.steps.eos_likelihoods(recipe.hypothesis, self.steps.settled(self.signal()), self.counterpart)
        return found if population else found.times(np.where(direct.eos_set.weight > 0, direct.held, 1.0))

    def detection(self, recipe: Recipe, snr_threshold: float) -> Array:
        """Each EOS's probability of detection, in the volume that the event's evidence is averaged over."""
        event = self.steps.settled(self.signal())
        volumes = detected_volumes(recipe.direct, event.segment.frequencies, event.psd, snr_threshold)
        return volumes / comoving_volume(event.luminosity_distance)


Observation = FromSamples | FromStrain
