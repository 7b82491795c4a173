"""When to stop measuring, and whether to trust what was measured. Each is a function of the state."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from npexp.inference.sampler.adapting import ROUND_SIZE
from npexp.inference.sampler.measured import Measured
from npexp.inference.sampler.measuring import Measuring
from npexp.inference.settings import FastSettings
from npexp.weights import interval_error, ln_mean_and_error, pareto_shape

LARGEST_SHAPE = 0.7  # above it, importance sampling has no reliable error (Vehtari et al., arXiv:1507.02646)
_LARGEST_DISAGREEMENT = 4.0  # in errors: chance gives more once in 16,000 runs
LARGEST_SHIFT = 1.0  # in ln B: a stand-in that is off by a factor e also distorts the posterior
_GROWTH, _LARGEST_BATCH = 0.8, 50_000  # by trial; the second keeps a batch's memory small
# A Gaussian's is 0.64. With 3,000 effective samples, quantiles are then good to 2% of the 90% width.
_INTERVAL_ERROR_AT_UNIT_SIZE = 1.1
_MOST_CALLS_PER_SAMPLE = 45  # by trial: what steady intervals may cost
_PATIENCE = 8  # by trial: with an eighth of the budget spent, a run that would need eight budgets is given up


@dataclass(frozen=True)
class Verdict:
    more: int
    """The size of the next batch, or zero to stop."""
    faults: tuple[str, ...] = ()
    poor_stand_in: bool = False


def verdict(state: Measured, settings: FastSettings) -> Verdict:
    if not state.terms:
        return Verdict(ROUND_SIZE)
    (ln_exact, error), (ln_own, own_error), budget = state.evidence, state.own_evidence, settings.budget
    shortfall = max(settings.effective_samples / max(state.effective_size, 1), (error / settings.target_error) ** 2)
    spent = state.spent
    overdue = spent > budget / _PATIENCE
    fully_paired = state.paired_share == 1
    # More draws would not mend a stand-in that is far off, nor soon one whose correction is most of the error.
    poor = state.target.exact is not None and (
        abs(ln_own - ln_exact) > LARGEST_SHIFT + 2 * error
        or (overdue and not error <= max(settings.target_error, 2 * own_error))
        or (fully_paired and state.effective_size > settings.effective_samples and error > 3 * settings.target_error)
    )
    faults = (_too_few(state, settings),) if shortfall > 1 else _doubts(state)
    if state.calls >= budget or poor or (overdue and spent * shortfall > _PATIENCE * budget):
        return Verdict(0, faults, poor)
    wanted = shortfall if shortfall > 1 else 1 + _GROWTH if faults else _interval_shortfall(state, settings)
    if wanted <= 1:
        return Verdict(0)
    return Verdict(int(np.clip(spent * min(wanted - 1, _GROWTH), ROUND_SIZE // 2, _LARGEST_BATCH)))


def contradicts_guide(state: Measuring) -> bool:
    """Whether the first batch finds an evidence that the first stage, with its rough target, did not."""
    ln_evidence, error = state.own_evidence
    allowed = LARGEST_SHIFT / 2 + _LARGEST_DISAGREEMENT * np.hypot(min(error, 1), state.guide.effective_size**-0.5)
    return len(state.terms) == 1 and not abs(ln_evidence - state.guide.ln_evidence) <= allowed


def diagnostics(state: Measured) -> dict[str, Any]:
    return {
        "sampling_error": state.evidence[1],
        "interval_error": _largest_interval_error(state),
        "pareto_shape": pareto_shape(state.weight),
        "halves_apart": _halves_apart(state),
        "likelihood_calls": state.calls,
        "efficiency": state.effective_size / state.spent,
    }


def _too_few(state: Measured, settings: FastSettings) -> str:
    return (
        f"After {state.calls} waveforms the error of ln B is {state.evidence[1]:.2g} and the effective sample size "
        f"{state.effective_size:.0f}; {settings.target_error:g} and {settings.effective_samples} were asked for. The "
        "hypothesis may not fit the signal; if it should, raise sampler.max_calls."
    )


def _doubts(state: Measured) -> tuple[str, ...]:
    """The signs of a tail or a mode that the proposals miss, although the error looks small."""
    shape, apart, signs = pareto_shape(state.weight), _halves_apart(state), []
    if shape > LARGEST_SHAPE:
        signs.append(f"the largest weights have a Pareto shape of {shape:.2f}, above {LARGEST_SHAPE}")
    if apart > _LARGEST_DISAGREEMENT:
        signs.append(f"the evidences of the run's two halves are {apart:.1f} errors apart")
    reason = f"After {state.calls} waveforms part of the posterior is still drawn too seldom: {', and '.join(signs)}."
    return (f"{reason} Raise sampler.max_calls.",) * bool(signs)


def _halves_apart(state: Measured) -> float:
    """The earlier draws against the later, which differ if the proposals were still finding more of the posterior."""
    halves = np.array_split(np.concatenate(state.own_terms), 2)
    (first, first_error), (second, second_error) = map(ln_mean_and_error, halves)
    return float(np.nan_to_num(abs(first - second) / np.hypot(first_error, second_error), nan=np.inf))


def _largest_interval_error(state: Measured) -> float:
    return max(interval_error(values, state.weight) for values in state.target.reported(state.columns))


def _interval_shortfall(state: Measured, settings: FastSettings) -> float:
    """The factor by which samples must grow for steady intervals. Long tails ask for more, within a limit."""
    needed = (_largest_interval_error(state) / _INTERVAL_ERROR_AT_UNIT_SIZE) ** 2
    return settings.effective_samples * min(needed, _MOST_CALLS_PER_SAMPLE / state.calls)
