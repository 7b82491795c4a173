"""The fast sampler: adaptive importance sampling of a heterodyned, marginalised likelihood."""

import itertools
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from npexp.arrays import Array, Columns, concatenate, select
from npexp.errors import require
from npexp.gw.event import Event
from npexp.gw.heterodyne import SEARCH
from npexp.gw.waveform import Waveform
from npexp.inference.adaptation import ROUND_SIZE, Adaptation, NoSupportFound, sampling_space
from npexp.inference.checks import LARGEST_FLOW_SHIFT, Checks, is_sampled
from npexp.inference.exploration import Exploration, explore
from npexp.inference.matter import with_matter
from npexp.inference.parameters import key_parameters
from npexp.inference.pool import Pool
from npexp.inference.problem import Problem
from npexp.inference.proposal import Proposal
from npexp.inference.result import Posterior, Result
from npexp.inference.settings import FastSettings
from npexp.inference.space import Space
from npexp.weights import effective_size, interval_error, ln_mean_and_error

_ALSO_KEPT = ("chirp_mass", "mass_ratio", "redshift", "log_likelihood", "eos_index")
_SETTLED_SIZE = 400
_PAIRED_SHARE = 0.15
_FEWEST_PAIRED_SHARE = 0.01
_LARGEST_BATCH = 50_000
_GROWTH = 0.8
_TIME_EDGE = 0.002
# A Gaussian's is 0.64. With 3,000 effective samples, quantiles are good to 2% of the 90% width.
_INTERVAL_ERROR_AT_UNIT_SIZE = 1.1
_MOST_CALLS_PER_SAMPLE = 45


def check_waveform(event: Event) -> None:
    require(
        Waveform.of(event).simple_phase,
        f"{event.waveform} depends on the orbital phase through more than its main harmonic, so the fast sampler's "
        "shortcuts do not hold for it: use sampler=dynesty, which treats it exactly.",
    )


def run_fast(
    problem: Problem,
    settings: FastSettings | None = None,
    seed: int = 0,
    exploration: Exploration | None = None,
    workers: int = 1,
) -> Result:
    """Pass the same `exploration` to every hypothesis of one event and source, to pay for it once."""
    settings = settings or FastSettings()
    settings.check()
    event, common = problem.event, problem.common
    check_waveform(event)
    if problem.box is None:
        return Result.no_support(event.chirp_mass)
    space = sampling_space(event, problem.prior, common, problem.box)
    direct = sampling_space(event, problem.direct, common, problem.box) if problem.direct else None
    rng = np.random.default_rng([seed, *b"fast"])
    try:
        exploration = exploration or explore(event, problem.prior.source, common, seed, workers)
        if exploration.fault:
            return Result("unconverged", exploration.fault)
        with threadpool_limits(1):
            start, well_explored = exploration.start_for(space, rng)
            run = Adaptation(event, start, SEARCH, rng, workers, f"Sampling {event.name}")
            with run.bar:
                if not well_explored:
                    run.sample(2 * ROUND_SIZE, Proposal.base(space))
                run.settle(_SETTLED_SIZE)
                run.sharpen(_SETTLED_SIZE)
                return with_matter(_measure(run, direct, settings), problem, rng)
    except NoSupportFound:
        return Result(
            "unconverged", "The hypothesis reaches the chirp-mass window so barely that no draw landed in it."
        )


def run_fast_or_direct(
    problem: Problem, settings: FastSettings, seed: int, exploration: Exploration | None, workers: int
) -> Result:
    """Where the flow is a poor fit, under the direct prior instead; `diagnostics` then has `flow_replaced`."""
    result = run_fast(problem, settings, seed, exploration, workers)
    if not (problem.direct and result.diagnostics.get("poor_flow")):
        return result
    result = run_fast(replace(problem, prior=problem.direct, direct=None), settings, seed, exploration, workers)
    return replace(result, diagnostics=result.diagnostics | {"flow_replaced": True})


def _measure(run: Adaptation, direct: Space | None, settings: FastSettings) -> Result:
    """Fresh batches. The evidence weighs each by its own proposal alone, which leaves it unbiased.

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
        if not terms:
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

    checks = Checks()
    checks.expect(
        shortfall <= 1,
        f"After {run.calls} waveforms the error of ln B is {error:.2g} and the effective sample size "
        f"{samples_found:.0f}; {settings.target_error:g} and {settings.effective_samples} were asked for. The "
        "hypothesis may not fit the signal; if it should, raise sampler.max_calls.",
    )
    posterior = Posterior.of(
        {name: columns[name] for name in columns if is_sampled(name) or name in _ALSO_KEPT}, weight, run.rng
    )
    _check_time_window(checks, run, columns["lagged_time"], weight / weight.sum())
    checks.expect(
        run.failed_waveforms <= 1e-3 * run.calls,
        f"LAL gave no waveform for {run.failed_waveforms} of {run.calls} binaries.",
    )
    likelihood_error = checks.against_exact_likelihood(run.likelihood.event, posterior.samples)
    if direct:
        checks.flow_shift(ln_own, ln_evidence, poor_flow)
    checks.diagnostics |= {
        "sampling_error": error,
        "interval_error": _interval_error(columns, weight),
        "likelihood_calls": run.calls,
        "failed_waveforms": run.failed_waveforms,
        "efficiency": samples_found / len(weight),
        "heterodyne_nodes": len(run.likelihood.heterodyne.nodes),
        "extrinsic_draws": run.likelihood.draws,
    }
    total_error = float(np.hypot(error, likelihood_error))
    return Result.judged(checks.faults, ln_evidence + ln_scale, total_error, posterior, checks.diagnostics)


def _interval_error(columns: Columns, weight: Array) -> float:
    return max(interval_error(values, weight) for values in key_parameters(columns))


def _interval_shortfall(columns: Columns, weight: Array, calls: int, settings: FastSettings) -> float:
    """The factor by which samples must grow for steady intervals. Long tails ask for more, within a limit."""
    error = _interval_error(columns, weight)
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


def _check_time_window(checks: Checks, run: Adaptation, times: Array, weight: Array) -> None:
    """The times that the likelihood dropped must not have cut into the posterior."""
    share = float(weight[run.likelihood.near_dropped_times(times, _TIME_EDGE)].sum())
    checks.diagnostics["time_edge_weight"] = share
    checks.expect(share <= 3e-3, f"{share:.1%} of the posterior lies at the edge of the times that were summed over.")
