"""The fast sampler's last stage: fresh batches, until the evidence and the intervals are good enough."""

import itertools
from dataclasses import dataclass, replace

import numpy as np

from npexp.arrays import Array, Columns, concatenate, select
from npexp.inference.adaptation import ROUND_SIZE, Adaptation, NoSupportFound
from npexp.inference.checks import LARGEST_FLOW_SHIFT
from npexp.inference.parameters import key_parameters
from npexp.inference.pool import Pool
from npexp.inference.settings import FastSettings
from npexp.inference.space import Space
from npexp.weights import effective_size, interval_error, ln_mean_and_error

_PAIRED_SHARE = 0.15
_FEWEST_PAIRED_SHARE = 0.01
_LARGEST_BATCH = 50_000
_GROWTH = 0.8
# A Gaussian's is 0.64. With 3,000 effective samples, quantiles are good to 2% of the 90% width.
_INTERVAL_ERROR_AT_UNIT_SIZE = 1.1
_MOST_CALLS_PER_SAMPLE = 45


@dataclass(frozen=True)
class Measurement:
    columns: Columns
    weight: Array
    ln_evidence: float
    """Under the direct prior, where a flow stands for one."""
    ln_own_evidence: float
    """Under the prior that was sampled."""
    error: float
    converged: bool
    poor_flow: bool


def measure(run: Adaptation, direct: Space | None, settings: FastSettings) -> Measurement:
    """First over the times that the posterior seems to need, and again over all if it turns out to need more."""
    whole = run.likelihood
    found = _batches(run, direct, settings, drop_times=True)
    if not run.presses_on_dropped_times(found.columns, found.weight):
        return found
    run.likelihood = replace(run.likelihood, heterodyne=whole.heterodyne, window=whole.window)
    return _batches(run, direct, settings, drop_times=False)


def _batches(run: Adaptation, direct: Space | None, settings: FastSettings, drop_times: bool) -> Measurement:
    """The evidence weighs each batch by its own proposal alone, which leaves it unbiased.

    The posterior weighs them against a mixture of proposals, which steadies its tails. A proposal that was fitted to a
    point would lower that point's weight, so batches go into two pools in turn, each drawn from a fit to the other.
    """
    budget, settled, pools = settings.budget, run.pool, (Pool(), Pool())
    ln_scale = float(np.logaddexp.reduce(settled.ln_weight))
    own_terms: list[Array] = []
    terms: list[Array] = []
    size, paired_share, first_call = ROUND_SIZE, _PAIRED_SHARE, run.calls
    for pool in itertools.cycle(pools):
        run.pool = pool
        batch = run.sample(size)
        if drop_times and not terms:
            run.drop_idle_times(batch)
        own_terms.append(np.exp(batch["ln_weight"] - ln_scale))
        terms.append(_direct_terms(run, direct, batch, ln_scale, paired_share) if direct else own_terms[-1])
        filled = [own for own in pools if own.drawn]
        weight = np.concatenate([pool.drawn * np.exp(pool.ln_weight - ln_scale) for pool in filled])
        forbidden = np.zeros(sum(pool.drawn for pool in filled) - len(weight))
        (ln_own, own_error), (ln_evidence, error) = (
            ln_mean_and_error(np.concatenate([*parts, forbidden])) for parts in (own_terms, terms)
        )
        samples_found = effective_size(weight) if weight.any() else 0.0
        shortfall = max(settings.effective_samples / max(samples_found, 1), (error / settings.target_error) ** 2)
        spent = run.calls - first_call
        hopeless = spent > budget / 8 and spent * shortfall > 8 * budget
        # More draws would not mend a flow that is far off, nor soon one whose correction is most of the error.
        poor_flow = abs(ln_own - ln_evidence) > LARGEST_FLOW_SHIFT + 2 * error or (
            spent > budget / 8 and not error <= max(settings.target_error, 2 * own_error)
        )
        columns = concatenate([pool.columns for pool in filled])
        if run.calls >= budget or hopeless or (direct and poor_flow):
            break
        wanted = shortfall if shortfall > 1 else _interval_shortfall(columns, weight, run.calls, settings)
        if wanted <= 1:
            break
        if error > 1.3 * own_error:
            paired_share = min(2 * paired_share, 1.0)
        run.refit(settled, for_tails=True)
        size = int(np.clip(len(weight) * min(wanted - 1, _GROWTH), ROUND_SIZE // 2, _LARGEST_BATCH))
    if not samples_found:
        raise NoSupportFound
    return Measurement(columns, weight, ln_evidence + ln_scale, ln_own + ln_scale, error, shortfall <= 1, poor_flow)


def largest_interval_error(columns: Columns, weight: Array) -> float:
    return max(interval_error(values, weight) for values in key_parameters(columns))


def _interval_shortfall(columns: Columns, weight: Array, calls: int, settings: FastSettings) -> float:
    """The factor by which samples must grow for steady intervals. Long tails ask for more, within a limit."""
    error = largest_interval_error(columns, weight)
    equivalent_size = _INTERVAL_ERROR_AT_UNIT_SIZE**2 / max(error, 1e-9) ** 2
    return min(
        settings.effective_samples / equivalent_size, _MOST_CALLS_PER_SAMPLE * settings.effective_samples / calls
    )


def _direct_terms(run: Adaptation, direct: Space, columns: Columns, ln_scale: float, share: float) -> Array:
    """Terms whose mean is the direct prior's evidence, from points drawn under a flow.

    Every point predicts its direct weight from the flow's tides. A random few, likelier the more they weigh, get
    the direct prior's tides at the same latents and random numbers, and their misses correct the whole.
    """
    ln_factor = columns["ln_weight"] - columns["ln_prior"] + direct.masses(columns["point"])["ln_prior"] - ln_scale
    predicted = np.exp(ln_factor)
    if not predicted.any():
        return predicted
    chance = np.clip(share * predicted / predicted.mean(), share * _FEWEST_PAIRED_SHARE / _PAIRED_SHARE, 1.0)
    paired = np.flatnonzero((run.rng.random(len(chance)) < chance) & np.isfinite(ln_factor))
    terms = predicted.copy()
    if len(paired):
        pairs = select(columns, paired)
        ln_marginal = run.evaluate(direct.binaries(pairs["point"])[1], pairs["random"])["ln_marginal"]
        true = np.exp(ln_factor[paired] + ln_marginal - pairs["ln_marginal"])
        terms[paired] += (true - predicted[paired]) / chance[paired]
    return terms
