"""Where few EOSs of a drawn set carry a hypothesis's evidence, more of them are drawn there."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from npexp.arrays import Columns
from npexp.eos.eos_set import EOSSet
from npexp.eos.interest import Interest, smoothed_likelihood
from npexp.inference.exploration import Exploration
from npexp.inference.fast import run_fast
from npexp.inference.findings.doubts import CLEAR_SIGNAL
from npexp.inference.problem import Problem
from npexp.inference.result import Result
from npexp.inference.settings import ROUGH
from npexp.priors.direct import DirectPrior

LARGEST_DRAW_ERROR = 0.1
"""That of about 100 EOSs. With fewer, the error is itself poorly known."""
_WANTED_DRAW_ERROR, _MOST_ROUNDS = 0.06, 5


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
    mass = float(np.median(samples["mass_2_source" if 2 in direct.source.stars else "mass_1_source"]))
    counts = np.bincount(samples["eos_index"].astype(int), minlength=len(direct.eos_set))
    return smoothed_likelihood(direct.eos_set, counts, mass)
