"""What is added to every sampler's result."""

from dataclasses import replace

import numpy as np

from npexp.inference.findings.limits import rails
from npexp.inference.findings.matter import with_matter
from npexp.inference.problem import Problem
from npexp.inference.result import Result
from npexp.priors.prior import InformedPrior


def with_findings(result: Result, problem: Problem, rng: np.random.Generator) -> Result:
    if isinstance(problem.prior, InformedPrior):
        result = replace(result, population_odds=problem.prior.masses.odds)
    if result.status != "ok":
        return result
    result = with_matter(result, problem, rng)
    fit = {"mean_log_likelihood": float(result.samples["log_likelihood"].mean())}
    return replace(result, rails=rails(problem, result.samples), diagnostics=result.diagnostics | fit)
