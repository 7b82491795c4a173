"""The fast sampler: adaptive importance sampling of a heterodyned, marginalised likelihood."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from npexp.errors import require
from npexp.gw.event import Event
from npexp.gw.model import Model
from npexp.inference.event_likelihood import SourceLikelihood, Workbench
from npexp.inference.event_likelihood.coverage import covering
from npexp.inference.event_likelihood.reading import read
from npexp.inference.exploration import Exploration, exploration_for
from npexp.inference.fast.judging import Tally, judged
from npexp.inference.fast.own_points import sampled_alone
from npexp.inference.findings.additions import with_findings
from npexp.inference.problem import Problem
from npexp.inference.result import Result
from npexp.inference.sampler.target import NoSupportFound
from npexp.inference.settings import FastSettings
from npexp.memory import Memory, ShortMemory
from npexp.progress import progress_bar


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
            result = _read(problem, stored.held(replace(bench, watch=Tally(bar))), settings, Tally(bar), rng)
        result = result or sampled_alone(problem, problem.box, exploration, settings, Tally(bar), rng, workers)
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


def _read(
    problem: Problem, stored: SourceLikelihood, settings: FastSettings, tally: Tally, rng: np.random.Generator
) -> Result | None:
    """None if the event likelihood does not serve after all."""
    with suppress(NoSupportFound):
        checks, likelihood_error = stored.checks
        if not checks.faults and (outcome := read(stored, problem, settings, rng, tally)):
            shared = [*outcome[0].error_by_group(), likelihood_error]
            checks.diagnostics |= {"shared_points": stored.key, "shared_errors": shared}
            return judged(*outcome, tally, checks, rng, likelihood_error)
    return None
