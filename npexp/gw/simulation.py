"""Simulated signals."""

from dataclasses import replace

import lal
import numpy as np

from npexp.arrays import Array, Columns, one_row
from npexp.errors import require
from npexp.gw.bilby_likelihoods import exact_signal
from npexp.gw.event import Event
from npexp.gw.model import PARAMETERS, Model
from npexp.gw.waveform import Waveform

INJECTION_PARAMETERS = (*PARAMETERS, "ra", "dec", "psi", "geocent_time")
_SNR_POINTS = 100


def inject(event: Event, injection: dict[str, float]) -> Event:
    """The event with a signal added. Masses are in the detector frame; the merger defaults to the trigger."""
    parameters = {"geocent_time": event.trigger_time, **injection}
    unknown, missing = set(parameters) - set(INJECTION_PARAMETERS), set(INJECTION_PARAMETERS) - set(parameters)
    require(not unknown, f"event.injection has unknown keys {sorted(unknown)}; use {list(INJECTION_PARAMETERS)}.")
    require(not missing, f"event.injection lacks {sorted(missing)}.")
    require(
        np.isfinite(list(parameters.values())).all()
        and 0 < parameters["mass_2"] <= parameters["mass_1"]
        and parameters["luminosity_distance"] > 0
        and all(0 <= parameters[f"a_{body}"] < 1 and parameters[f"lambda_{body}"] >= 0 for body in (1, 2)),
        "event.injection needs mass_1 >= mass_2 > 0, a positive distance, spins in [0, 1) and no negative Λ.",
    )
    require(
        Model.of(event).starts_before_merger(one_row(parameters), event.segment.minimum_frequency)[0],
        "The injection merges before it reaches the band.",
    )
    return replace(event, strain=event.strain + exact_signal(event, parameters))


def optimal_snr(event: Event, binaries: Columns) -> Array:
    """[binary, detector], to about a per cent, in the event's noise and band."""
    frequencies = event.segment.frequencies
    starts = np.unique(np.searchsorted(frequencies, np.geomspace(frequencies[0], frequencies[-1], _SNR_POINTS)[:-1]))
    centres = frequencies[(starts + np.r_[starts[1:], len(frequencies)]) // 2]
    weight = 4 / event.segment.duration * np.add.reduceat(1 / event.psd, starts, axis=1)
    tensors = [lal.cached_detector_by_prefix[name].response for name in event.detectors]
    sidereal_time = lal.GreenwichMeanSiderealTime(event.trigger_time)
    places = np.column_stack([binaries[name] for name in ("ra", "dec", "psi")]).tolist()
    patterns = np.array([[lal.ComputeDetAMResponse(tensor, *at, sidereal_time) for tensor in tensors] for at in places])
    strain = patterns @ Waveform.of(event).polarisations(binaries, centres)
    return np.sqrt((weight * np.abs(strain) ** 2).sum(axis=-1))
