"""From detectors' files to an event that has passed the checks of its data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from npexp.errors import require
from npexp.gw.conditioning import Conditioning, Detector
from npexp.gw.event import Event
from npexp.gw.model import Model
from npexp.gw.simulation import inject
from npexp.inference.signal.search import check_merger, search
from npexp.inference.signal.windows import distance_range

_LARGEST_TRIGGER_ERROR = 1.0
_FOUND_SNR = 7.0  # noise gives about 6


@dataclass(frozen=True)
class Sought:
    """The signal that is looked for. What is None takes its default from the data."""

    chirp_mass: tuple[float, float]
    luminosity_distance: tuple[float, float] | None
    reference_frequency: float | None
    waveform: str
    trigger_error: float = 0.0
    """How far the merger may lie from the trigger, if that is only rough."""


def assemble(
    detectors: Sequence[Detector], settings: Conditioning, sought: Sought, injection: Mapping[str, float]
) -> Event:
    data, segment = [detector.conditioned(settings) for detector in detectors], settings.segment
    event = Event(
        name="event",
        trigger_time=settings.trigger_time,
        segment=segment,
        detectors=tuple(own.name for own in data),
        strain=np.array([own.strain for own in data]),
        psd=np.array([own.psd for own in data]),
        chirp_mass=sought.chirp_mass,
        luminosity_distance=sought.luminosity_distance or (1.0, 2.0),
        reference_frequency=segment.minimum_frequency
        if sought.reference_frequency is None
        else sought.reference_frequency,
        waveform=sought.waveform,
        calibration=np.array([own.calibration for own in data]),
        notes=tuple(note for own in data for note in own.notes),
        inpainted=tuple((own.name, *hole) for own in data for hole in own.holes),
    )
    Model.of(event)  # refuses a model that LAL lacks
    check_merger(event)
    if not sought.luminosity_distance:
        event = replace(event, luminosity_distance=distance_range(event))
    event = inject(event, dict(injection)) if injection else event
    return _at_loudest(event, sought.trigger_error) if sought.trigger_error else event


def _at_loudest(event: Event, reach: float) -> Event:
    require(
        0 < reach <= _LARGEST_TRIGGER_ERROR, f"event.trigger_error must lie between 0 and {_LARGEST_TRIGGER_ERROR:g} s."
    )
    snr, time = search(event, (event.trigger_time - reach, event.trigger_time + reach))
    if snr < _FOUND_SNR:
        return event
    note = f"The trigger was moved to GPS {time:.2f}, where a search finds an SNR of {snr:.0f}."
    return replace(event, trigger_time=round(time, 2), notes=(*event.notes, note))
