"""Settings that the config shares with the Python functions. Light to import."""

import math
from dataclasses import dataclass, field

from npexp.errors import require

SAMPLING_LAWS = {
    "masses": ("detector_frame_components", "source_frame_components", "chirp_mass_and_ratio"),
    "tides": ("components", "lambda_tilde"),
}


@dataclass
class FastSettings:
    target_error: float = 0.03
    """The largest sampling error of ln B that counts as converged."""
    effective_samples: int = 3000
    """The smallest effective sample size that counts as converged."""
    max_calls: int | None = None
    """Waveforms allowed for one hypothesis. By default 100 for each effective sample needed, and at least 300,000."""

    @property
    def budget(self) -> float:
        """The floor pays for adapting, which costs as much when less is asked for."""
        return self.max_calls or 100 * max(self.effective_samples, self.target_error**-2, 3000)

    def relaxed(self) -> "FastSettings | None":
        """For a hypothesis that the data rule out. None if more than the defaults was asked for."""
        error, samples = self.target_error, self.effective_samples
        if self.max_calls or error < FastSettings.target_error or samples > FastSettings.effective_samples:
            return None
        return FastSettings(max(error, ROUGH.target_error), min(samples, ROUGH.effective_samples), ROUGH.max_calls)

    def check(self) -> None:
        require(1e-3 <= self.target_error < math.inf, "sampler.target_error must be at least 0.001.")
        require(0 < self.effective_samples <= 10**6, "sampler.effective_samples must lie between 1 and 1,000,000.")
        require(self.max_calls is None or self.max_calls > 0, "sampler.max_calls must be positive.")


ROUGH = FastSettings(target_error=0.1, effective_samples=500, max_calls=60_000)
"""For a run whose numbers are not reported."""


@dataclass
class CampaignSettings:
    network: str = "O4"
    noise_curves: dict[str, str] = field(default_factory=dict)
    """By detector, in place of a named network."""
    duty_cycle: float = 0.8
    """The chance that a detector observes, given that two do."""
    snr_threshold: float = 8.0
    luminosity_distance: list[float] = field(default_factory=list)
    """By default, to beyond where the heaviest binary can be detected."""
    chirp_mass_jitter: float = 0.01
    """How far the rough chirp mass may be off, and the half-width of the window around it, in ln M."""

    def check(self) -> None:
        require(0.1 <= self.duty_cycle <= 1, "campaign.duty_cycle must lie between 0.1 and 1.")
        require(0 <= self.snr_threshold < math.inf, "campaign.snr_threshold must not be negative.")
        require(1e-4 <= self.chirp_mass_jitter <= 0.2, "campaign.chirp_mass_jitter must lie between 0.0001 and 0.2.")
        limits = self.luminosity_distance
        require(
            not limits or (len(limits) == 2 and 0 < limits[0] < limits[1] < math.inf),
            "campaign.luminosity_distance must be [low, high] with 0 < low < high.",
        )


@dataclass
class WeighingSettings:
    """Of EOSs by events. None takes what suits the events."""

    mass_prior: str | None = None
    bandwidth: float | None = None
    bandwidth_study: bool = False
    smallest_effective_size: float = 50.0
    selection: bool | None = None
    snr_threshold: float = 8.0
    infer_population: bool | None = None
    sources: list[str] = field(default_factory=list)
    """What a listed event may be if it does not say, where the population is inferred."""
    largest_chirp_mass: float | None = None
    injections: str | None = None
    false_alarm_rate: float = 1.0
    event_samples: int | None = None


@dataclass
class PopulationPriors:
    """Flat between two limits. None keeps the population's own value."""

    means: list[float] | None = field(default_factory=lambda: [1.0, 2.5])
    widths: list[float] | None = field(default_factory=lambda: [0.02, 1.0])
    fractions: list[float] | None = field(default_factory=lambda: [0.0, 1.0])
    low_cut: list[float] | None = field(default_factory=lambda: [1.0, 1.4])
    low_slope: list[float] | None = field(default_factory=lambda: [-8.0, 2.0])
    high_slope: list[float] | None = field(default_factory=lambda: [-3.0, 2.0])
    gap_start: list[float] | None = field(default_factory=lambda: [1.4, 3.0])
    gap_end: list[float] | None = field(default_factory=lambda: [3.4, 9.0])
    gap_depth: list[float] | None = field(default_factory=lambda: [0.0, 1.0])
    pairing_exponent: list[float] | None = field(default_factory=lambda: [-4.0, 12.0])
    heaviest_star: list[float] = field(default_factory=lambda: [1.5, 4.0])
    """Each EOS ends it at its M_TOV."""

    def check(self) -> None:
        for key, limits in vars(self).items():
            require(
                limits is None or (len(limits) == 2 and -math.inf < limits[0] <= limits[1] < math.inf),
                f"population_priors.{key} must be [low, high], not {limits}.",
            )
        require(
            not self.fractions or 0 <= self.fractions[0] <= self.fractions[1] <= 1,
            "population_priors.fractions must lie between 0 and 1.",
        )


@dataclass
class SamplingPrior:
    """The prior that posterior samples were drawn under. None takes what the file records, or else the first choice."""

    masses: str | None = None
    tides: str | None = None
    maximum_lambda: list[float] | None = None
    """For each body. If the file records none either, 5000."""
    maximum_spin: list[float] | None = None
    """For each body, of spins that were flat in size and isotropic. If the file does not tell either, 0.99."""

    def check(self) -> None:
        for key, choices in SAMPLING_LAWS.items():
            require(
                getattr(self, key) in (None, *choices),
                f"event.sampling_prior.{key} must be one of {', '.join(choices)}.",
            )
        require(
            self.maximum_lambda is None or len(self.maximum_lambda) == 2,
            "event.sampling_prior.maximum_lambda needs one limit for each body.",
        )
        require(
            self.maximum_spin is None or (len(self.maximum_spin) == 2 and all(0 < a <= 1 for a in self.maximum_spin)),
            "event.sampling_prior.maximum_spin needs one limit for each body, above 0 and at most 1.",
        )


@dataclass
class CounterpartSettings:
    """What was seen of a merger in light. Masses are of all ejecta, in M☉."""

    ejecta_mass: float | None = None
    ejecta_mass_error: float | None = None
    minimum_ejecta_mass: float | None = None
    maximum_ejecta_mass: float | None = None
    ejecta_samples: str | None = None
    unbound_share: list[float] = field(default_factory=lambda: [0.0, 1.0])
    """Of the disc: the range of a flat prior."""
    prompt_collapse: bool | None = None
    distance_inclination: str | None = None

    def check(self) -> None:
        value, error = self.ejecta_mass, self.ejecta_mass_error
        low, high, shares = self.minimum_ejecta_mass, self.maximum_ejecta_mass, self.unbound_share
        for key in ("ejecta_mass", "ejecta_mass_error", "minimum_ejecta_mass", "maximum_ejecta_mass"):
            mass = getattr(self, key)
            require(mass is None or 0 < mass < 1, f"event.counterpart.{key} must lie between 0 and 1 solar mass.")
        require(bool(value) == bool(error), "event.counterpart needs both of ejecta_mass and ejecta_mass_error.")
        require((error or 0) >= (value or 0) / 100, "event.counterpart.ejecta_mass_error must be 1% or more.")
        require(
            sum(map(bool, (value, low or high, self.ejecta_samples))) <= 1,
            "event.counterpart takes the ejecta as one of a value, limits or samples.",
        )
        require((low or 0) < (high or 1), "event.counterpart.minimum_ejecta_mass must be below its maximum.")
        require(
            len(shares) == 2 and 0 <= shares[0] <= shares[1] <= 1,
            "event.counterpart.unbound_share must be [low, high] between 0 and 1.",
        )
