"""Where events leave few effective EOSs of a drawn set, more are drawn near the posterior."""

import logging
from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np

from npexp.eos.eos_set import EOSSet
from npexp.eos.interest import Interest, MoreEOSs, smoothed_likelihood
from npexp.eos.summary import CANONICAL_MASS
from npexp.errors import InputError
from npexp.inference.analysis.weighing.outcome import Weighing
from npexp.inference.constrain import EOSPosterior
from npexp.weights import effective_size

log = logging.getLogger(__name__)

_WANTED_FACTOR = 4  # times the smallest size that gives intervals
_MOST_REFILLS, _MOST_DRAWINGS, _MARGIN = 3, 8, 1.3


def with_enough_eoss(
    under: Callable[[EOSSet], Weighing], eos_set: EOSSet, more_eoss: MoreEOSs | None, smallest_size: float
) -> Weighing:
    found, notes, wanted = under(eos_set), [], _WANTED_FACTOR * smallest_size
    if not more_eoss:
        return found
    drawing = cache(more_eoss)
    for _ in range(_MOST_REFILLS):
        # A set that was asked to be small stays so, if it serves and the events have taken little of it.
        size = found.summary.get("effective_size", 0)
        if not (found.posterior and 0 < size < max(smallest_size, min(wanted, eos_set.effective_size / 2))):
            break
        try:
            larger = _refilled(found.posterior, drawing()[0], wanted)
        except InputError as error:
            notes = [f"No more EOSs could be drawn. {error}"]
            break
        found, notes = under(larger), [f"The set was refilled near the posterior, to {len(larger):,} EOSs."]
    return replace(found, summary=found.summary | {"notes": [*found.summary["notes"], *notes]})


def _refilled(posterior: EOSPosterior, towards: Callable[[Interest], EOSSet], wanted: float) -> EOSSet:
    """Weighing the events again is dear, so a smooth stand-in for their likelihood tells when to stop."""
    size, larger = effective_size(posterior.weight), posterior.prior
    interest = smoothed_likelihood(larger, posterior.weight, CANONICAL_MASS)
    scale = size / effective_size(larger.weight * np.exp(interest(larger)))
    log.info("Only %.0f effective EOSs are left, so more are drawn.", size)
    for _ in range(_MOST_DRAWINGS):
        larger = towards(interest)
        if scale * effective_size(larger.weight * np.exp(interest(larger))) >= _MARGIN * wanted:
            break
    return larger
