"""The fast sampler: adaptive importance sampling of a heterodyned, marginalised likelihood."""

from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from npexp.arrays import select
from npexp.errors import require
from npexp.gw.event import Event
from npexp.gw.heterodyne import SEARCH
from npexp.gw.waveform import Waveform
from npexp.inference.adaptation import (
    ROUND_SIZE,
    SLIVER_DRAWS,
    Adaptation,
    NoSupportFound,
    broad_proposal,
    sampling_space,
)
from npexp.inference.checks import Checks, is_sampled
from npexp.inference.exploration import Exploration, explore
from npexp.inference.findings import with_findings
from npexp.inference.measurement import Measurement, largest_interval_error, measure
from npexp.inference.problem import Problem
from npexp.inference.result import Posterior, Result
from npexp.inference.settings import ROUGH, FastSettings
from npexp.inference.space import Box
from npexp.weights import effective_size

_ALSO_KEPT = ("chirp_mass", "mass_ratio", "redshift", "log_likelihood", "eos_index")
_SETTLED_SIZE = 400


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
    check_waveform(problem.event)
    rng = np.random.default_rng([seed, *b"fast"])
    result = Result.no_support(problem.event.chirp_mass)
    if problem.box:
        exploration = exploration or explore(problem.event, problem.prior.source, problem.common, seed, workers)
        result = _sampled(problem, problem.box, exploration, settings, rng, workers)
    with threadpool_limits(1):
        return with_findings(result, problem, rng)


def _sampled(
    problem: Problem, box: Box, exploration: Exploration, settings: FastSettings, rng: np.random.Generator, workers: int
) -> Result:
    event, common, checks = problem.event, problem.common, Checks()
    checks.merger_time(exploration.fault)
    space = sampling_space(event, problem.prior, common, box)
    direct = sampling_space(event, problem.direct, common, box) if problem.direct else None
    try:
        with threadpool_limits(1):
            fitted, well_explored = exploration.start_for(space, rng)
            start = fitted or broad_proposal(space)
            run = Adaptation(event, start, SEARCH, rng, workers, f"Sampling {event.name}")
            with run.bar:
                if not well_explored:
                    run.sample(2 * ROUND_SIZE, broad_proposal(space) if fitted else start)
                run.settle(_SETTLED_SIZE)
                run.sharpen(_SETTLED_SIZE)
                # A run that cannot count needs only to tell whether it could matter.
                settings = ROUGH if checks.faults else settings
                return _judged(run, measure(run, direct, settings), direct is not None, settings, checks)
    except NoSupportFound:
        checks.expect(False, "The hypothesis reaches the chirp-mass window so barely that no draw landed in it.")
        # As if that sliver fitted as well as the window's average binary.
        rough = {"untrusted_ln_bayes_factor": exploration.ln_evidence - np.log(SLIVER_DRAWS)}
        return Result("unconverged", " ".join(checks.faults), diagnostics=checks.diagnostics | rough)


def run_fast_or_direct(
    problem: Problem, settings: FastSettings, seed: int, exploration: Exploration | None, workers: int
) -> Result:
    """Where the flow is a poor fit, under the direct prior instead; `diagnostics` then has `flow_replaced`."""
    result = run_fast(problem, settings, seed, exploration, workers)
    if not (problem.direct and result.diagnostics.get("poor_flow")):
        return result
    result = run_fast(replace(problem, prior=problem.direct, direct=None), settings, seed, exploration, workers)
    return replace(result, diagnostics=result.diagnostics | {"flow_replaced": True})


def _judged(run: Adaptation, found: Measurement, has_flow: bool, settings: FastSettings, checks: Checks) -> Result:
    columns, weight, error = found.columns, found.weight, found.error
    samples_found = effective_size(weight)
    checks.expect(
        found.converged,
        f"After {run.calls} waveforms the error of ln B is {error:.2g} and the effective sample size "
        f"{samples_found:.0f}; {settings.target_error:g} and {settings.effective_samples} were asked for. The "
        "hypothesis may not fit the signal; if it should, raise sampler.max_calls.",
    )
    posterior = Posterior.of(
        {name: columns[name] for name in columns if is_sampled(name) or name in _ALSO_KEPT}, weight, run.rng
    )
    if run.failed_waveforms > 1e-3 * run.calls:
        heterodyne = run.likelihood.heterodyne
        checks.faults.append(
            f"{run.likelihood.event.waveform} gave no waveform for {run.failed_waveforms} of {run.calls} binaries: "
            f"{heterodyne.waveform.failure(select(run.failed_example, slice(1)), heterodyne.nodes)}"
        )
    likelihood_error = checks.against_exact_likelihood(run.likelihood.event, posterior.samples)
    if has_flow:
        checks.flow_shift(found.ln_own_evidence, found.ln_evidence, found.poor_flow)
    checks.diagnostics |= {
        "sampling_error": error,
        "interval_error": largest_interval_error(columns, weight),
        "likelihood_calls": run.calls,
        "failed_waveforms": run.failed_waveforms,
        "efficiency": samples_found / len(weight),
        "heterodyne_nodes": len(run.likelihood.heterodyne.nodes),
        "extrinsic_draws": run.likelihood.draws,
    }
    total_error = float(np.hypot(error, likelihood_error))
    return Result.judged(checks.faults, found.ln_evidence, total_error, posterior, checks.diagnostics)
