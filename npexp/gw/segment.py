"""The stretch of time and the band that are analysed."""

import math
from dataclasses import astuple, dataclass
from functools import cached_property

import lal
import numpy as np

from npexp.arrays import Array
from npexp.errors import require

MAXIMUM_DURATION = 1024.0
MINIMUM_FREQUENCY, MAXIMUM_FREQUENCY = 3.0, 8192.0
_SECONDS_AFTER_TRIGGER = 2
_SPARE_SECONDS = 1.0
_HALF_WIDTH, _WIDER_HALF_WIDTH = 0.025, 0.06


@dataclass(frozen=True)
class Segment:
    """In GPS seconds and Hz."""

    start_time: float
    duration: float
    minimum_frequency: float
    maximum_frequency: float
    tukey_roll_off: float = 0.4

    def __post_init__(self) -> None:
        require(0 < self.duration <= MAXIMUM_DURATION, f"event.duration must lie in (0, {MAXIMUM_DURATION:g}] s.")
        require(self.duration * 8 % 1 == 0, "event.duration must be a multiple of 1/8 s.")
        require(
            MINIMUM_FREQUENCY <= self.minimum_frequency < self.maximum_frequency <= MAXIMUM_FREQUENCY
            and len(self.frequencies) >= 32,
            f"The band {self.minimum_frequency:g} to {self.maximum_frequency:g} Hz must hold at least "
            f"32 frequency bins, between {MINIMUM_FREQUENCY:g} and {MAXIMUM_FREQUENCY:g} Hz: check "
            "event.minimum_frequency and event.maximum_frequency.",
        )
        require(0 <= 2 * self.tukey_roll_off <= self.duration, "event.tukey_roll_off must fit twice in the segment.")

    def __reduce__(self) -> tuple[type, tuple[float, ...]]:
        """Its arrays are quicker to make again than to send to another process."""
        return Segment, astuple(self)

    @cached_property
    def bins(self) -> Array:
        """The Fourier bins of the band, ends included."""
        bins = np.arange(int(self.maximum_frequency * self.duration) + 2)
        frequencies = bins / self.duration
        return bins[(self.minimum_frequency <= frequencies) & (frequencies <= self.maximum_frequency)]

    @cached_property
    def frequencies(self) -> Array:
        return self.bins / self.duration

    @property
    def untapered(self) -> tuple[float, float]:
        return self.start_time + self.tukey_roll_off, self.start_time + self.duration - self.tukey_roll_off


@dataclass(frozen=True)
class SegmentSettings:
    """By default a segment ends 2 to 3 s after the trigger, and its band starts where the whole signal fits in it."""

    duration: float = 128.0
    lowest_frequency: float = 20.0
    maximum_frequency: float = 1600.0
    tukey_roll_off: float = 0.4

    @staticmethod
    def end_after(trigger: float) -> int:
        return math.ceil(trigger + _SECONDS_AFTER_TRIGGER)

    def around(
        self, trigger: float, chirp_mass: float, start: float | None = None, minimum_frequency: float | None = None
    ) -> Segment:
        """For binaries of at least this detector-frame chirp mass."""
        start = self.end_after(trigger) - self.duration if start is None else start
        if minimum_frequency is None:
            room = trigger - start - self.tukey_roll_off
            require(
                room > 0, f"event.trigger_time {trigger} must follow the segment's start, GPS {start}, and its taper."
            )
            fitting = frequency_before_merger(chirp_mass, max(room - _SPARE_SECONDS, room / 2))
            minimum_frequency = max(self.lowest_frequency, float(math.ceil(fitting)))
        return Segment(start, self.duration, minimum_frequency, self.maximum_frequency, self.tukey_roll_off)


def chirp_mass_window(rough: float, wider: bool = False) -> tuple[float, float]:
    """Heavier binaries have fewer cycles, so a search tells their chirp mass less well."""
    half_width = min((_WIDER_HALF_WIDTH if wider else _HALF_WIDTH) * max(rough / 2, 1) ** (5 / 3), 0.5)
    return rough * (1 - half_width), rough * (1 + half_width)


def suitable_duration(chirp_mass: float, frequency: float) -> float:
    """The power of two that holds the signal from this frequency, up to the default."""
    needed = (
        time_to_merger(chirp_mass, frequency)
        + _SECONDS_AFTER_TRIGGER
        + 1
        + SegmentSettings.tukey_roll_off
        + _SPARE_SECONDS
    )
    return min(2.0 ** math.ceil(math.log2(needed)), SegmentSettings.duration)


def time_to_merger(chirp_mass: float, frequency: float) -> float:
    """At leading order, in seconds."""
    return float(5 / 256 * (lal.MTSUN_SI * chirp_mass) ** (-5 / 3) * (np.pi * frequency) ** (-8 / 3))


def frequency_before_merger(chirp_mass: float, seconds: float) -> float:
    return float((time_to_merger(chirp_mass, 1.0) / seconds) ** (3 / 8))
