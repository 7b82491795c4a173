"""The fast sampler: adaptive importance sampling of a heterodyned, marginalised likelihood."""

from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from npexp.arrays import Columns, select
from npexp.errors import require
from npexp.gw.event import Event
from npexp.gw.model import Model
from npexp.gw.nodes import FINEST
from npexp.inference.event_likelihood import SourceLikelihood, Workbench
from npexp.inference.event_likelihood.coverage import covering
from npexp.inference.event_likelihood.reading import read
from npexp.inference.exploration import Exploration, exploration_for
from npexp.inference.findings.additions import with_findings
from npexp.inference.findings.checks import Checks, is_sampled
from npexp.inference.parameters import with_derived
from npexp.inference.problem import Problem
from npexp.inference.result import Posterior, Result
from npexp.inference.sampler import SETTLED_SIZE, sample
from npexp.inference.sampler.measured import Measured
from npexp.inference.sampler.proposal import SUPPORT_DRAWS, Proposal
from npexp.inference.sampler.stopping import Verdict, diagnostics
from npexp.inference.sampler.target import NoSupportFound
from npexp.inference.settings import ROUGH, FastSettings
from npexp.inference.target.binaries import MOST_FAILED, BinaryTarget, sampling_space
from npexp.inference.target.space import Box
from npexp.memory import Memory, ShortMemory
from npexp.progress import progress_bar

_ALSO_KEPT = ("chirp_mass", "mass_ratio", "redshift", "log_likelihood", "network_matched_filter_snr", "eos_index")
RULED_OUT = 20.0  # in ln B, below the exploration's: far beyond what a population loses by its wider range of masses
# One that lies this far below even at its ceiling gets only the calls in which a weak signal's posterior is found.
_HOPELESS, _HOPELESS_CALLS = 12.0, 6000
_FITS_ONLY_NOISE = 3.0  # in ln B: noise reaches it less than once in twenty
_MENDABLE = 0.5  # in ln L: the finest heterodyne is about five times as accurate, which brings this within the check


def check_waveform(event: Event) -> None:
    require(
        Model.of(event).orders,
        f"{event.waveform} cannot be split into harmonics of the orbital phase, as the fast sampler needs: use "
        "sampler=dynesty, which treats it exactly.",
    )


def run_fast(
    problem: Problem,
    settings: FastSettings | None = None,
    seed: int = 0,
    exploration: Exploration | None = None,
    workers: int = 1,
    memory: Memory | None = None,
) -> Result:
    """Pass the same `exploration` to every hypothesis of one event and source, to pay for it once. They then share the
    event likelihood's points too, which a `memory` keeps beyond this process."""
    settings = settings or FastSettings()
    settings.check()
    check_waveform(problem.event)
    rng, bench = np.random.default_rng([seed, *b"fast"]), Workbench(memory or ShortMemory(), workers)
    exploration = exploration or exploration_for(problem, seed, workers)
    if not (problem.box and exploration):
        return with_findings(Result.no_support(problem.event.chirp_mass), problem, rng)
    with threadpool_limits(1), progress_bar(f"Sampling {problem.event.name}", "waveforms") as bar:
        stored, result = covering(problem, exploration, seed), None
        if stored:
            result = _read(problem, stored.held(replace(bench, watch=_Tally(bar))), settings, _Tally(bar), rng)
        result = result or _sampled(problem, problem.box, exploration, settings, _Tally(bar), rng, workers)
        return with_findings(result, problem, rng)


def run_fast_or_direct(
    problem: Problem, settings: FastSettings, seed: int, exploration: Exploration | None, workers: int, memory: Memory
) -> Result:
    """Where the flow is a poor fit, under the direct prior instead; `diagnostics` then has `flow_replaced`."""
    result = run_fast(problem, settings, seed, exploration, workers, memory)
    if not (problem.direct and result.diagnostics.get("poor_flow")):
        return result
    result = run_fast(replace(problem, prior=problem.direct, direct=None), settings, seed, exploration, workers, memory)
    return replace(result, diagnostics=result.diagnostics | {"flow_replaced": True})


@dataclass
class _Tally:
    """Watches the sampler's evaluations."""

    bar: Any
    seen: int = 0
    failed: int = 0
    failed_binary: Columns = field(default_factory=dict)

    def __call__(self, columns: Columns) -> None:
        self.seen += len(columns["waveform_failed"])
        failed = np.flatnonzero(columns["waveform_failed"])
        self.failed += len(failed)
        self.failed_binary = select(columns, failed[:1]) if len(failed) else self.failed_binary
        self.bar.update(len(columns["waveform_failed"]))


def _read(
    problem: Problem, stored: SourceLikelihood, settings: FastSettings, tally: _Tally, rng: np.random.Generator
) -> Result | None:
    """None if the event likelihood does not serve after all."""
    with suppress(NoSupportFound):
        checks, likelihood_error = stored.checks
        if not checks.faults and (outcome := read(stored, problem, settings, rng, tally)):
            shared = [*outcome[0].error_by_group(), likelihood_error]
            checks.diagnostics |= {"shared_points": stored.key, "shared_errors": shared}
            return _judged(*outcome, tally, checks, rng, likelihood_error)
    return None


def _sampled(
    problem: Problem,
    box: Box,
    exploration: Exploration,
    settings: FastSettings,
    tally: _Tally,
    rng: np.random.Generator,
    workers: int,
) -> Result:
    """With points of the hypothesis's own."""
    event, common, checks = problem.event, problem.common, Checks()
    checks.merger_time(exploration.fault)
    space = sampling_space(event, problem.prior, common, box)
    direct = sampling_space(event, problem.direct, common, box) if problem.direct else None
    try:
        relaxed, fallback, broad = settings.relaxed(), None, Proposal.broad(space)
        ceiling = exploration.ceiling(space, broad)
        hopeless = bool(relaxed) and ceiling < exploration.ln_evidence - _HOPELESS
        most_calls = _HOPELESS_CALLS if hopeless else np.inf
        state = exploration.adapted(BinaryTarget, event, space, rng, workers, tally, direct, most_calls, broad)
        if hopeless and state.pool.effective_size < SETTLED_SIZE:
            return _given_up(ceiling + exploration.unheard(problem, rng), checks)
        if checks.faults:  # a run that cannot count needs only to tell whether it could matter
            settings = ROUGH
        elif relaxed and (hopeless or state.pool.ln_evidence < exploration.ln_evidence - RULED_OUT):
            settings = replace(relaxed, max_calls=2 * _HOPELESS_CALLS) if hopeless else relaxed
            checks.diagnostics["ruled_out"] = True
        elif state.pool.ln_evidence < _FITS_ONLY_NOISE:
            fallback = relaxed
        result = _judged(*sample(state, settings, rng, tally, fallback), tally, first := deepcopy(checks), rng)
        if list(first.faults) == ["inexact_likelihood"] and first.diagnostics["likelihood_error_rms"] < _MENDABLE:
            assert isinstance(state.target, BinaryTarget)
            state = replace(state, target=replace(state.target, final_accuracy=FINEST))
            result = _judged(*sample(state, settings, rng, tally, fallback), tally, checks, rng)
        return result
    except NoSupportFound:
        checks.faults["barely_in_window"] = (
            "The hypothesis reaches the chirp-mass window so barely that no draw landed in it."
        )
        # As if what it has there fitted as well as the window's average binary.
        rough = {"untrusted_ln_bayes_factor": exploration.ln_evidence - np.log(SUPPORT_DRAWS)}
        return Result.unconverged(checks.faults, checks.diagnostics | rough)


def _given_up(ceiling: float, checks: Checks) -> Result:
    checks.faults["ruled_out"] = (
        f"So few of this hypothesis's binaries lie in the chirp-mass window that ln B is below about {ceiling:.0f}, "
        "which rules it out. To measure it all the same, set sampler.max_calls."
    )
    bound = {"ruled_out": True, "untrusted_ln_bayes_factor": ceiling, "untrusted_error": 0.3}
    return Result.unconverged(checks.faults, checks.diagnostics | bound)


def _judged(
    found: Measured,
    verdict: Verdict,
    tally: _Tally,
    checks: Checks,
    rng: np.random.Generator,
    likelihood_error: float | None = None,
) -> Result:
    """The likelihood is checked against bilby's, unless its error is known."""
    assert isinstance(found.target, BinaryTarget)
    likelihood, columns, (ln_evidence, error) = found.target.likelihood, found.columns, found.evidence
    event, heterodyne = likelihood.event, likelihood.heterodyne
    checks.expect(not verdict.faults, "not_converged", " ".join(verdict.faults))
    kept = {name: columns[name] for name in columns if is_sampled(name) or name in _ALSO_KEPT}
    posterior = Posterior.of(with_derived(kept), found.weight, rng)
    if tally.failed > MOST_FAILED * tally.seen:
        checks.faults["no_waveform"] = (
            f"{event.waveform} gave no waveform for {tally.failed} of {tally.seen} binaries: "
            f"{heterodyne.waveform.model.failure(tally.failed_binary, np.unique(heterodyne.nodes))}"
        )
    if likelihood_error is None:
        likelihood_error = checks.against_exact_likelihood(event, posterior.samples)
    if found.target.direct:
        checks.flow_shift(found.own_evidence[0], ln_evidence, verdict.poor_stand_in)
    checks.diagnostics |= diagnostics(found) | {
        "failed_waveforms": tally.failed,
        "heterodyne_nodes": len(heterodyne.nodes),
        "extrinsic_draws": likelihood.draws,
    }
    total_error = float(np.hypot(error, likelihood_error))
    return Result.judged(checks.faults, ln_evidence, total_error, posterior, checks.diagnostics)
