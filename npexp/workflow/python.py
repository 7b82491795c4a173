"""The tasks as functions. They give the command's numbers, checks and notes, but make no run folder or MLflow run.

Any other key of the config is a keyword argument, such as `seed=1` or `sampler={"target_error": 0.01}`. Three more are
`data_dir`, which by default is the loaded event's; `config_dir`, with options of your own; and `cache_dir`, which keeps
long steps beyond this process.
"""

import os
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cache
from pathlib import Path
from typing import Any

from npexp.eos.constraints import event_at
from npexp.eos.eos_set import EOSSet
from npexp.errors import InputError, require
from npexp.gw.event import Event
from npexp.inference import odds
from npexp.inference.analysis.from_samples import PublishedEvent
from npexp.inference.analysis.observations import FromStrain, Observation
from npexp.inference.analysis.steps import Signal, Steps
from npexp.inference.result import Result
from npexp.priors.inferred_population import InferredPopulation
from npexp.priors.populations import UNIFORM, Population
from npexp.priors.sources import Source
from npexp.report.notebook import Constraint, Inference, Verdict
from npexp.workflow.inputs.arguments import config_of
from npexp.workflow.inputs.events import get_event, get_signal, signal_of
from npexp.workflow.inputs.hypotheses import Choices
from npexp.workflow.inputs.observations import get_observation, infers_population, listed_events, possible_sources
from npexp.workflow.inputs.samplers import get_steps
from npexp.workflow.inputs.schema import Config
from npexp.workflow.inputs.workspace import Workspace
from npexp.workflow.jobs.cache import Cache
from npexp.workflow.jobs.messages import BAD_INPUT, message
from npexp.workflow.tasks.constrain import weighing_of
from npexp.workflow.tasks.infer import analysis_of, data_of

os.environ.setdefault("GWPY_RCPARAMS", "0")  # or reading strain would restyle the caller's figures

Named = str | Path | Mapping[str, Any]
_OBJECTS: dict[str, Any] = {"source": Source, "population": (Population, InferredPopulation), "eos_set": EOSSet}
_PLACES = ("data_dir", "config_dir", "cache_dir")


@dataclass(frozen=True)
class _Call:
    config: Config
    workspace: Workspace
    choices: Choices
    places: dict[str, Any]

    @classmethod
    def of(cls, task: str, settings: Mapping[str, Any], events: Sequence[object] = ()) -> "_Call":
        """`events` that were loaded lend their folders."""
        loaded = next(filter(None, map(_origin, events)), None)
        settings = {key: value for key, value in settings.items() if value is not None or "." in key}
        settings = (loaded.places if loaded else {}) | settings
        places = {key: Path(settings[key]).expanduser().absolute() for key in _PLACES if key in settings}
        objects = {key: settings.pop(key) for key, kind in _OBJECTS.items() if isinstance(settings.get(key), kind)}
        for group in (group for group in ("eos_set", "population") if isinstance(settings.get(group), Path)):
            settings[group] = {"from": "file", "path": settings[group]}
        own = settings.get("task", {})
        require(isinstance(own, Mapping), "task takes a mapping of its keys.")
        keys = {key: value for key, value in settings.items() if key not in _PLACES[1:]}
        try:
            config = config_of(keys | {"task": {**own, "from": task}}, places.get("config_dir"))
        except BAD_INPUT as error:
            raise InputError(message(error).removeprefix("npexp: ")) from None
        config.check()
        if objects.get("population", UNIFORM) != UNIFORM:  # it counts as named
            config.task.mass_prior = config.task.mass_prior or "population"
        workspace = Workspace.of(config, Cache(places.get("cache_dir") or Path(_scratch().name)))
        return cls(config, workspace, replace(Choices.of(config), **objects), places)

    @property
    def steps(self) -> Steps:
        return get_steps(self.config, self.workspace)


@cache
def _scratch() -> tempfile.TemporaryDirectory[str]:
    """The cache of this process."""
    return tempfile.TemporaryDirectory(prefix="npexp-", ignore_cleanup_errors=True)


def _origin(event: object) -> _Call | None:
    """It is no field of the event, so a changed copy has none."""
    return getattr(event, "_origin", None)


def load_event(event: Named, *, waveform: str | None = None, **keys: Any) -> Event:
    """From an event's name, its YAML file or a mapping of its keys. Any of those keys may be given too, such as
    `duration=16`. The strain is found or downloaded, conditioned and checked."""
    places = {key: keys.pop(key) for key in _PLACES if key in keys}
    given = event if isinstance(event, Mapping) else {"from": event}
    own_keys = {f"event.{key}": value for key, value in keys.items()}
    call = _Call.of("infer", {"event": given, **own_keys, "waveform": waveform, **places})
    loaded = get_event(call.config.event, call.config.waveform, call.workspace)
    object.__setattr__(loaded, "_origin", call)
    return loaded


def _signal(event: Event, waveform: str | None) -> Signal:
    if not (origin := _origin(event)):
        return Signal(replace(event, waveform=waveform or event.waveform), event_at(event.trigger_time))
    if waveform in (None, event.waveform):
        return signal_of(event, origin.config.event, origin.workspace)
    return get_signal(origin.config.event, str(waveform), origin.workspace)


def infer(
    event: Event | Named,
    source: Source | Named | None = None,
    population: Population | InferredPopulation | Named | None = None,
    eos_set: EOSSet | Named | None = None,
    **settings: Any,
) -> Inference:
    """One hypothesis on one event: by default a BNS of the astrophysical population, under today's EOSs.

    An event with a `posterior` and no detectors, such as `{"posterior": "pe.h5"}`, is analysed from those samples.
    """
    settings |= {"source": source, "population": population, "eos_set": eos_set}
    if isinstance(event, Event):
        call, name = _Call.of("infer", settings, [event]), event.name
        data: Signal | PublishedEvent = _signal(event, settings.get("waveform"))
    else:
        call = _Call.of("infer", settings | {"event": event if isinstance(event, Mapping) else {"from": event}})
        data, name = data_of(call.config, call.workspace), call.config.event.name
    found = analysis_of(data, call.choices, call.config, call.steps, call.workspace, lambda _: None)
    direct = (found.problem and found.problem.direct) or found.prior
    return Inference(
        **{item.name: getattr(found.result, item.name) for item in fields(Result)},
        details={"task": "infer", "event": name} | found.details,
        notes=found.notes,
        eos_set=getattr(direct, "eos_set", None),
    )


def classify(
    event: Event | Named, sources: Sequence[Source | Named] = ("bns", "nsbh", "bbh"), **settings: Any
) -> Verdict:
    """What merged: `infer` for each source, by default with the direct prior. The settings are those of `infer`."""
    require(sources and not isinstance(sources, str), "sources must be a list, such as ['bns', 'nsbh', 'bbh'].")
    require("source" not in settings, "classify takes a list of `sources`, not one `source`.")
    results = [infer(event, source, **{"prior": "direct"} | settings) for source in sources]
    by_source = {result.details["source"]: result for result in results}
    require(len(by_source) == len(results), "sources names a source twice.")
    require(
        results[0].details["ranked"], "The uninformed prior and uniform tides are not ranked, so they cannot classify."
    )
    found = odds.classify([result.summary() for result in results], results[0].details["odds"])
    return Verdict(**vars(found), results=by_source)


def constrain(
    events: Event | Named | Sequence[Event | Named], eos_set: EOSSet | Named | None = None, **settings: Any
) -> Constraint:
    """What one event says about an EOS set, as under `event=`; or a list of them, as under `events=`.

    An event that names a file of posterior samples is weighed by those, and any other by its strain. Several
    infer their population too, unless `task={"infer_population": False}`.
    """
    listed = isinstance(events, list | tuple)
    given: list[Any] = list(events) if isinstance(events, list | tuple) else [events]
    require(given, "events lists no event.")
    named = [event for event in given if not isinstance(event, Event)]
    own = {"events": named} if listed else {"event": next(iter(named), None)}
    call = _Call.of("constrain", settings | own | {"eos_set": eos_set}, given)
    config, steps = call.config, call.steps
    inferred = infers_population(config, call.choices.population, len(given))
    unstated = possible_sources(config, call.choices, inferred)
    observations = [
        get_observation(event, (stated,) if stated else unstated, inferred, config, steps, call.workspace)
        for event, stated in (listed_events(config) if named else ())
    ]
    for position, event in enumerate(given):
        if isinstance(event, Event):
            observations.insert(position, _observation(event, unstated, inferred, call, settings.get("waveform")))
    found = weighing_of(observations, listed, inferred, call.choices, config, call.workspace)
    name = "custom" if isinstance(eos_set, EOSSet) else config.eos_set.name
    details = {"task": "constrain", "eos_set": name, "reason": None} | found.summary
    return Constraint(details, found.posterior, found.joint, found.population)


def _observation(
    event: Event, sources: tuple[Source, ...], inferred: bool, call: _Call, waveform: str | None
) -> Observation:
    if (origin := _origin(event)) and origin.config.event.posterior:
        return get_observation(origin.config.event, sources, inferred, call.config, call.steps, origin.workspace)
    signal = _signal(event, waveform)
    return FromStrain(event.name, sources, signal.data_name, lambda: signal, call.steps, signal.counterpart)
