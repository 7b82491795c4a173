"""Reading the files that jobs name, each once. Nothing is downloaded, drawn, solved or sampled."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from npexp.eos.files import folder_contents, read_eos_set, weights_places
from npexp.eos.gp.families import read_families
from npexp.eos.table_formats import read_eos_file
from npexp.errors import require
from npexp.gw.noise import read_psd
from npexp.inference.event_samples import EventSamples
from npexp.inference.population_samples import PopulationSamples
from npexp.text_table import read_table
from npexp.workflow.detectors import _envelope, named_files
from npexp.workflow.entries import typed
from npexp.workflow.eos_constraints import build_constraint
from npexp.workflow.events import _segment
from npexp.workflow.job import Job
from npexp.workflow.messages import BAD_INPUT
from npexp.workflow.schema import Config

log = logging.getLogger(__name__)
Check = tuple[Any, Callable[[], object]]
"""All that a reading depends on, and the reading."""


class _Published(Exception):
    """One of the `downloads`, which a job fetches only if it needs it."""


class _Reader(Job):
    def input(self, name: str, role: str) -> Path:
        """Without its hash, which only a job needs."""
        if any(item.path == name for item in self.config.downloads):
            raise _Published
        return self.find(name) or super().input(name, role)


def faults(configs: list[Config], outputs: Path) -> list[str]:
    checks = {
        repr((config.data_dir, key)): read
        for config in configs
        for key, read in _checks(_Reader(config, outputs, outputs))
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


def _checks(job: Job) -> Iterator[Check]:
    config, task = job.config, job.config.task.name
    if task == "report":
        return
    hypotheses = [job.varied(**typed(groups)) for groups in config.campaign.hypotheses if task == "campaign"]
    for own in [job, *hypotheses]:
        population, eos_set = own.config.population, own.config.eos_set
        if population.path and task != "eos":
            yield (population.path, population.mass_frame), partial(_read_population, own)
        if population.informed or task != "infer":
            yield replace(eos_set, constraints=[], extra_constraints=[]), partial(_read_eos_set, own)
            for constraint in (*eos_set.constraints, *eos_set.extra_constraints):
                yield constraint, partial(build_constraint, own, constraint)
    if task in ("infer", "constrain"):
        listed = [{"event": {key: entry[key] for key in entry if key != "source"}} for entry in config.events]
        for own in [job.varied(**typed(groups)) for groups in listed] or [job]:
            yield from _event_checks(own)


def _event_checks(job: Job) -> Iterator[Check]:
    event = job.config.event
    if event.posterior and job.config.task.name == "constrain":
        key = (event.posterior, event.sampling_prior, event.mass_frame, event.posterior_label)
        yield key, partial(_read_posterior, job)
        return
    for name, detector in event.detectors.items():
        if detector.strain:
            yield (name, detector.strain, detector.channel), partial(_read_strain, job, name)
        if detector.psd or detector.asd or detector.calibration:
            band = (event.duration, event.minimum_frequency, event.lowest_frequency, event.maximum_frequency)
            yield (name, detector, band, event.chirp_mass), partial(_read_spectra, job, name)


def _read_population(job: Job) -> None:
    config = job.config.population
    PopulationSamples.read(job.input(str(config.path), "population file"), config.mass_frame)


def _read_eos_set(job: Job) -> None:
    config = job.config.eos_set
    if config.families:
        read_families(job.input(config.families, "folder"))
    if config.tables:
        job.input(config.tables, "folder")
    if config.kind != "file" or not config.path:
        return
    path = job.input(config.path, "EOS set")
    tables, weight_files = folder_contents(path) if path.is_dir() else ([path], [])
    named = [job.find(str(place)) for place in weights_places(path, config.weights)] if config.weights else []
    weights = next((file for file in named if file and file.is_file()), None)
    if [table.suffix.lower() for table in tables] == [".npz"]:
        read_eos_set(path, weights or config.weights)
        return
    require(weights or not config.weights, f"The weights file {config.weights} does not exist.")
    for table in tables:
        read_eos_set(table) if table.suffix.lower() == ".npz" else list(read_eos_file(table))
    for file in [weights] if weights else weight_files:
        read_table(file, "weights file")


def _read_posterior(job: Job) -> None:
    config = job.config.event
    path = job.input(str(config.posterior), "posterior file")
    EventSamples.read(path, config.sampling_prior, config.mass_frame, config.posterior_label)


def _read_strain(job: Job, name: str) -> None:
    from npexp.gw.strain import Strain  # gwpy is slow to import

    detector = job.config.event.detectors[name]
    Strain.read(named_files(job, detector).strain, name, detector.channel)


def _read_spectra(job: Job, name: str) -> None:
    detector, segment = job.config.event.detectors[name], _segment(job.config.event)
    files = named_files(job, detector)
    for kind in {"psd", "asd"} & set(files.others):
        read_psd(files.others[kind], segment, kind == "asd", name)
    _envelope(name, detector, files, segment)
