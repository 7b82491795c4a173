"""What is added to every sampler's result."""

from dataclasses import replace

import numpy as np

from npexp.inference.findings.limits import rails
from npexp.inference.findings.matter import with_matter
from npexp.inference.problem import Problem
from npexp.inference.result import Result
from npexp.priors.prior import InformedPrior, Prior

MASS_GAP = (3.0, 5.0)
"""In M☉, as in LVK alerts."""


def with_findings(result: Result, problem: Problem, rng: np.random.Generator) -> Result:
    result = with_properties(result, problem.direct or problem.prior, problem.ejecta_fit, rng)
    if result.status != "ok":
        return result
    fit = {"mean_log_likelihood": float(result.samples["log_likelihood"].mean())}
    return replace(result, rails=rails(problem, result.samples), diagnostics=result.diagnostics | fit)


def with_properties(result: Result, prior: Prior, ejecta_fit: str, rng: np.random.Generator) -> Result:
    """Those that need no strain. The prior is not a flow, unless there is no other."""
    if isinstance(prior, InformedPrior):
        result = replace(result, population_odds=prior.masses.odds)
    if result.status != "ok":
        return result
    masses = np.array([result.samples[f"mass_{body}_source"] for body in (1, 2)])
    in_gap = ((MASS_GAP[0] < masses) & (masses < MASS_GAP[1])).any(axis=0)
    snr = result.samples.get("network_matched_filter_snr")
    return replace(
        with_matter(result, prior, ejecta_fit, rng),
        mass_gap_probability=float(in_gap.mean()),
        network_snr=None if snr is None else float(np.median(snr)),
    )
