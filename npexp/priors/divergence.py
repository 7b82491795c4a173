"""How far a flow's draws are from those that it should imitate."""

import numpy as np
from scipy.spatial.distance import jensenshannon

from npexp.arrays import Array, Columns
from npexp.priors.binary import chirp_mass_of, lambda_tilde
from npexp.priors.prior import InformedPrior

_DRAWS = 200_000
_BINS = 50


def marginal_divergences(flow: InformedPrior, truth: InformedPrior, rng: np.random.Generator) -> dict[str, float]:
    """Jensen-Shannon divergences in bits, over 50 equally likely bins. Sampling noise alone gives 9e-5."""
    ours, theirs = (_marginals(prior.sample(_DRAWS, rng)) for prior in (flow, truth))
    return {name: jensen_shannon(ours[name], values) for name, values in theirs.items() if values.any()}


def jensen_shannon(values: Array, reference: Array) -> float:
    edges = np.quantile(reference, np.linspace(0, 1, _BINS + 1)[1:-1])
    counts = (np.bincount(np.searchsorted(edges, sample), minlength=_BINS) for sample in (values, reference))
    return float(jensenshannon(*counts, base=2) ** 2)


def _marginals(draws: Columns) -> Columns:
    mass_ratio = draws["mass_2_source"] / draws["mass_1_source"]
    return {
        **{name: values for name, values in draws.items() if name != "eos_index"},
        "chirp_mass_source": chirp_mass_of(draws["mass_1_source"], draws["mass_2_source"]),
        "mass_ratio": mass_ratio,
        "lambda_tilde": lambda_tilde(mass_ratio, draws["lambda_1"], draws["lambda_2"]),
    }
