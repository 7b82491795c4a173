"""The binaries that LAL's models were calibrated for."""

import numpy as np

from npexp.arrays import Columns
from npexp.gw.disruption import LARGEST_LAMBDA

# The largest m1/m2, by the first of these that a model's name holds. LAL warns beyond 20 for the X family and beyond
# 18 for IMRPhenomD, which the older Phenom models are built on; 15 is from Thompson et al., arXiv:2002.08383.
_LARGEST_RATIOS = {"NSBH": 15.0, "PhenomX": 20.0, "_matter": 20.0, "Phenom": 18.0}
_LARGEST_ALIGNED_SPIN = 0.99  # where LAL warns


def shares_outside(waveform: str, samples: Columns, tidal: bool) -> dict[str, float]:
    """By a description of each limit, the share of the samples beyond it."""
    spins, tides = (np.abs([samples[name.format(body)] for body in (1, 2)]) for name in ("spin_{}z", "lambda_{}"))
    outside = {f"an aligned spin above {_LARGEST_ALIGNED_SPIN}": spins.max(axis=0) > _LARGEST_ALIGNED_SPIN}
    if ratio := next((ratio for part, ratio in _LARGEST_RATIOS.items() if part in waveform), None):
        outside[f"a mass ratio beyond 1:{ratio:g}"] = samples["mass_ratio"] < 1 / ratio
    if tidal:
        outside[f"a Λ above {LARGEST_LAMBDA:g}"] = tides.max(axis=0) > LARGEST_LAMBDA
    return {limit: float(beyond.mean()) for limit, beyond in outside.items()}
