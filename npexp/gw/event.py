"""An event, conditioned for analysis."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from npexp import storage
from npexp.arrays import Array
from npexp.errors import require
from npexp.gw.segment import Segment, frequency_before_merger, time_to_merger

FILE_KIND = "event"
DETECTORS = ("H1", "L1", "V1", "K1")
XP_MATTER = "XP_matter"
"""IMRPhenomXP times a factor for matter: one family for stars and holes."""
XPHM_MATTER = "XPHM_matter"
"""The same with the higher harmonics of IMRPhenomXPHM."""


@dataclass(frozen=True, repr=False)
class Event:
    """Data at `segment.frequencies`, and the windows that every hypothesis shares."""

    name: str
    trigger_time: float
    segment: Segment
    detectors: tuple[str, ...]
    strain: Array
    """[detector, frequency], in 1/Hz, with time counted from the segment's start."""
    psd: Array
    """[detector, frequency], one-sided, in 1/Hz."""
    chirp_mass: tuple[float, float]
    """The window in the detector frame, in M☉. The likelihood counts as zero outside it."""
    luminosity_distance: tuple[float, float]
    """The limits of the distance prior, in Mpc."""
    reference_frequency: float
    """Where the spins are given, in Hz."""
    waveform: str = XPHM_MATTER
    calibration: Array = field(default_factory=lambda: np.zeros(0))
    """[detector, mean or width, amplitude or phase, node], zero without an envelope; see `calibration`."""
    notes: tuple[str, ...] = ()
    """What was done to the data."""
    inpainted: Sequence[tuple[str, float, float]] = ()
    """Each hole's detector, and its GPS start and end."""

    def __post_init__(self) -> None:
        check_detectors(self.detectors)
        for key in ("chirp_mass", "luminosity_distance"):
            check_range(getattr(self, key), f"event.{key}")
        segment = self.segment
        require(
            0 < self.reference_frequency <= segment.maximum_frequency,
            "event.reference_frequency must be positive and not above event.maximum_frequency.",
        )
        first, last = segment.untapered
        require(
            first < self.trigger_time < last,
            f"event.trigger_time {self.trigger_time} lies outside the untapered part of the segment, GPS {first} to "
            f"{last}: check event.start_time and event.duration.",
        )
        before = self.trigger_time - segment.start_time
        length = time_to_merger(self.chirp_mass[0], segment.minimum_frequency)
        require(
            length <= before,
            f"From {segment.minimum_frequency:g} Hz the signal lasts {length:.1f} s, but the segment starts "
            f"{before:.1f} s before the trigger: lengthen it, or raise event.minimum_frequency to "
            f"{np.ceil(frequency_before_merger(self.chirp_mass[0], before)):g}.",
        )

    def __repr__(self) -> str:
        segment = self.segment
        band = f"{segment.minimum_frequency:g} to {segment.maximum_frequency:g} Hz"
        strain = f"{segment.duration:g} s of {' '.join(self.detectors)}"
        return f"Event({self.name}: {strain} at GPS {self.trigger_time}, {band})"

    @cached_property
    def digest(self) -> str:
        """A hash of all that the likelihood depends on."""
        settings = [self.trigger_time, self.segment.start_time, self.reference_frequency, *self.chirp_mass]
        arrays = (np.array(settings), self.segment.frequencies, self.strain, self.psd, self.calibration)
        return storage.digest(self.detectors, self.waveform, *arrays)

    @cached_property
    def sensitivity(self) -> Array:
        """[detector, frequency]: in proportion to an inspiral's squared SNR in each bin."""
        return self.segment.frequencies ** (-7 / 3) / self.psd

    def frequency_at(self, share: float) -> float:
        """Where an inspiral has given this share of its squared SNR."""
        heard = np.cumsum(self.sensitivity.sum(axis=0))
        return float(self.segment.frequencies[np.searchsorted(heard, share * heard[-1])])

    @property
    def ln_noise_evidence(self) -> float:
        """In bilby's convention, without the Gaussian's normalisation."""
        return float(-2 / self.segment.duration * np.sum(np.abs(self.strain) ** 2 / self.psd))

    def save(self, path: str | Path) -> None:
        header = asdict(self)
        storage.save(path, FILE_KIND, header, {name: header.pop(name) for name in ("strain", "psd", "calibration")})

    @classmethod
    def load(cls, path: str | Path) -> "Event":
        with storage.opened(path, FILE_KIND) as (header, arrays):
            return cls(**{**header, **arrays, "segment": Segment(**header["segment"])})


def check_detectors(names: tuple[str, ...]) -> None:
    require(names, "The event has no detectors: give event.detectors.")
    for name in names:
        require(name in DETECTORS, f"Unknown detector {name}; choose from {', '.join(DETECTORS)}.")


def check_range(limits: tuple[float, ...], key: str) -> None:
    require(
        len(limits) == 2 and 0 < limits[0] < limits[1] < np.inf,
        f"{key} must be [low, high] with 0 < low < high, not {list(limits)}.",
    )
