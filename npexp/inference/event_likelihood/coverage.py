"""Whether an event likelihood would cover a hypothesis, told from the exploration before any point is paid for."""

import numpy as np
from scipy.special import logsumexp

from npexp.arrays import Array, select
from npexp.gw.model import Model
from npexp.gw.tidal_response import LARGEST_SCALE
from npexp.inference.event_likelihood import SourceLikelihood, source_masses
from npexp.inference.event_likelihood.reading import tidal_scales
from npexp.inference.event_likelihood.reference import ReferencePrior
from npexp.inference.exploration import Exploration, exploration_space
from npexp.inference.findings.doubts import CLEAR_SIGNAL
from npexp.inference.problem import Problem
from npexp.inference.target.shears import TIDES
from npexp.inference.target.space import marginalised_parameters, support_box
from npexp.priors.prior import InformedPrior, Prior
from npexp.weights import effective_size, normalised, resample

_FEWEST_POINTS = 10  # effective ones: with fewer, the exploration may have passed the posterior by
_LEAST_OVERLAP = 0.25  # by trial: a hypothesis that keeps less of the effective size is as quick with fresh draws
_MOST_BEYOND = 0.01  # of the evidence, that might lie at larger tides than the responses reach
_TRIAL_DRAWS = 1000


def covering(problem: Problem, exploration: Exploration, seed: int) -> SourceLikelihood | None:
    """None for a hypothesis that must draw its own points. So must any in noise, where no point is worth keeping."""
    event, prior, common = problem.event, problem.prior, problem.common
    if (
        not isinstance(prior, InformedPrior)
        or exploration.fault
        or exploration.ln_evidence < CLEAR_SIGNAL
        or not {"geocent_time", "phase"} <= marginalised_parameters(common)
        or (prior.source.stars and not Model.of(event).tidal)
    ):
        return None
    reference = ReferencePrior.serving(prior.masses)
    (lows, highs), (own_lows, own_highs) = np.transpose(reference.bounds), np.transpose(prior.bounds)
    box = support_box(reference, common, event.chirp_mass)
    if not (box and (lows <= own_lows).all() and (own_highs <= highs).all()):
        return None
    covered = _overlaps(problem, reference, exploration)
    return SourceLikelihood(event, reference, common, box, exploration, seed) if covered else None


def _overlaps(problem: Problem, reference: ReferencePrior, exploration: Exploration) -> bool:
    prior, rng = problem.prior, np.random.default_rng(0)
    space = exploration_space(problem.event, prior.source, problem.common)
    found = space.masses(exploration.points) | {"explored": exploration.points[:, TIDES]}
    found["latent"] = rng.standard_normal((len(exploration.points), 2))
    ln_likelihood = exploration.ln_weight + found["ln_prior"] - 2 * np.log1p(found["redshift"])
    ln_own, ln_shared = (
        ln_likelihood + law.ln_weight(*source_masses(found), found["latent"]) for law in (prior, reference)
    )
    if not np.isfinite(ln_own).any():
        return False
    own, allowed = normalised(ln_own), np.isfinite(ln_own)
    ln_squares = logsumexp(2 * ln_own[allowed] - ln_shared[allowed])
    overlap = np.exp(2 * logsumexp(ln_own) - logsumexp(ln_shared) - ln_squares)
    if effective_size(own) < _FEWEST_POINTS or not overlap >= _LEAST_OVERLAP:
        return False
    if not prior.source.stars:
        return True
    draws = select(found, resample(own, _TRIAL_DRAWS, rng))

    def beyond(law: Prior, latent: Array) -> float:
        return float(np.mean(tidal_scales(draws, latent, law, reference) > LARGEST_SCALE))

    # The exploration's flat prior tells how much likelier than the others such tides can be.
    within = 1 - beyond(space.prior, draws["explored"])
    return beyond(prior, rng.standard_normal((_TRIAL_DRAWS, 2))) < _MOST_BEYOND * within
