"""The second stage: fresh batches, which alone count.

The evidence weighs each batch by its own proposal, which leaves it unbiased. The posterior weighs them against a
mixture of proposals, which steadies its tails. A proposal that was fitted to a point would lower that point's weight,
so batches go into two halves in turn, each drawn from a fit to the other.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from npexp.arrays import Array, Columns, concatenate, select
from npexp.inference.sampler.measured import Measured, ln_emphasis
from npexp.inference.sampler.pool import Batch, Pool
from npexp.inference.sampler.proposal import Fit, Proposal
from npexp.inference.sampler.screening import screened

_DEAREST_SCREEN = 0.6  # of the target's cost: a dearer one saves nothing, even if it is never wrong


@dataclass(frozen=True, kw_only=True)
class Measuring(Measured):
    proposal: Proposal
    guide: Pool
    """The first stage's points. They shape proposals, and their evidence is the unit of the terms."""
    shortcuts: bool = True
    """Whether draws may be screened by a rough target."""
    halves: tuple[Pool, Pool] = field(default_factory=lambda: (Pool(), Pool()))
    """The one that was filled last is first."""

    @cached_property
    def unit(self) -> float:
        return self.guide.ln_evidence

    @cached_property
    def columns(self) -> Columns:
        return concatenate([half.columns for half in self.halves if half.columns])

    @cached_property
    def weight(self) -> Array:
        return np.concatenate([half.drawn * np.exp(half.ln_weight - self.unit) for half in self.halves if half.columns])


def step(
    state: Measuring, rng: np.random.Generator, size: int, wanted: float = np.inf
) -> tuple[Measuring, list[Columns]]:
    """One more batch, towards the `wanted` effective size. Also returns the evaluations that it took."""
    state = _refitted(state, rng) if state.terms else state
    target = state.target
    rough, cost = target.rough or (target, 1.0)
    screening = state.shortcuts and cost <= _DEAREST_SCREEN
    batch = whole = Batch.draw(rough if screening else target, state.proposal, size, rng)
    rows = np.arange(len(whole))
    if screening:
        ln_weight = whole.columns["ln_weight"]
        ln_weight = ln_weight + ln_emphasis(target.reported(whole.columns), ln_weight)
        rows, ln_chance = screened(ln_weight, cost, rng, wanted)
        batch = whole.evaluated_by(target, rows, ln_chance)
    state, evaluations = state.counting(batch.columns, rows, len(whole), batch.drawn, rng)
    halves = state.halves[1].with_batch(batch), state.halves[0]
    return replace(state, halves=halves), [whole.columns] * screening + evaluations


def _refitted(state: Measuring, rng: np.random.Generator) -> Measuring:
    """To the last half and the guide, each counting by its effective size, with more draws in the long tails."""
    pools = (state.halves[0], state.guide)
    columns = concatenate([pool.columns for pool in pools])
    ln_weight = np.concatenate([pool.ln_effective_weight for pool in pools])
    ln_weight += ln_emphasis(state.target.reported(columns), ln_weight)
    fit = Fit.of(state.target.space, columns["point"], ln_weight, rng)
    target = state.target.guided(select(columns, fit.rows), fit.weight, fit.power)
    return replace(state, target=target, proposal=fit.proposal)
