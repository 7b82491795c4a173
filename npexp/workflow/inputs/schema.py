"""The typed config. A key that is not here is an error; docs/config.md explains each."""

from dataclasses import dataclass, field, replace
from typing import Any

from npexp.errors import require
from npexp.inference.settings import (
    CampaignSettings,
    CounterpartSettings,
    FastSettings,
    PopulationPriors,
    SamplingPrior,
    WeighingSettings,
)
from npexp.priors.flow_settings import FlowSettings
from npexp.priors.mass_function import MassFunction
from npexp.priors.sources import NEUTRON_STARS
from npexp.workflow.inputs.eos_schema import EOSSetConfig

GROUPS = ("task", "source", "population", "eos_set", "event", "prior", "flow_arch", "sampler")
RECORDED = "recorded"
"""The option of each group that a rerun picks."""


def _option_name(group: str) -> Any:
    """A user's file need not repeat its own name."""
    return f"${{hydra:runtime.choices.{group}}}"


@dataclass
class TaskConfig(WeighingSettings):
    name: str = _option_name("task")
    sweep: str | None = None
    filter: str | None = None


@dataclass
class SourceConfig:
    name: str = _option_name("source")
    maximum_black_hole_mass: float | None = None
    minimum_black_hole_mass: float | None = None


@dataclass
class PopulationConfig:
    name: str = _option_name("population")
    informed: bool = True
    means: list[float] = field(default_factory=list)
    widths: list[float] = field(default_factory=list)
    fractions: list[float] = field(default_factory=list)
    minimum_mass: float = 1.0
    pairing_exponent: float | None = None
    mass_function: MassFunction | None = None
    neutron_star_spin: Any = None
    black_hole_spin: Any = None
    path: str | None = None
    mass_frame: str | None = None
    bandwidth: float | None = None
    minimum_mass_ratio: float = 0.125
    maximum_lambda: float = 5000.0

    def __post_init__(self) -> None:
        """Masses that the user states take the place of a mass function, with its spins and odds."""
        if self.mass_function and (self.means or self.widths or self.fractions or self.path is not None):
            self.mass_function, self.name = None, self.name.replace("astrophysical", "custom")

    @property
    def is_flat(self) -> bool:
        return self.informed and replace(self, name="") == PopulationConfig(name="")


@dataclass
class DownloadConfig:
    path: str = ""
    url: str = ""
    sha256: str | None = None


@dataclass
class DetectorConfig:
    strain: Any = None
    channel: str | None = None
    psd: str | None = None
    asd: str | None = None
    noise_curve: str | None = None
    glitches: list[float] = field(default_factory=list)
    glitch_half_width: float = 0.1
    calibration: str | None = None
    calibration_corrects: str | None = None


@dataclass
class EventConfig:
    name: str = _option_name("event")
    trigger_time: float | None = None
    trigger_error: float = 0.0
    start_time: float | None = None
    duration: float = 128.0
    minimum_frequency: float | None = None
    lowest_frequency: float = 20.0
    maximum_frequency: float = 1600.0
    reference_frequency: float | None = None
    tukey_roll_off: float | None = None
    psd_duration: float = 1024.0
    local_only: bool = False
    chirp_mass: Any = None
    luminosity_distance: list[float] = field(default_factory=list)
    detectors: dict[str, DetectorConfig] = field(default_factory=dict)
    injection: dict[str, float] = field(default_factory=dict)
    noise_seed: int | None = 0
    posterior: str | None = None
    posterior_label: str | None = None
    mass_frame: str | None = None
    sampling_prior: SamplingPrior = field(default_factory=SamplingPrior)
    counterpart: CounterpartSettings = field(default_factory=CounterpartSettings)
    described_by: str | None = None
    notes: list[str] = field(default_factory=list)

    @property
    def is_samples(self) -> bool:
        """Whether `infer` reads its posterior, and no strain."""
        return bool(self.posterior and not self.detectors)

    def __post_init__(self) -> None:
        detectors = {name.upper(): detector for name, detector in self.detectors.items()}
        require(len(detectors) == len(self.detectors), "event.detectors names a detector twice.")
        self.detectors = detectors


@dataclass
class CommonPriorsConfig:
    neutron_star_spin: Any = None
    black_hole_spin: Any = None
    a_1: Any = None
    a_2: Any = None
    tilt_1: Any = None
    tilt_2: Any = None
    phi_12: Any = None
    phi_jl: Any = None
    theta_jn: Any = None
    luminosity_distance: Any = None
    ra: Any = None
    dec: Any = None
    psi: Any = None
    phase: Any = None
    geocent_time: Any = None


@dataclass
class PriorConfig:
    name: str = _option_name("prior")


@dataclass
class FlowConfig(FlowSettings):
    name: str = _option_name("flow_arch")


@dataclass
class SamplerConfig(FastSettings):
    name: str = _option_name("sampler")
    nlive: int | None = None
    options: dict[str, Any] = field(default_factory=dict)


@dataclass
class CampaignConfig(CampaignSettings):
    size: int = 100
    sources: list[str] = field(default_factory=list)
    hypotheses: list[Any] = field(default_factory=list)
    analyse: bool = True
    worker: int = 0
    """Only tells apart the jobs of a sweep, which share one campaign."""


@dataclass
class RerunConfig:
    """Set by `npexp rerun`."""

    of: str | None = None
    directory: str | None = None
    inputs: list[Any] = field(default_factory=list)
    """Pairs of a path and its hash."""


@dataclass
class Config:
    task: TaskConfig = field(default_factory=TaskConfig)
    source: SourceConfig = field(default_factory=SourceConfig)
    population: PopulationConfig = field(default_factory=PopulationConfig)
    population_priors: PopulationPriors = field(default_factory=PopulationPriors)
    eos_set: EOSSetConfig = field(default_factory=EOSSetConfig)
    event: EventConfig = field(default_factory=EventConfig)
    events: list[Any] = field(default_factory=list)
    common_priors: CommonPriorsConfig = field(default_factory=CommonPriorsConfig)
    prior: PriorConfig = field(default_factory=PriorConfig)
    flow_arch: FlowConfig = field(default_factory=FlowConfig)
    sampler: SamplerConfig = field(default_factory=SamplerConfig)
    campaign: CampaignConfig = field(default_factory=CampaignConfig)
    odds: dict[str, Any] = field(default_factory=lambda: dict.fromkeys(NEUTRON_STARS, 1.0))
    waveform: str = "XPHM_matter"
    ejecta_fit: str = "kruger_foucart"
    seed: int = 0
    data_dir: str = "data"
    workers: int | None = None
    downloads: list[DownloadConfig] = field(default_factory=list)
    experiment_name: str | None = None
    rerun: RerunConfig = field(default_factory=RerunConfig)

    def check(self) -> None:
        require(self.seed >= 0, "seed must not be negative.")
        require(self.workers is None or self.workers >= 1, "workers must be at least 1.")
