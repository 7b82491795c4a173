"""Simulated signals."""

from dataclasses import replace

import numpy as np

from npexp.arrays import one_row
from npexp.errors import require
from npexp.gw.bilby_likelihoods import exact_signal
from npexp.gw.event import Event
from npexp.gw.waveform import PARAMETERS, Waveform

INJECTION_PARAMETERS = (*PARAMETERS, "ra", "dec", "psi", "geocent_time")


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
        Waveform.of(event).starts_before_merger(one_row(parameters), event.segment.minimum_frequency)[0],
        "The injection merges before it reaches the band.",
    )
    return replace(event, strain=event.strain + exact_signal(event, parameters))
