"""One hypothesis on one event."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from npexp import storage
from npexp.eos.eos_set import EOSSet
from npexp.eos.interest import MoreEOSs
from npexp.errors import InputError
from npexp.gw.event import Event
from npexp.inference.analysis.hypothesis import Hypothesis, Recipe
from npexp.inference.analysis.steps import Signal, Steps
from npexp.inference.counterpart import weighing
from npexp.inference.fast.refinement import needs_more_eoss
from npexp.inference.findings.notes import counterpart_notes, notes
from npexp.inference.problem import Problem
from npexp.inference.result import Result
from npexp.priors.direct import DirectPrior
from npexp.priors.flow import FlowPrior
from npexp.priors.prior import Prior


@dataclass(frozen=True)
class Analysis:
    result: Result
    event: Event | None
    """With its ranges as they were settled. None for posterior samples."""
    details: dict[str, Any]
    """What a summary holds beside the result's own."""
    problem: Problem | None = None
    flow: FlowPrior | None = None
    """That was trained, even if the direct prior took its place."""
    larger_set: EOSSet | None = None
    """If more EOSs were drawn. The samples' `eos_index` counts in it."""
    notes: list[str] = field(default_factory=list)
    prior: Prior | None = None
    """That gave the result. None if the population has no such source."""

    def summary(self) -> dict[str, Any]:
        return self.result.summary() | self.details | {"notes": self.notes}


def analyse(
    signal: Signal,
    recipe: Recipe,
    steps: Steps,
    train: Callable[[DirectPrior], FlowPrior] | None = None,
    more_eoss: MoreEOSs | None = None,
) -> Analysis:
    """Under the direct prior, unless a flow can be `train`ed."""
    steps.check(signal.event)
    # All is read and checked before the windows are settled, which is the first long work.
    hypothesis = None if recipe.impossibility else _checked(recipe.hypothesis, signal)
    event, counterpart = steps.settled(signal), signal.counterpart
    details: dict[str, Any] = {
        "data_key": storage.digest(event.digest, event.luminosity_distance, recipe.shared_priors, *counterpart.key),
        "analysed": _analysed(event),
    }
    if hypothesis is None:
        return Analysis(Result.impossible(recipe.impossibility), event, details)

    if hypothesis.on(event).box and not counterpart.concerns_matter:  # which needs the EOS that a flow forgets
        hypothesis = hypothesis.with_flow(train)
    excluded = counterpart.impossibility(hypothesis.source)
    result = Result.excluded_by_counterpart(excluded) if excluded else steps.result(hypothesis, event)
    flow, larger_set, own_notes = hypothesis.flow, None, []
    if result.diagnostics.get("flow_replaced"):
        hypothesis = replace(hypothesis, flow=None)
    if more_eoss and steps.is_fast and (direct := hypothesis.direct) and needs_more_eoss(result):
        try:
            larger_set = steps.refined_set(hypothesis, event, result, *more_eoss())
            prior = DirectPrior(direct.source, direct.masses.population, larger_set)
            hypothesis = replace(hypothesis, informed=prior, flow=None)
            result = steps.result(hypothesis, event)
        except InputError as error:
            own_notes.append(f"No more EOSs could be drawn. {error}")
    problem = hypothesis.on(event)
    result = weighing.with_counterpart(result, counterpart, problem, steps.seed)
    if flow:
        details["flow"] = flow.summary()
    if hypothesis.informed and problem.box and not hypothesis.flow:
        details["prior"] = "direct"
    if hypothesis.names["ranked"]:
        details["survey"] = steps.survey(event, recipe.shared_priors).against(problem.prior, problem.common)
    found = notes(problem, result, details.get("survey")) + counterpart_notes(counterpart, result.summary()) + own_notes
    return Analysis(result, event, details, problem, flow, larger_set, found, problem.prior)


def _checked(hypothesis: Hypothesis, signal: Signal) -> Hypothesis:
    problem = hypothesis.on(signal.event)
    weighing.check(signal.counterpart, problem.prior)
    hypothesis.require_unseen(signal.data_name)
    return hypothesis


def _analysed(event: Event) -> dict[str, Any]:
    """The settings as they came out, defaults included."""
    ranges = {"chirp_mass": list(event.chirp_mass), "luminosity_distance": list(event.luminosity_distance)}
    data = {"detectors": list(event.detectors), "trigger_time": event.trigger_time, "waveform": event.waveform}
    return data | asdict(event.segment) | ranges
