"""How far ln B would move with another draw of the EOS set."""

from dataclasses import replace

import numpy as np

from npexp.arrays import Columns
from npexp.inference.result import Result
from npexp.priors.direct import DirectPrior


def with_draw_error(result: Result, direct: DirectPrior) -> Result:
    """The evidence is a ratio of two sums over the draws, so its variance is Σ (posterior − prior)² over the EOSs."""
    if not direct.eos_set.drawn or result.ln_bayes_factor_error is None:
        return result
    prior, squares = direct.eos_probability, _sum_of_squares(result.samples)
    overlap = prior[result.samples["eos_index"].astype(int)].mean()
    error = float(np.sqrt(max(squares - 2 * overlap + prior @ prior, 0)))
    diagnostics = {"eos_draw_error": error, "effective_eoss": 1 / max(squares, 1 / len(prior))}
    return replace(
        result,
        ln_bayes_factor_error=float(np.hypot(result.ln_bayes_factor_error, error)),
        diagnostics=result.diagnostics | diagnostics,
    )


def _sum_of_squares(samples: Columns) -> float:
    """Of the EOSs' posterior probabilities: the chance that two samples of different points share an EOS."""
    eos = samples["eos_index"].astype(int)
    _, point, copies = np.unique(samples["mass_1_source"], return_inverse=True, return_counts=True)
    twice = np.unique(np.column_stack([point, eos]), axis=0, return_counts=True)[1]
    return float((np.square(np.bincount(eos)).sum() - twice @ twice) / max(len(eos) ** 2 - copies @ copies, 1))
