"""Where few EOSs of a drawn set carry a hypothesis's evidence, more of them are drawn there."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter, map_coordinates

from npexp.arrays import Array, Columns
from npexp.eos.eos_set import EOSSet
from npexp.inference.exploration import Exploration
from npexp.inference.fast import run_fast
from npexp.inference.findings.doubts import CLEAR_SIGNAL
from npexp.inference.problem import Problem
from npexp.inference.result import Result
from npexp.inference.settings import ROUGH
from npexp.priors.direct import DirectPrior

Interest = Callable[[EOSSet], Array]
LARGEST_DRAW_ERROR = 0.1
"""That of about 100 EOSs. With fewer, the error is itself poorly known."""
_WANTED_DRAW_ERROR, _MOST_ROUNDS = 0.06, 5
_CELLS, _NARROWEST_CELLS, _FLOOR = 128, 2.0, 1e-6


def needs_more_eoss(result: Result) -> bool:
    """A fit to noise is not worth them, and nor is a hypothesis that is ruled out."""
    few = result.diagnostics.get("eos_draw_error", 0.0) > LARGEST_DRAW_ERROR
    return bool(few and (result.ln_bayes_factor or 0.0) > CLEAR_SIGNAL and "ruled_out" not in result.diagnostics)


def refined_set(
    problem: Problem,
    result: Result,
    draw_towards: Callable[[Interest], EOSSet],
    seed: int = 0,
    exploration: Exploration | None = None,
    workers: int = 1,
) -> EOSSet:
    """`result` is the problem's own. Draws and short runs take turns, since the evidence may lie beyond the set."""
    direct = problem.direct or problem.prior
    assert isinstance(direct, DirectPrior)
    for _ in range(_MOST_ROUNDS):
        direct = DirectPrior(direct.source, direct.masses.population, draw_towards(_interest(direct, result.samples)))
        result = run_fast(replace(problem, prior=direct, direct=None), ROUGH, seed, exploration, workers)
        if result.diagnostics.get("eos_draw_error", 0.0) <= _WANTED_DRAW_ERROR:
            break
    return direct.eos_set


def _interest(direct: DirectPrior, samples: Columns) -> Interest:
    """An EOS's log likelihood, smoothed over M_TOV and stiffness, and level beyond the set."""
    mass = float(np.median(samples["mass_2_source" if 2 in direct.source.stars else "mass_1_source"]))

    def features(eos_set: EOSSet) -> Array:
        tides = eos_set.at_mass("lambda", np.minimum(mass, eos_set.m_tov))
        return np.column_stack([eos_set.m_tov, np.log(np.nan_to_num(tides, nan=1.0))])

    known, used = features(direct.eos_set), direct.eos_set.weight > 0
    ranges = list(zip(known[used].min(axis=0), known[used].max(axis=0), strict=True))
    low, step = np.array(ranges)[:, 0], np.ptp(ranges, axis=1) / _CELLS
    found = known[samples["eos_index"].astype(int)]
    widths = np.maximum(found.std(axis=0) / 2 / step, _NARROWEST_CELLS)
    posterior, prior = (
        gaussian_filter(np.histogramdd(points, _CELLS, ranges, weights=weight)[0], widths, radius=_CELLS)
        for points, weight in ((found, None), (known, direct.eos_set.weight))
    )
    ratio = posterior / len(found) / np.maximum(prior, 1e-300) + _FLOOR
    return lambda eos_set: np.log(
        map_coordinates(ratio, ((features(eos_set) - low) / step - 0.5).T, order=1, mode="nearest")
    )
