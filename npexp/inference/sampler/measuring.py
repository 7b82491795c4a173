"""The second stage: fresh batches, which alone count.

The evidence weighs each batch by its own proposal, which leaves it unbiased. The posterior weighs them against a
mixture of proposals, which steadies its tails. A proposal that was fitted to a point would lower that point's weight,
so batches go into two halves in turn, each drawn from a fit to the other.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from npexp.arrays import Array, Columns, concatenate, select
from npexp.inference.sampler.correction import corrected_terms
from npexp.inference.sampler.pool import Batch, Pool
from npexp.inference.sampler.proposal import Fit, Proposal
from npexp.inference.sampler.target import Target
from npexp.weights import effective_size, ln_mean_and_error, normalised, tail_emphasis

# By trial. The share doubles while the correction raises the error by more than this factor.
_PAIRED_SHARE, _CORRECTED_ERROR = 0.15, 1.3


@dataclass(frozen=True)
class Measuring:
    target: Target
    proposal: Proposal
    guide: Pool
    """The first stage's points. They shape proposals, and their evidence is the unit of the terms."""
    calls: int = 0
    """Of both stages."""
    may_trim: bool = True
    halves: tuple[Pool, Pool] = field(default_factory=lambda: (Pool(), Pool()))
    """The one that was filled last is first."""
    own_terms: tuple[Array, ...] = ()
    """For each batch, one for each draw. Their mean is the target's evidence."""
    terms: tuple[Array, ...] = ()
    """The same for the exact target."""
    paired_share: float = _PAIRED_SHARE

    @cached_property
    def columns(self) -> Columns:
        return concatenate([half.columns for half in self.halves if half.columns])

    @cached_property
    def weight(self) -> Array:
        """The posterior's, of `columns`."""
        unit = self.guide.ln_evidence
        return np.concatenate([half.drawn * np.exp(half.ln_weight - unit) for half in self.halves if half.columns])

    @property
    def effective_size(self) -> float:
        return effective_size(self.weight) if self.weight.any() else 0.0

    @cached_property
    def evidence(self) -> tuple[float, float]:
        """The exact target's: its logarithm, and the error of that."""
        return self._evidence(self.terms)

    @cached_property
    def own_evidence(self) -> tuple[float, float]:
        return self._evidence(self.own_terms)

    def _evidence(self, terms: tuple[Array, ...]) -> tuple[float, float]:
        ln_mean, error = ln_mean_and_error(np.concatenate(terms))
        return ln_mean + self.guide.ln_evidence, error


def step(state: Measuring, rng: np.random.Generator, size: int) -> tuple[Measuring, list[Columns]]:
    """One more batch. Also returns the evaluations that it took."""
    state = _refitted(state, rng) if state.terms else state
    batch, unit = Batch.draw(state.target, state.proposal, size, rng), state.guide.ln_evidence
    columns, evaluations = batch.columns, [batch.columns]
    terms = own_terms = np.exp(columns["ln_weight"] - unit)
    if exact := state.target.exact:

        def ln_miss(rows: Array) -> Array:
            evaluations.append(exact(columns["point"][rows], columns["random"][rows]))
            return evaluations[-1]["ln_marginal"] - columns["ln_marginal"][rows]

        ln_predicted = columns["ln_weight"] - unit - columns["ln_prior"] + exact.space.ln_prior(columns["point"])
        terms = corrected_terms(ln_predicted, ln_miss, state.paired_share, rng)
    both = np.zeros((2, batch.drawn))
    both[:, np.arange(len(batch)) * batch.drawn // len(batch)] = own_terms, terms  # spread among the forbidden draws
    return replace(
        state,
        target=state.target.trimmed(columns) if state.may_trim and not state.terms else state.target,
        calls=state.calls + sum(len(own["ln_marginal"]) for own in evaluations),
        halves=(state.halves[1].with_batch(batch), state.halves[0]),
        own_terms=(*state.own_terms, both[0]),
        terms=(*state.terms, both[1]),
    ), evaluations


def _refitted(state: Measuring, rng: np.random.Generator) -> Measuring:
    """To the last half and the guide, each counting by its effective size, with more draws in the long tails."""
    pools = (state.halves[0], state.guide)
    columns = concatenate([pool.columns for pool in pools])
    ln_weight = np.concatenate([pool.ln_effective_weight for pool in pools])
    posterior = normalised(ln_weight)
    emphasis = np.max([tail_emphasis(values, posterior) for values in state.target.reported(columns)], axis=0)
    fit = Fit.of(state.target.space, columns["point"], ln_weight + np.log(emphasis), rng)
    noisy = state.evidence[1] > _CORRECTED_ERROR * state.own_evidence[1]
    return replace(
        state,
        target=state.target.guided(select(columns, fit.rows), fit.weight, fit.power),
        proposal=fit.proposal,
        paired_share=min(state.paired_share * (1 + noisy), 1.0),
    )
