"""Checks that every sampler's posterior must pass."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from npexp.arrays import Columns, select
from npexp.gw.bilby_likelihoods import exact_ln_likelihood
from npexp.gw.calibration import PREFIX
from npexp.gw.event import Event
from npexp.gw.model import Model
from npexp.gw.simulation import INJECTION_PARAMETERS
from npexp.inference.sampler.stopping import LARGEST_SHIFT

_MOST_EXACT_DRAWS, _FEWEST_EXACT_DRAWS = 32, 8  # they give the typical miss to 13% and 25%
_EXACT_SECONDS = 256  # of data over all draws, since each costs in proportion to the segment
_LIKELIHOOD_TOLERANCE = 0.1  # five times what the heterodyne aims at


def is_sampled(name: str) -> bool:
    """Whether the likelihood depends on this parameter directly."""
    return name in INJECTION_PARAMETERS or name.startswith(PREFIX)


@dataclass
class Checks:
    faults: dict[str, str] = field(default_factory=dict)
    """By their codes."""
    diagnostics: dict[str, Any] = field(default_factory=dict)

    def expect(self, condition: object, code: str, fault: str) -> None:
        if not condition:
            self.faults[code] = fault

    def merger_time(self, fault: str | None) -> None:
        if fault:
            self.faults["merger_time"] = self.diagnostics["time_fault"] = fault

    def against_exact_likelihood(self, event: Event, samples: Columns) -> float:
        """Compares `log_likelihood` with bilby's on posterior draws. Returns the error that this adds to ln B."""
        count = int(np.clip(_EXACT_SECONDS / event.segment.duration, _FEWEST_EXACT_DRAWS, _MOST_EXACT_DRAWS))
        draws = select(samples, slice(4 * count))
        safe = np.flatnonzero(Model.of(event).starts_before_merger(draws, event.segment.minimum_frequency))
        draws = select(draws, safe[:count])
        binaries = {name: draws[name] for name in draws if is_sampled(name)}
        for multibanded in (True, False):  # the first is quicker, but in a loud harmonic the miss may be its own
            miss = exact_ln_likelihood(event, binaries, multibanded) - draws["log_likelihood"]
            if (typical := float(np.sqrt(np.mean(miss**2)))) <= _LIKELIHOOD_TOLERANCE:
                break
        self.diagnostics |= {"likelihood_error_mean": float(miss.mean()), "likelihood_error_rms": typical}
        self.expect(
            typical <= _LIKELIHOOD_TOLERANCE,
            "inexact_likelihood",
            f"On posterior draws the approximate log likelihood is {typical:.2g} from bilby's exact one, more than "
            f"{_LIKELIHOOD_TOLERANCE}.",
        )
        return abs(float(miss.mean()))

    def flow_shift(self, under_flow: float, under_direct: float, given_up: bool = False) -> None:
        """The evidence is corrected for the shift, but a large one also distorts the posterior."""
        shift = under_flow - under_direct
        poor = given_up or not abs(shift) <= LARGEST_SHIFT
        self.diagnostics |= {"flow_shift": shift, "poor_flow": bool(poor)}
        self.expect(
            not poor,
            "poor_flow",
            f"The flow moves ln B by {shift:+.2f} from the direct prior's, so it is a poor fit where this event "
            "lies: use prior=direct.",
        )
