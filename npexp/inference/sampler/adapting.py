"""The first stage: draw, weigh and refit, along a tempered path from the first proposal to the posterior."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from npexp.arrays import Columns, select
from npexp.inference.sampler.pool import Batch, Pool
from npexp.inference.sampler.proposal import Fit, Proposal
from npexp.inference.sampler.target import Target
from npexp.weights import normalised, resample

ROUND_SIZE = 1500  # by trial: a round's waveforms then cost more than its fit
_MOST_ROUNDS = 60  # by trial
SHARPENING_DRAWS, SHARPENING_POWER = 64, 0.6  # by trial; flatter than the posterior, so that its tails are served too
_ROUNDS_PER_SHARPENING, _POWER_PER_SHARPENING = 4, 3.0  # by trial

Watcher = Callable[[Columns], None]
"""It is shown each step's evaluations."""


@dataclass(frozen=True)
class Adapting:
    target: Target
    proposal: Proposal
    pool: Pool = field(default_factory=Pool)
    calls: int = 0
    rounds: int = 0
    power: float = 0.0
    """That tempered the last fit. Zero before the first."""


def step(
    state: Adapting, rng: np.random.Generator, size: int = ROUND_SIZE, source: Proposal | None = None
) -> tuple[Adapting, Columns]:
    """One round, drawn from the state's proposal or from another `source`. Also returns its evaluations."""
    batch = Batch.draw(state.target, source or state.proposal, size, rng)
    pool = state.pool.with_batch(batch)
    fit = Fit.of(state.target.space, pool.columns["point"], pool.ln_weight, rng)
    target = state.target.guided(select(pool.columns, fit.rows), fit.weight, fit.power)
    return Adapting(target, fit.proposal, pool, state.calls + len(batch), state.rounds + 1, fit.power), batch.columns


def sharpened(state: Adapting, rng: np.random.Generator, final: bool = False) -> Adapting:
    """With a target that is accurate for the posterior found so far."""
    rows = resample(normalised(SHARPENING_POWER * state.power * state.pool.ln_weight), SHARPENING_DRAWS, rng)
    target = state.target.sharpened(select(state.pool.columns, rows), None if final else state.power)
    return replace(state, target=target)


def settled(
    state: Adapting, size: float, rng: np.random.Generator, watch: Watcher = lambda _: None, most_calls: float = np.inf
) -> Adapting:
    """After rounds until the pool, untempered, has this effective size."""
    sharp_at = state.power
    for done in range(_MOST_ROUNDS - state.rounds):
        if state.power and (state.pool.effective_size >= size or state.calls >= most_calls):
            break
        if state.power and (done % _ROUNDS_PER_SHARPENING == 0 or 0 < _POWER_PER_SHARPENING * sharp_at < state.power):
            state, sharp_at = sharpened(state, rng), state.power
        state, evaluations = step(state, rng)
        watch(evaluations)
    return state
