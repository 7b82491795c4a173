"""Adaptive importance sampling of any `Target`. It knows nothing of gravitational waves."""

import numpy as np

from npexp.inference.sampler.adapting import Adapting, Watcher, settled, sharpened
from npexp.inference.sampler.measuring import Measuring, step
from npexp.inference.sampler.stopping import Verdict, contradicts_guide, verdict
from npexp.inference.sampler.target import NoSupportFound
from npexp.inference.settings import FastSettings

SETTLED_SIZE = 400  # enough for two components; measuring goes on adapting


def sample(
    state: Adapting, settings: FastSettings, rng: np.random.Generator, watch: Watcher = lambda _: None
) -> tuple[Measuring, Verdict]:
    """The target is rough at first, and later screened and trimmed. If measuring belies that, it starts again without."""
    state = sharpened(settled(state, SETTLED_SIZE, rng, watch), rng, final=True)
    found, outcome = _measured(state, settings, rng, watch, shortcuts=True)
    if outcome.more or not found.target.covers(found.columns, found.weight):
        state = Adapting(state.target, found.proposal, calls=found.calls)
        state = sharpened(settled(state, SETTLED_SIZE, rng, watch), rng, final=True)
        found, outcome = _measured(state, settings, rng, watch, shortcuts=False)
    if not found.effective_size:
        raise NoSupportFound
    return found, outcome


def _measured(
    start: Adapting, settings: FastSettings, rng: np.random.Generator, watch: Watcher, shortcuts: bool
) -> tuple[Measuring, Verdict]:
    """With `shortcuts`, it may return while more is wanted."""
    state = Measuring(
        target=start.target, proposal=start.proposal, guide=start.pool, calls=start.calls, shortcuts=shortcuts
    )
    while (outcome := verdict(state, settings)).more and not (shortcuts and state.terms and contradicts_guide(state)):
        state, evaluations = step(state, rng, outcome.more)
        for columns in evaluations:
            watch(columns)
    return state, outcome
