"""From an event's config to conditioned data, with its windows settled."""

import tempfile
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from npexp import storage
from npexp.eos.constraints import event_at
from npexp.errors import InputError, require
from npexp.gw.event import Event, check_detectors, check_range
from npexp.gw.segment import Segment, SegmentSettings
from npexp.gw.simulation import inject
from npexp.gw.waveform import Waveform
from npexp.inference import windows
from npexp.inference.exploration import Exploration, explore
from npexp.inference.search import check_merger
from npexp.inference.survey import Survey, surveyed
from npexp.priors.common import CommonPriors
from npexp.priors.sources import Source
from npexp.report.event_figure import plot_event
from npexp.workflow.detectors import DetectorFiles, condition, named_files, open_strain
from npexp.workflow.job import Job
from npexp.workflow.schema import EventConfig

_NOT_OF_THE_STRAIN = ("name", "posterior", "posterior_label", "mass_frame", "sampling_prior")


def get_event(job: Job) -> Event:
    """Before any default range is widened: see `with_settled_windows`."""
    config = job.config.event
    check_detectors(tuple(config.detectors))
    files = {name: named_files(job, detector) for name, detector in config.detectors.items()}
    segment = _segment(config)
    simulated = bool(config.injection) and not any(found.strain for found in files.values())
    for name, detector in config.detectors.items():
        if not simulated and not files[name].strain:
            estimated = not (detector.psd or detector.asd or detector.noise_curve)
            files[name] = replace(files[name], strain=open_strain(job, name, segment, estimated))
    absent = [name for name in files if not simulated and not files[name].strain]
    require(
        len(absent) < len(files), f"No strain of {config.name} that covers the segment is in {job.config.data_dir}."
    )
    files = {name: found for name, found in files.items() if name not in absent}
    hashes = [[name, *map(job.hash_of, found.paths)] for name, found in files.items()]
    notes = [f"{name} is left out: its strain is not in data_dir." for name in absent]
    key = [{key: value for key, value in asdict(config).items() if key not in _NOT_OF_THE_STRAIN}, hashes]
    event = job.cache.get(
        "event", [key, job.config.waveform], lambda: _conditioned(job, segment, files, notes), Event.load
    )
    return replace(event, name=config.name)


def with_settled_windows(job: Job, event: Event) -> Event:
    """Default ranges are widened once where the likelihood presses on them. No hypothesis or seed has a say in it."""
    config = job.config.event
    defaulted = ["chirp_mass"] * _is_rough(config) + ["luminosity_distance"] * (not config.luminosity_distance)
    if not defaulted:
        return event
    return windows.widened(event, defaulted, partial(get_exploration, job, seed=0))


def get_exploration(job: Job, event: Event, source: Source, common: CommonPriors, seed: int) -> Exploration:
    return job.cache.get(
        "exploration",
        [event.digest, source.name, common.specification, seed],
        lambda: explore(event, source, common, seed, job.sampler_cores),
        Exploration.load,
    )


def get_survey(job: Job, event: Event, overrides: dict[str, Any]) -> Survey:
    """No hypothesis or seed has a say in it."""
    event, source, common = surveyed(event, overrides)
    return job.cache.get(
        "survey",
        [event.digest, common.specification],
        lambda: Survey.of(event, source, common, get_exploration(job, event, source, common, 0)),
        Survey.load,
    )


def copy_event_figure(job: Job, event: Event) -> None:
    picture = job.cache.get("event_figure", [event.digest, event.inpainted], lambda: _Picture.of(event), _Picture.load)
    with storage.atomic(job.folder / "data.png") as path:
        path.write_bytes(picture.png)


@dataclass(frozen=True)
class _Picture:
    """In an npz file, whose checksum tells damage."""

    png: bytes

    @classmethod
    def of(cls, event: Event) -> "_Picture":
        with tempfile.TemporaryDirectory() as scratch:
            plot_event(event, Path(scratch) / "data.png")
            return cls((Path(scratch) / "data.png").read_bytes())

    def save(self, path: Path) -> None:
        storage.save(path, "figure", {}, {"png": np.frombuffer(self.png, np.uint8)})

    @classmethod
    def load(cls, path: Path) -> "_Picture":
        with storage.opened(path, "figure") as (_, arrays):
            return cls(arrays["png"].tobytes())


def data_name(config: EventConfig) -> str:
    """The event as EOS sets remember it."""
    if config.injection:
        return f"simulated event {storage.digest(config.injection, config.noise_seed, config.trigger_time)[:12]}"
    return event_at(_trigger_time(config))


def _is_rough(config: EventConfig) -> bool:
    return isinstance(config.chirp_mass, int | float)


def _chirp_mass_window(config: EventConfig, widest: bool = False) -> tuple[float, float]:
    given = config.chirp_mass
    require(
        _is_rough(config) or (isinstance(given, list) and all(isinstance(end, int | float) for end in given)),
        "event.chirp_mass must be a rough value or a window [low, high], in the detector frame.",
    )
    window = windows.chirp_mass_window(given, widest) if _is_rough(config) else tuple(map(float, given))
    check_range(window, "event.chirp_mass")
    return window[0], window[1]


def _trigger_time(config: EventConfig) -> float:
    if config.trigger_time is None or not 0 < config.trigger_time < 2**31:
        raise InputError("event.trigger_time must be given, as a GPS time.")
    return config.trigger_time


def segment_settings(config: EventConfig) -> SegmentSettings:
    roll_off = SegmentSettings.tukey_roll_off if config.tukey_roll_off is None else config.tukey_roll_off
    return SegmentSettings(config.duration, config.lowest_frequency, config.maximum_frequency, roll_off)


def _segment(config: EventConfig) -> Segment:
    trigger, lightest = _trigger_time(config), _chirp_mass_window(config, widest=True)[0]
    return segment_settings(config).around(trigger, lightest, config.start_time, config.minimum_frequency)


def _conditioned(job: Job, segment: Segment, files: dict[str, DetectorFiles], notes: list[str]) -> Event:
    config, trigger = job.config.event, _trigger_time(job.config.event)
    data = [condition(name, found, config, segment, trigger) for name, found in files.items()]
    event = Event(
        name=config.name,
        trigger_time=trigger,
        segment=segment,
        detectors=tuple(files),
        strain=np.array([detector.strain for detector in data]),
        psd=np.array([detector.psd for detector in data]),
        chirp_mass=_chirp_mass_window(config),
        luminosity_distance=tuple(config.luminosity_distance) or (1.0, 2.0),  # type: ignore[arg-type]
        reference_frequency=segment.minimum_frequency
        if config.reference_frequency is None
        else config.reference_frequency,
        waveform=job.config.waveform,
        calibration=np.array([detector.calibration for detector in data]),
        notes=(*notes, *(note for detector in data for note in detector.notes)),
        inpainted=tuple((name, *hole) for name, detector in zip(files, data, strict=True) for hole in detector.holes),
    )
    Waveform.of(event)  # refuses a model that LAL lacks
    check_merger(event)
    if not config.luminosity_distance:
        event = replace(event, luminosity_distance=windows.distance_range(event))
    return inject(event, config.injection) if config.injection else event
