"""From an event's config to what `constrain` weighs: its posterior samples, or else its strain."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from npexp.errors import require
from npexp.inference.analysis.from_samples import PublishedEvent
from npexp.inference.analysis.observations import FromSamples, FromStrain, Observation
from npexp.inference.analysis.steps import Steps
from npexp.inference.analysis.weighing.with_population import Unknowns
from npexp.inference.event_samples import EventSamples
from npexp.inference.hierarchical.found_injections import FoundInjections
from npexp.inference.reweighting.published import Published
from npexp.priors.populations import Population
from npexp.priors.sources import Source
from npexp.workflow.inputs.counterparts import get_counterpart
from npexp.workflow.inputs.entries import typed
from npexp.workflow.inputs.events import data_name, get_signal, real_names
from npexp.workflow.inputs.hypotheses import Choices, get_source
from npexp.workflow.inputs.schema import Config, EventConfig, PopulationConfig
from npexp.workflow.inputs.workspace import Workspace


def listed_events(config: Config) -> Iterator[tuple[EventConfig, Source | None]]:
    """The entries of `events`, each with its own source if it has one; or else the one `event`."""
    for entry in config.events:
        groups = {"event": {key: value for key, value in entry.items() if key != "source"}}
        own = typed(groups | {key: value for key, value in entry.items() if key == "source"})
        yield own["event"], get_source(own["source"]) if "source" in own else None
    if not config.events:
        yield config.event, None


def read_samples(event: EventConfig, workspace: Workspace) -> EventSamples:
    path = workspace.input(str(event.posterior), "posterior file")
    return EventSamples.read(path, event.sampling_prior, event.mass_frame, event.posterior_label)


def infers_population(config: Config, population: object, count: int) -> bool:
    """Of this many events. By default, several infer a `population` that has parameters."""
    if config.task.infer_population is not None:
        return config.task.infer_population
    stated = isinstance(population, PopulationConfig) and population.informed and population.path is None
    given = isinstance(population, Population) and not population.table
    return count > 1 and (stated or given) and config.task.mass_prior != "flat"


def possible_sources(config: Config, choices: Choices, inferred: bool) -> tuple[Source, ...]:
    """Of an event that does not say."""
    source, task = get_source(choices.source), config.task
    if not inferred:
        unused = [key for key in ("largest_chirp_mass", "injections", "event_samples") if getattr(task, key)]
        unused += ["sources"] * (task.sources not in ([], [source.name]))
        require(not unused, f"task.{''.join(unused[:1])} needs task.infer_population=true.")
        return (source,)
    of_all = getattr(choices.population, "mass_function", None) and not isinstance(choices.source, Source)
    names = task.sources or (("bns", "nsbh", "bbh") if of_all else [source.name])
    return tuple(replace(source, name=name) for name in dict.fromkeys(names))


def get_unknowns(config: Config, workspace: Workspace) -> Unknowns:
    path = config.task.injections and workspace.input(config.task.injections, "file of injections")
    injections = FoundInjections.read(path, config.task.false_alarm_rate) if path else None
    return Unknowns(config.population_priors, config.odds, injections)


def get_observation(
    event: EventConfig, sources: tuple[Source, ...], inferred: bool, config: Config, steps: Steps, workspace: Workspace
) -> Observation:
    """For a population that is `inferred`, samples need no tides."""
    counterpart = get_counterpart(event.counterpart, workspace)
    if not event.posterior:
        signal = partial(get_signal, event, config.waveform, workspace)
        return FromStrain(event.name, sources, data_name(event), signal, steps, counterpart)
    # The default event, which is simulated, only carries the file's name.
    label = event.posterior.rpartition("/")[2] if event.injection else event.name
    published = read_published(event, workspace) if inferred or counterpart.viewing else None
    samples = (
        published.samples if published and published.samples.tides.any() | inferred else read_samples(event, workspace)
    )
    if published and counterpart.viewing:
        weight = samples.weight * counterpart.viewing.likelihood(published.others)
        require(weight.any(), f"{label}: no posterior sample agrees with event.counterpart.distance_inclination.")
        samples = replace(samples, weight=weight / weight.sum())
    identity = _identity(event, workspace)
    return FromSamples(samples, *identity, label, sources, config.task.bandwidth, counterpart, published)


def read_published(event: EventConfig, workspace: Workspace) -> Published:
    path = workspace.input(str(event.posterior), "posterior file")
    return Published.read(path, event.sampling_prior, event.mass_frame, event.posterior_label)


def get_published(event: EventConfig, workspace: Workspace) -> PublishedEvent:
    published, counterpart = read_published(event, workspace), get_counterpart(event.counterpart, workspace)
    return PublishedEvent(published.samples, *_identity(event, workspace), published, counterpart)


def _identity(event: EventConfig, workspace: Workspace) -> tuple[str, str | None]:
    """The file's hash, and the event's name if the config tells."""
    (file_hash,) = workspace.contents([workspace.input(str(event.posterior), "posterior file")])
    return file_hash, next(iter(real_names(event)), None)
