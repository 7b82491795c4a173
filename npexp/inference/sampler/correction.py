"""From the evidence of a stand-in, such as a flow, to that of what it stands for."""

from collections.abc import Callable

import numpy as np

from npexp.arrays import Array

_RAREST_PAIR = 1 / 15  # by trial: of the mean chance, so that no light point's miss counts too many times


def corrected_terms(
    ln_predicted: Array, ln_miss: Callable[[Array], Array], share: float, rng: np.random.Generator
) -> Array:
    """Terms whose mean is the exact evidence.

    Every point predicts its exact weight, from the exact prior and the stand-in's likelihood. About this `share` of
    them, the likelier the more they weigh, are asked for their `ln_miss`, and those correct the whole.
    """
    terms = np.exp(ln_predicted)
    if not terms.any():
        return terms
    chance = np.clip(share * terms / terms.mean(), share * _RAREST_PAIR, 1.0)
    paired = np.flatnonzero((rng.random(len(chance)) < chance) & np.isfinite(ln_predicted))
    if len(paired):
        terms[paired] += (np.exp(ln_predicted[paired] + ln_miss(paired)) - terms[paired]) / chance[paired]
    return terms
