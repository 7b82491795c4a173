"""Whether posteriors and source probabilities mean what they say, over many simulated events."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy import stats

from npexp.arrays import Array, Columns
from npexp.inference.sky_map import SkyMap

# The truth's log likelihood ranks too high where a sampler has missed the signal's mode.
TESTED = (
    "chirp_mass", "mass_ratio", "mass_1_source", "mass_2_source", "lambda_1", "lambda_2", "lambda_tilde", "chi_eff",
    "a_1", "a_2", "tilt_1", "tilt_2", "phi_12", "phi_jl", "luminosity_distance", "theta_jn", "ra", "dec", "psi",
    "phase", "geocent_time", "log_likelihood", "sky_map",
)  # fmt: skip
# These follow from the others, and would count the same evidence again in the combined p-value.
_DERIVED = ("mass_1_source", "mass_2_source", "lambda_1", "lambda_2", "chi_eff", "log_likelihood", "sky_map")
_RELIABILITY_BINS = 5


def credible_levels(samples: Columns, truth: Mapping[str, float]) -> dict[str, float]:
    """The share of the posterior below the truth, for each parameter that is free, and the level of the sky map's
    smallest region that holds it. Uniform if all is well."""
    free = [name for name in TESTED if name in samples and np.ptp(samples[name]) > 0]
    levels = {name: float(np.mean(samples[name] < truth[name])) for name in free}
    return levels | ({"sky_map": sky.level_at(truth["ra"], truth["dec"])} if (sky := SkyMap.of(samples)) else {})


def by_parameter(levels: Sequence[Mapping[str, float]]) -> Columns:
    found = {name: np.array([event[name] for event in levels if name in event]) for name in TESTED}
    return {name: values for name, values in found.items() if len(values)}


def pp_p_values(levels: Columns) -> tuple[float | None, dict[str, float]]:
    """Kolmogorov-Smirnov tests of each parameter, and Fisher's combination of the sampled ones, as bilby has it."""
    each = {name: float(stats.kstest(values, "uniform").pvalue) for name, values in levels.items()}
    sampled = [max(value, 1e-300) for name, value in each.items() if name not in _DERIVED]
    return float(stats.combine_pvalues(sampled).pvalue) if sampled else None, each


def reliability(probability: Array, happened: Array) -> list[dict[str, float]]:
    """In each bin of stated probability: its mean, how often the claim was true, and that share's 90% interval."""
    bins = np.minimum(probability * _RELIABILITY_BINS, _RELIABILITY_BINS - 1).astype(int)
    rows = []
    for inside in (bins == number for number in np.unique(bins)):
        count, hits = int(inside.sum()), int(happened[inside].sum())
        low, high = stats.binomtest(hits, count).proportion_ci(0.9)
        stated = float(probability[inside].mean())
        rows.append(
            {"stated": stated, "observed": hits / count, "low": float(low), "high": float(high), "count": count}
        )
    return rows
