"""From an event's config to what `constrain` weighs: its posterior samples, or else its strain."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from npexp.errors import require
from npexp.inference.analysis.from_samples import PublishedEvent
from npexp.inference.analysis.observations import FromSamples, FromStrain, Observation
from npexp.inference.analysis.steps import Steps
from npexp.inference.event_samples import EventSamples
from npexp.inference.reweighting.published import Published
from npexp.priors.sources import Source
from npexp.workflow.inputs.counterparts import get_counterpart
from npexp.workflow.inputs.entries import typed
from npexp.workflow.inputs.events import data_name, get_signal, real_names
from npexp.workflow.inputs.hypotheses import get_source
from npexp.workflow.inputs.schema import Config, EventConfig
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


def get_observation(
    event: EventConfig, source: Source, config: Config, steps: Steps, workspace: Workspace
) -> Observation:
    counterpart = get_counterpart(event.counterpart, workspace)
    if not event.posterior:
        signal = partial(get_signal, event, config.waveform, workspace)
        return FromStrain(event.name, source, data_name(event), signal, steps, counterpart)
    # The default event, which is simulated, only carries the file's name.
    label = event.posterior.rpartition("/")[2] if event.injection else event.name
    samples = read_samples(event, workspace)
    if counterpart.viewing:
        published = get_published(event, workspace).published
        weight = published.samples.weight * counterpart.viewing.likelihood(published.others)
        require(weight.any(), f"{label}: no posterior sample agrees with event.counterpart.distance_inclination.")
        samples = replace(published.samples, weight=weight / weight.sum())
    return FromSamples(samples, *_identity(event, workspace), label, source, config.task.bandwidth, counterpart)


def get_published(event: EventConfig, workspace: Workspace) -> PublishedEvent:
    path = workspace.input(str(event.posterior), "posterior file")
    published = Published.read(path, event.sampling_prior, event.mass_frame, event.posterior_label)
    counterpart = get_counterpart(event.counterpart, workspace)
    return PublishedEvent(published.samples, *_identity(event, workspace), published, counterpart)


def _identity(event: EventConfig, workspace: Workspace) -> tuple[str, str | None]:
    """The file's hash, and the event's name if the config tells."""
    (file_hash,) = workspace.contents([workspace.input(str(event.posterior), "posterior file")])
    return file_hash, next(iter(real_names(event)), None)
