"""Which draws are worth the target's full cost, given the weights that a cheap stand-in predicts for them.

A draw is kept with a chance that grows with its predicted weight, and a kept one counts for all that were not (Kahn's
Russian roulette). That leaves every mean unbiased, however poor the prediction is.
"""

import numpy as np

from npexp.arrays import Array
from npexp.weights import normalised

_LEAST_CHANCE = 0.02  # by trial: it bounds the weights where the stand-in is wrong
# The error is estimated badly if a few misjudged draws carry it, so none may weigh over this share of the samples.
_HEAVIEST_SHARE, _DEAREST_CHANCE = 1 / 60, 0.2
_THRESHOLDS = np.geomspace(0.01, 30, 36)  # of the mean weight


def screened(ln_predicted: Array, cost: float, rng: np.random.Generator, wanted: float = np.inf) -> tuple[Array, Array]:
    """The rows that are kept, and the log of each one's chance. A draw's prediction has this `cost`, over the target's.

    Weights above a threshold are always kept. It is the one that gives the most effective samples for the cost.
    The fewer effective samples are `wanted` of the whole run, the more of the light draws are kept.
    """
    if not np.isfinite(ln_predicted).any():
        return np.arange(len(ln_predicted)), np.zeros(len(ln_predicted))
    weight = normalised(ln_predicted) * len(ln_predicted)
    least = np.clip(1 / (_HEAVIEST_SHARE * wanted), _LEAST_CHANCE, _DEAREST_CHANCE)
    chances = np.clip(weight / _THRESHOLDS[:, None], least, 1)
    # The few heaviest draws would set the threshold by chance.
    squares = np.minimum(weight, _THRESHOLDS[-1]) ** 2
    chance = chances[np.argmin((cost + chances.mean(axis=1)) * (squares / chances).mean(axis=1))]
    chance[weight.argmax()] = 1
    kept = np.flatnonzero(rng.random(len(chance)) < chance)
    return kept, np.log(chance[kept])
