"""A hypothesis's result from gravitational waves, weighed by a counterpart."""

from dataclasses import replace

import numpy as np

from npexp.arrays import Array, Columns
from npexp.errors import require
from npexp.inference.counterpart import Counterpart
from npexp.inference.findings.additions import with_findings
from npexp.inference.findings.components import DERIVED
from npexp.inference.findings.matter import stars_of
from npexp.inference.problem import Problem
from npexp.inference.result import Posterior, Result
from npexp.priors.direct import DirectPrior
from npexp.priors.prior import Prior
from npexp.weights import effective_size

_FEWEST = 50
_OUTDATED = ("eos_draw_error", "effective_eoss", "interval_error")


def check(counterpart: Counterpart, prior: Prior) -> None:
    require(
        isinstance(prior, DirectPrior) or not (counterpart.concerns_matter and prior.source.stars),
        "The ejecta and the collapse of event.counterpart need an informed population and an EOS set.",
    )


def weighed(
    result: Result, counterpart: Counterpart, prior: Prior, ejecta_fit: str, rng: np.random.Generator, fewest: float = 0
) -> Result:
    """Its findings are left to be made again. With under `fewest` effective samples it is `unconverged`."""
    evidence, error, size = result.ln_bayes_factor, result.ln_bayes_factor_error, result.effective_sample_size
    if evidence is None or error is None or size is None:
        return result
    weight = _likelihood(counterpart, result.samples, prior, ejecta_fit)
    diagnostics = {name: value for name, value in result.diagnostics.items() if name not in _OUTDATED}
    if not (mean := float(weight.mean())) > 0:
        reason = "No sample of this hypothesis agrees with event.counterpart."
        if not fewest:
            return replace(Result.excluded_by_counterpart(reason), diagnostics=diagnostics)
        # What no sample reached may still hold as much as one of them.
        ceiling = {"untrusted_ln_bayes_factor": evidence - np.log(size), "ln_counterpart": -np.log(size)}
        return Result.unconverged({"against_counterpart": reason}, diagnostics | ceiling)

    share = effective_size(weight / mean) / len(weight)
    variance = max(error**2 - result.diagnostics.get("eos_draw_error", 0.0) ** 2, 0) + (1 / share - 1) / size
    points = {name: values for name, values in result.samples.items() if name not in DERIVED}
    reason = (
        f"Only {share * size:.0f} effective samples agree with event.counterpart, and {fewest:g} are needed. Check "
        "it, or raise sampler.effective_samples."
    )
    return Result.judged(
        {"against_counterpart": reason} if share * size < fewest else {},
        evidence + float(np.log(mean)),
        float(np.sqrt(variance)),
        Posterior.of(points, weight, rng, share * size),
        diagnostics | {"ln_counterpart": float(np.log(mean))},
    )


def with_counterpart(result: Result, counterpart: Counterpart, problem: Problem, seed: int) -> Result:
    """`result` is the problem's own, from the strain."""
    if not counterpart:
        return result
    rng, prior = np.random.default_rng([seed, *b"counterpart"]), problem.direct or problem.prior
    found = weighed(result, counterpart, prior, problem.ejecta_fit, rng, _FEWEST)
    return as_seen(with_findings(found, problem, rng), counterpart)


def as_seen(result: Result, counterpart: Counterpart) -> Result:
    """A collapse that was observed is no longer the fit's to judge."""
    if counterpart.prompt_collapse is None or result.prompt_collapse_probability is None:
        return result
    return replace(result, prompt_collapse_probability=float(counterpart.prompt_collapse))


def _likelihood(counterpart: Counterpart, samples: Columns, prior: Prior, ejecta_fit: str) -> Array:
    weight = counterpart.viewing.likelihood(samples) if counterpart.viewing else np.ones(len(samples["mass_ratio"]))
    if not (isinstance(prior, DirectPrior) and prior.source.stars):
        return weight
    eos = samples["eos_index"].astype(int)
    stars = stars_of(prior, eos, samples)
    return weight * counterpart.of_matter(prior.eos_set, eos, *stars, prior.source, samples, ejecta_fit)
