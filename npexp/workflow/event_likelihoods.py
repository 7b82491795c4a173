"""From an event's config to what it says about each EOS of a set: from its posterior samples, or else its strain."""

from dataclasses import asdict, dataclass

import numpy as np

from npexp.arrays import Array
from npexp.cosmology import comoving_volume
from npexp.eos.eos_set import EOSSet
from npexp.errors import require
from npexp.gw.event import Event
from npexp.gw.noise import NETWORKS, design_psd
from npexp.gw.segment import Segment
from npexp.inference.constrain import EventLikelihood
from npexp.inference.density import KernelDensity
from npexp.inference.eos_likelihood import check_source, eos_likelihoods
from npexp.inference.event_samples import EventSamples
from npexp.inference.fast import check_waveform
from npexp.inference.mass_integral import MassIntegral
from npexp.inference.selection import detected_volumes
from npexp.priors.binary import chirp_mass_of
from npexp.priors.populations import UNIFORM
from npexp.workflow.events import data_name, get_event, get_exploration, with_settled_windows
from npexp.workflow.hypotheses import Hypothesis, get_direct_prior, get_hypothesis, get_source
from npexp.workflow.job import Job

_TYPICAL_BAND = Segment(0.0, 4.0, 20.0, 1600.0)
_TYPICAL_VOLUME = 1e9


@dataclass(frozen=True)
class Observation:
    """One event, read and checked. It has either `samples` or strain."""

    job: Job
    names: tuple[str, ...]
    """The first is the one that a set remembers."""
    samples: EventSamples | None

    @classmethod
    def read(cls, job: Job) -> "Observation":
        config = job.config.event
        if not config.posterior:
            require(job.config.sampler.name == "fast", "Weighing EOSs by the strain needs sampler=fast.")
            require(job.config.population.informed, "Weighing EOSs by the strain needs an informed population.")
            check_source(get_source(job))
            job.config.sampler.check()
            check_waveform(get_event(job))
            return cls(job, (data_name(config),), None)
        path = job.input(config.posterior, "posterior file")
        samples = EventSamples.read(path, config.sampling_prior, config.mass_frame, config.posterior_label)
        # The default event, which is simulated, only carries the file's name.
        configured = data_name(config) if config.trigger_time and not config.injection else None
        names = (configured or samples.data_name, f"samples with sha256 {job.hash_of(path)[:12]}")
        return cls(job, tuple(name for name in names if name), samples)

    @property
    def label(self) -> str:
        config = self.job.config.event
        return config.posterior.rpartition("/")[2] if config.posterior and config.injection else config.name

    @property
    def unnamed_chirp_mass(self) -> float | None:
        """In the source frame, of samples that are known only by their file."""
        return (
            float(np.median(chirp_mass_of(*self.samples.masses.T))) if self.samples and len(self.names) == 1 else None
        )

    def density(self) -> KernelDensity:
        assert self.samples
        return KernelDensity.of(self.samples, self.job.config.task.bandwidth)

    def likelihood(self, eos_set: EOSSet, population: bool) -> EventLikelihood:
        """Under the config's population, or else a flat mass prior that no EOS changes."""
        job = self.job
        if self.samples:
            integral = MassIntegral(self.density(), eos_set, get_direct_prior(job) if population else None)
            with np.errstate(divide="ignore"):
                return EventLikelihood(np.log(integral.likelihood(job.config.source.name)), {"status": "ok"})
        hypothesis = get_hypothesis(job)
        direct = hypothesis.direct
        assert direct
        require(population or direct.masses.population == UNIFORM, "task.mass_prior=flat needs population=uniform.")
        found = self._from_strain(hypothesis)
        if population:
            return found
        return found.times(np.where(eos_set.weight > 0, direct.held, 1.0))

    def detection(self) -> Array:
        """Each EOS's probability of detection, in the volume that the event's evidence is averaged over.

        Samples tell neither their noise nor that volume, so O4's noise and 1 Gpc³ stand in.
        """
        job = self.job
        if self.samples:
            volume, noise = (
                _TYPICAL_VOLUME,
                (
                    _TYPICAL_BAND.frequencies,
                    np.array([design_psd(name, _TYPICAL_BAND) for name in NETWORKS["O4"].values()]),
                ),
            )
        else:
            event = with_settled_windows(job, get_event(job))
            volume, noise = comoving_volume(event.luminosity_distance), (event.segment.frequencies, event.psd)
        return detected_volumes(get_direct_prior(job), *noise, job.config.task.snr_threshold) / volume

    def _from_strain(self, hypothesis: Hypothesis) -> EventLikelihood:
        job, config = self.job, self.job.config
        event: Event = with_settled_windows(job, get_event(job))
        problem = hypothesis.on(event)

        def weigh() -> EventLikelihood:
            explored = (
                get_exploration(job, event, hypothesis.source, problem.common, config.seed) if problem.box else None
            )
            return eos_likelihoods(problem, config.sampler, config.seed, explored, job.sampler_cores)

        key = [
            event.digest,
            problem.common.specification,
            hypothesis.key,
            asdict(config.sampler),
            config.seed,
        ]
        return job.cache.get("eos_likelihood", key, weigh, EventLikelihood.load)
