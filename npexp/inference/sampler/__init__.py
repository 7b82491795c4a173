"""Adaptive importance sampling of any `Target`. It knows nothing of gravitational waves."""

import numpy as np

from npexp.inference.sampler.adapting import Adapting, Watcher, settled, sharpened
from npexp.inference.sampler.measuring import Measuring, step
from npexp.inference.sampler.stopping import Verdict, contradicts_guide, verdict
from npexp.inference.sampler.target import NoSupportFound
from npexp.inference.settings import FastSettings

SETTLED_SIZE = 400  # enough for two components; measuring goes on adapting
_USUAL_CALLS = 10_000  # half those of a weak signal, since a waveform in noise needs every time and more nodes


def sample(
    state: Adapting,
    settings: FastSettings,
    rng: np.random.Generator,
    watch: Watcher = lambda _: None,
    fallback: FastSettings | None = None,
) -> tuple[Measuring, Verdict]:
    """The target is rough at first, and later screened and trimmed. If measuring belies that, it starts again without.

    A run that has cost as much as a usual one need only meet the `fallback`.
    """

    def measured(start: Adapting, shortcuts: bool) -> tuple[Measuring, Verdict]:
        """With `shortcuts`, it may return while more is wanted."""
        target, guide = start.target, start.pool
        target = target.trimmed(guide.columns | {"ln_weight": guide.ln_weight}) if shortcuts else target
        state = Measuring(target=target, proposal=start.proposal, guide=guide, calls=start.calls, shortcuts=shortcuts)
        while (outcome := verdict(state, fallback if fallback and state.calls > _USUAL_CALLS else settings)).more:
            if shortcuts and state.terms and contradicts_guide(state):
                break
            state, evaluations = step(state, rng, outcome.more, settings.effective_samples)
            for columns in evaluations:
                watch(columns)
        return state, outcome

    state = sharpened(settled(state, SETTLED_SIZE, rng, watch), rng, final=True)
    found, outcome = measured(state, shortcuts=True)
    if outcome.more or not found.target.covers(found.columns, found.weight):
        again = settled(Adapting(state.target, found.proposal, calls=found.calls), SETTLED_SIZE, rng, watch)
        found, outcome = measured(sharpened(again, rng, final=True), shortcuts=False)
    if not found.effective_size:
        raise NoSupportFound
    return found, outcome
