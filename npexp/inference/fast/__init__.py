"""The fast sampler: adaptive importance sampling of a heterodyned, marginalised likelihood."""

from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from npexp.arrays import Columns, select
from npexp.errors import require
from npexp.gw.event import Event
from npexp.gw.model import Model
from npexp.gw.nodes import FINEST, SEARCH
from npexp.inference.exploration import Exploration, exploration_for
from npexp.inference.findings.additions import with_findings
from npexp.inference.findings.checks import Checks, is_sampled
from npexp.inference.parameters import with_derived
from npexp.inference.problem import Problem
from npexp.inference.result import Posterior, Result
from npexp.inference.sampler import SETTLED_SIZE, sample
from npexp.inference.sampler.adapting import ROUND_SIZE, Adapting, settled, step
from npexp.inference.sampler.measuring import Measuring
from npexp.inference.sampler.proposal import SUPPORT_DRAWS, Proposal
from npexp.inference.sampler.stopping import Verdict, diagnostics
from npexp.inference.sampler.target import NoSupportFound
from npexp.inference.settings import ROUGH, FastSettings
from npexp.inference.target.binaries import BinaryTarget, sampling_space
from npexp.inference.target.space import Box
from npexp.progress import progress_bar

_ALSO_KEPT = ("chirp_mass", "mass_ratio", "redshift", "log_likelihood", "network_matched_filter_snr", "eos_index")
RULED_OUT = 20.0  # in ln B, below the exploration's: far beyond what a population loses by its wider range of masses
_MENDABLE = 0.5  # in ln L: the finest heterodyne is about five times as accurate, which brings this within the check
_MOST_FAILED = 1e-3  # of the waveforms: far below the default error of ln B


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
) -> Result:
    """Pass the same `exploration` to every hypothesis of one event and source, to pay for it once."""
    settings = settings or FastSettings()
    settings.check()
    check_waveform(problem.event)
    rng = np.random.default_rng([seed, *b"fast"])
    exploration = exploration or exploration_for(problem, seed, workers)
    with threadpool_limits(1):
        if not (problem.box and exploration):
            return with_findings(Result.no_support(problem.event.chirp_mass), problem, rng)
        return with_findings(_sampled(problem, problem.box, exploration, settings, rng, workers), problem, rng)


def run_fast_or_direct(
    problem: Problem, settings: FastSettings, seed: int, exploration: Exploration | None, workers: int
) -> Result:
    """Where the flow is a poor fit, under the direct prior instead; `diagnostics` then has `flow_replaced`."""
    result = run_fast(problem, settings, seed, exploration, workers)
    if not (problem.direct and result.diagnostics.get("poor_flow")):
        return result
    result = run_fast(replace(problem, prior=problem.direct, direct=None), settings, seed, exploration, workers)
    return replace(result, diagnostics=result.diagnostics | {"flow_replaced": True})


@dataclass
class _Tally:
    """Watches the sampler's evaluations."""

    bar: Any
    failed: int = 0
    failed_binary: Columns = field(default_factory=dict)

    def __call__(self, columns: Columns) -> None:
        failed = np.flatnonzero(columns["waveform_failed"])
        self.failed += len(failed)
        self.failed_binary = select(columns, failed[:1]) if len(failed) else self.failed_binary
        self.bar.update(len(columns["waveform_failed"]))


def _sampled(
    problem: Problem, box: Box, exploration: Exploration, settings: FastSettings, rng: np.random.Generator, workers: int
) -> Result:
    event, common, checks = problem.event, problem.common, Checks()
    checks.merger_time(exploration.fault)
    space = sampling_space(event, problem.prior, common, box)
    direct = sampling_space(event, problem.direct, common, box) if problem.direct else None
    try:
        with progress_bar(f"Sampling {event.name}", "waveforms") as bar:
            fit, tally = exploration.fit_for(space, rng), _Tally(bar)
            start = fit.proposal if fit else Proposal.broad(space)
            state = Adapting(BinaryTarget.around(event, space, start, SEARCH, rng, workers, direct), start)
            if not fit or fit.power < 1:  # the exploration may have passed this hypothesis's posterior by
                searched, evaluations = step(state, rng, 2 * ROUND_SIZE, Proposal.broad(space) if fit else start)
                state = replace(state, pool=searched.pool, calls=searched.calls)
                tally(evaluations)
            state = settled(state, SETTLED_SIZE, rng, tally)
            if checks.faults:  # a run that cannot count needs only to tell whether it could matter
                settings = ROUGH
            elif state.pool.ln_evidence < exploration.ln_evidence - RULED_OUT and (relaxed := settings.relaxed()):
                settings, checks.diagnostics["ruled_out"] = relaxed, True
            result = _judged(*sample(state, settings, rng, tally), tally, first := deepcopy(checks), rng)
            if list(first.faults) == ["inexact_likelihood"] and first.diagnostics["likelihood_error_rms"] < _MENDABLE:
                assert isinstance(state.target, BinaryTarget)
                state = replace(state, target=replace(state.target, final_accuracy=FINEST))
                result = _judged(*sample(state, settings, rng, tally), tally, checks, rng)
            return result
    except NoSupportFound:
        checks.faults["barely_in_window"] = (
            "The hypothesis reaches the chirp-mass window so barely that no draw landed in it."
        )
        # As if what it has there fitted as well as the window's average binary.
        rough = {"untrusted_ln_bayes_factor": exploration.ln_evidence - np.log(SUPPORT_DRAWS)}
        return Result.unconverged(checks.faults, checks.diagnostics | rough)


def _judged(found: Measuring, verdict: Verdict, tally: _Tally, checks: Checks, rng: np.random.Generator) -> Result:
    assert isinstance(found.target, BinaryTarget)
    likelihood, columns, (ln_evidence, error) = found.target.likelihood, found.columns, found.evidence
    event, heterodyne = likelihood.event, likelihood.heterodyne
    checks.expect(not verdict.faults, "not_converged", " ".join(verdict.faults))
    kept = {name: columns[name] for name in columns if is_sampled(name) or name in _ALSO_KEPT}
    posterior = Posterior.of(with_derived(kept), found.weight, rng)
    if tally.failed > _MOST_FAILED * found.calls:
        checks.faults["no_waveform"] = (
            f"{event.waveform} gave no waveform for {tally.failed} of {found.calls} binaries: "
            f"{heterodyne.waveform.model.failure(tally.failed_binary, np.unique(heterodyne.nodes))}"
        )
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
