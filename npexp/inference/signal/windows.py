"""Default ranges of chirp mass and distance, and whether a posterior presses on a range's edge."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from npexp.arrays import Array, Columns, one_row
from npexp.gw.event import XP_MATTER, Event
from npexp.gw.model import PARAMETERS, Model
from npexp.gw.segment import chirp_mass_window
from npexp.inference.exploration import Exploration, exploration_space
from npexp.inference.signal.survey import surveyed
from npexp.priors.common import CommonPriors
from npexp.priors.sources import Source
from npexp.weights import normalised

NEAREST = 1.0
_FAINTEST_SNR = 6.0
_EDGE_ZONE, _PRESSING_SHARE = 0.05, 0.02
_SIGNAL_FOUND = 10.0
Edge = tuple[str, int]
"""A parameter, and 0 for its lower edge or 1 for its upper."""


def distance_range(event: Event, snr: float = _FAINTEST_SNR, spin: float = 0.0) -> tuple[float, float]:
    """Out to where an overhead, face-on binary with these aligned spins would have this SNR."""
    mass = np.mean(event.chirp_mass) * 2**0.2
    binary = dict.fromkeys(PARAMETERS, 0.0) | {"mass_1": mass, "mass_2": mass, "luminosity_distance": 1.0}
    binary |= {"a_1": spin, "a_2": spin}
    plus = Model.of(replace(event, waveform=XP_MATTER)).polarisations(one_row(binary), event.segment.frequencies)[0, 0]
    snr_at_one_megaparsec = np.sqrt(4 / event.segment.duration * np.sum(np.abs(plus) ** 2 / event.psd))
    return NEAREST, float(f"{np.clip(snr_at_one_megaparsec / snr, 10 * NEAREST, 2e4):.2g}")


def pressed_edges(samples: Columns, weight: Array, ranges: dict[str, tuple[float, float]]) -> list[Edge]:
    """Those with more than 2% of the posterior within 5% of the range (of the limit itself, for a near distance)."""
    pressed = []
    for name, (low, high) in ranges.items():
        zone = _EDGE_ZONE * (high - low)
        near = (samples[name] < low + min(zone, _EDGE_ZONE * low), samples[name] > high - zone)
        pressed += [
            (name, side) for side in (0, 1) if zone and weight[near[side]].sum() > _PRESSING_SHARE * weight.sum()
        ]
    return pressed


def widened(
    event: Event, defaulted: list[str], explored: Callable[[Event, Source, CommonPriors], Exploration]
) -> Event:
    """The event with each defaulted edge moved out once, if a fit of any masses and spins presses on it.

    If no signal is found, the chirp mass may lie outside its window, so both of its edges move.
    """
    exploration = explored(*surveyed(event))
    found = exploration_space(*surveyed(event)).masses(exploration.points)
    weight = normalised(exploration.ln_weight + found["ln_prior"])
    pressed = set(pressed_edges(found, weight, {name: getattr(event, name) for name in defaulted}))
    if exploration.ln_evidence < _SIGNAL_FOUND and "chirp_mass" in defaulted:
        pressed |= {("chirp_mass", 0), ("chirp_mass", 1)}
    near, far = event.luminosity_distance
    wider = {
        "chirp_mass": chirp_mass_window(float(np.mean(event.chirp_mass)), True),
        "luminosity_distance": (near / 10, 2 * far),
    }
    for name in defaulted:
        limits = tuple(wider[name][side] if (name, side) in pressed else getattr(event, name)[side] for side in (0, 1))
        if limits != getattr(event, name):
            note = f"The default range of {name} was widened to {limits[0]:.5g} to {limits[1]:.5g}."
            event = replace(event, **{name: limits}, notes=(*event.notes, note))  # type: ignore[arg-type]
    return event
