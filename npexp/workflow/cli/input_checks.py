"""Reading the files that jobs name, each once. Nothing is downloaded, drawn, solved or sampled."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from npexp.eos.files import folder_contents, read_eos_set
from npexp.eos.gp.families import read_families
from npexp.eos.table_formats import read_eos_file
from npexp.errors import require
from npexp.text_table import read_table
from npexp.workflow.inputs.counterparts import get_counterpart
from npexp.workflow.inputs.entries import typed
from npexp.workflow.inputs.eos_constraints import build_constraint
from npexp.workflow.inputs.eos_schema import EOSSetConfig, constraint_config
from npexp.workflow.inputs.eos_sets import weights_file
from npexp.workflow.inputs.events import get_detector, get_segment
from npexp.workflow.inputs.hypotheses import get_binaries
from npexp.workflow.inputs.observations import (
    get_published,
    get_unknowns,
    infers_population,
    listed_events,
    read_published,
    read_samples,
)
from npexp.workflow.inputs.schema import Config, DetectorConfig, EventConfig
from npexp.workflow.inputs.workspace import Workspace
from npexp.workflow.jobs.cache import Cache
from npexp.workflow.jobs.messages import BAD_INPUT

log = logging.getLogger(__name__)
Check = tuple[Any, Callable[[Workspace], object]]
"""All that a reading depends on, and the reading."""


class _Published(Exception):
    """One of the `downloads`, which a job fetches only if it needs it."""


class _Reader(Workspace):
    def input(self, name: str, role: str) -> Path:
        """Without its hash, which only a job needs."""
        if any(item.path == name for item in self.downloads):
            raise _Published
        return self.find(name) or super().input(name, role)


def faults(configs: list[Config], outputs: Path) -> list[str]:
    checks = {
        repr((config.data_dir, key)): partial(read, _Reader.of(config, Cache(outputs / "cache")))
        for config in configs
        for key, read in _checks(config)
    }
    found = []
    for read in checks.values():
        try:
            read()
        except BAD_INPUT as error:
            found.append(str(error))
        except Exception:  # a published file, or a fault of npexp's own, which the job will show
            log.debug("An input is left for its job to read.", exc_info=True)
    return list(dict.fromkeys(found))


def _checks(config: Config) -> Iterator[Check]:
    task = config.task.name
    if task == "report":
        return
    for own in [config, *(replace(config, **typed(own)) for own in config.campaign.hypotheses if task == "campaign")]:
        if own.population.path and task != "eos":
            yield (own.population.path, own.population.mass_frame), partial(get_binaries, own.population)
        if own.population.informed or task != "infer":
            yield replace(own.eos_set, constraints=[], extra_constraints=[]), partial(_read_eos_set, own.eos_set)
            for entry in own.eos_set.entries:
                yield entry, partial(build_constraint, constraint_config(entry))
    if task == "constrain" and config.task.injections:
        yield (config.task.injections, config.task.false_alarm_rate), partial(get_unknowns, config)
    read = read_published if infers_population(config, config.population, len(config.events)) else read_samples
    for event, _ in listed_events(config) if task in ("infer", "constrain") else ():
        yield event.counterpart, partial(get_counterpart, event.counterpart)
        if event.posterior and task == "constrain":
            key = (event.posterior, event.sampling_prior, event.mass_frame, event.posterior_label)
            yield (key, read), partial(read, event)
        elif event.is_samples:
            yield event, partial(get_published, event)
        else:
            yield from _detector_checks(event)


def _detector_checks(event: EventConfig) -> Iterator[Check]:
    for name, detector in event.detectors.items():
        if detector.strain:
            yield (name, detector.strain, detector.channel), partial(_read_strain, name, detector)
        if detector.psd or detector.asd or detector.calibration:
            band = (event.duration, event.minimum_frequency, event.lowest_frequency, event.maximum_frequency)
            yield (name, detector, band, event.chirp_mass), partial(_read_spectra, name, event)


def _read_eos_set(config: EOSSetConfig, workspace: Workspace) -> None:
    if config.families:
        read_families(workspace.input(config.families, "folder"))
    if config.tables:
        workspace.input(config.tables, "folder")
    if config.kind != "file" or not config.path:
        return
    path = workspace.input(config.path, "EOS set")
    tables, weight_files = folder_contents(path) if path.is_dir() else ([path], [])
    weights = weights_file(config, path, workspace)
    if [table.suffix.lower() for table in tables] == [".npz"]:
        read_eos_set(path, weights or config.weights)
        return
    require(weights or not config.weights, f"The weights file {config.weights} does not exist.")
    for table in tables:
        read_eos_set(table) if table.suffix.lower() == ".npz" else list(read_eos_file(table))
    for file in [weights] if weights else weight_files:
        read_table(file, "weights file")


def _read_strain(name: str, config: DetectorConfig, workspace: Workspace) -> None:
    from npexp.gw.strain import Strain  # gwpy is slow to import

    Strain.read(get_detector(name, config, workspace).strain, name, config.channel)


def _read_spectra(name: str, event: EventConfig, workspace: Workspace) -> None:
    detector, segment = get_detector(name, event.detectors[name], workspace), get_segment(event)
    detector.given_psd(segment)
    detector.envelope(segment)
