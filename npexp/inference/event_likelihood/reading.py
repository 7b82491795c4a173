"""A hypothesis as a sum over an event likelihood's points.

Each point's weight is predicted from its stored response to the hypothesis's tides. Those that weigh enough are then
evaluated exactly, so the prediction sets only the cost.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from npexp.arrays import Array, Columns, concatenate, inside_unit_interval, select
from npexp.gw.nodes import FINAL
from npexp.inference.event_likelihood import Block, SourceLikelihood, source_masses
from npexp.inference.event_likelihood.reference import ReferencePrior, responses
from npexp.inference.parameters import KEY_TIDES
from npexp.inference.problem import Problem
from npexp.inference.sampler.adapting import Watcher
from npexp.inference.sampler.measured import Measured, ln_emphasis
from npexp.inference.sampler.screening import screened
from npexp.inference.sampler.stopping import Verdict, verdict
from npexp.inference.settings import FastSettings
from npexp.inference.target.binaries import MOST_FAILED, BinaryTarget, sampling_space
from npexp.inference.target.shears import TIDES
from npexp.priors.binary import lambda_tilde
from npexp.priors.prior import Prior
from npexp.weights import choose, effective_size, normalised

_CANDIDATES, _BLIND_SHARE = 4, 0.05  # by trial: a point's draws of the tides, and the share that is chosen blindly
_POINT_COST = 0.15  # of an exact evaluation: about what a point costs with harmonics, or among several hypotheses
_LEAST_EFFICIENCY = 0.4  # of the reference's own, by trial: below it, fresh draws cost less
_HEAVIEST = 10  # of a block's weights
_FARTHEST = 7.0  # within the base of every space
_GROUPS = 64  # they give a correlation to 0.12


@dataclass(frozen=True, kw_only=True)
class Reading(Measured):
    ln_unit: float = 0.0
    batches: tuple[Columns, ...] = ()

    @property
    def unit(self) -> float:
        return self.ln_unit

    @cached_property
    def columns(self) -> Columns:
        return concatenate(list(self.batches))

    @cached_property
    def weight(self) -> Array:
        return np.exp(self.columns["ln_weight"] - self.unit)

    def error_by_group(self) -> list[float]:
        """What fixed groups of the stored points add to the error of ln B. For two hypotheses on the same points, the
        sum of their products is the covariance."""
        terms = np.concatenate(self.terms)
        shifts = np.bincount(np.arange(len(terms)) % _GROUPS, terms / terms.mean() - 1)
        return list((shifts * self.evidence[1] / (np.linalg.norm(shifts) or 1)).round(6).tolist())


def read(
    stored: SourceLikelihood, problem: Problem, settings: FastSettings, rng: np.random.Generator, watch: Watcher
) -> tuple[Reading, Verdict] | None:
    """None unless the points serve the hypothesis well, and it passes the sampler's checks on them."""
    event, common, box = problem.event, problem.common, stored.space.box
    space = sampling_space(event, problem.prior, common, box)
    direct = sampling_space(event, problem.direct, common, box) if problem.direct else None
    state = Reading(target=BinaryTarget(space, stored.exact, FINAL, direct), calls=stored.guide.facts["calls"])
    while (outcome := verdict(state, settings)).more:
        block, first = stored.block(number := len(state.batches)), not state.batches
        found = _predicted(block, space.prior, stored.prior, rng)
        if block.facts["failed"] > MOST_FAILED or not np.isfinite(found.ln_wanted).any():
            return None
        if first:
            state = replace(state, ln_unit=float(found.ln_wanted.max()))
        allowed = np.flatnonzero(found.ln_share > -np.inf)
        kept, ln_chance = screened(found.ln_wanted[allowed], _POINT_COST, rng, settings.effective_samples)
        rows = allowed[kept]
        random = stored.noise(number).random((len(block), state.target.random_numbers))[rows]
        points = block.columns["point"][rows]
        points[:, TIDES] = found.latent[rows]
        columns = state.target(points, random) | {"point": points, "random": random}
        ln_spacing = block.columns["ln_spacing"][rows] - found.ln_share[rows] - ln_chance
        columns["ln_weight"] = ln_spacing + columns["ln_prior"] + columns["ln_marginal"]
        if first and not _serves(block, columns["ln_weight"] + found.ln_emphasis[rows]):
            return None
        state, evaluations = state.counting(columns, rows, len(block), block.facts["drawn"], rng)
        state = replace(state, batches=(*state.batches, columns))
        for evaluated in evaluations:
            watch(evaluated)
    sound = outcome.poor_stand_in or (not outcome.faults and state.target.covers(state.columns, state.weight))
    return (state, outcome) if sound else None


def tidal_scales(columns: Columns, latent: Array, prior: Prior, reference: ReferencePrior) -> Array:
    """Λ̃ under the prior over the reference's, for allowed points."""
    masses, q = source_masses(columns), columns["mass_ratio"]
    own, base = (law.tides(*masses, latent) for law in (prior, reference))
    return lambda_tilde(q, own["lambda_1"], own["lambda_2"]) / lambda_tilde(q, base["lambda_1"], base["lambda_2"])


class _Prediction(NamedTuple):
    """For each point."""

    ln_wanted: Array
    """Its weight, times the emphasis on long tails."""
    latent: Array
    """Of its tides, which are chosen among a few by how much each is wanted."""
    ln_share: Array
    """How many times its due that choice had. It is −∞ where the prior forbids the point."""
    ln_emphasis: Array


def _predicted(block: Block, prior: Prior, reference: ReferencePrior, rng: np.random.Generator) -> _Prediction:
    columns, count = block.columns, _CANDIDATES if prior.source.stars else 1
    latent = rng.standard_normal((len(block), count, 2))
    latent[..., 0] = ndtri(inside_unit_interval((np.arange(count) + rng.random((len(block), count))) / count))
    latent = latent.clip(-_FARTHEST, _FARTHEST)
    masses = {name: np.repeat(columns[name], count) for name in ("mass_1", "mass_2", "mass_ratio", "redshift")}
    flat = latent.reshape(-1, 2)
    ln_prior, scales = prior.ln_weight(*source_masses(masses), flat), np.ones(len(flat))
    if prior.source.stars and (allowed := np.isfinite(ln_prior)).any():
        scales[allowed] = tidal_scales(select(masses, allowed), flat[allowed], prior, reference)
    ln_terms = ln_prior.reshape(-1, count) + responses(columns, scales.reshape(-1, count))
    ln_rest = columns["ln_likelihood_weight"]
    reported = np.repeat(columns["reported"], count, axis=0)
    reported[:, KEY_TIDES] *= scales[:, None]
    emphasis = ln_emphasis(list(reported.T), (ln_rest[:, None] + ln_terms).ravel()).reshape(-1, count)
    ln_terms += emphasis
    peak = np.nan_to_num(ln_terms.max(axis=1), neginf=0.0)
    terms = np.exp(ln_terms - peak[:, None])
    chances = (terms + _BLIND_SHARE / count) * np.isfinite(ln_terms)
    chosen = np.arange(len(block)), choose(chances, rng)
    with np.errstate(divide="ignore"):
        ln_share = np.log(count * chances[chosen] / np.maximum(chances.sum(axis=1), 1e-300))
        return _Prediction(ln_rest + peak + np.log(terms.mean(axis=1)), latent[chosen], ln_share, emphasis[chosen])


def _serves(block: Block, ln_wanted: Array) -> bool:
    """Whether a hypothesis with these evaluations gets enough from the block, beside what the reference gets."""
    ln_weight = block.columns["ln_weight"]
    reference = ln_weight + ln_emphasis(list(block.columns["reported"].T), ln_weight)
    return _steady_size(ln_wanted) >= _LEAST_EFFICIENCY * _steady_size(reference)


def _steady_size(ln_weight: Array) -> float:
    """The effective size with the few heaviest weights cut down to the next, since in one block they are chance."""
    ceiling = np.sort(ln_weight)[-_HEAVIEST:][0]
    return effective_size(normalised(np.minimum(ln_weight, ceiling))) if ceiling > -np.inf else 0.0
