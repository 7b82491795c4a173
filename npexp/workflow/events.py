"""From an event's config to conditioned data."""

import math
from dataclasses import asdict
from pathlib import Path

import numpy as np

from npexp import storage
from npexp.arrays import Array
from npexp.errors import InputError, require
from npexp.gw.event import Event, Segment, check_detectors
from npexp.gw.noise import design_psd, gaussian_noise, read_psd
from npexp.gw.simulation import inject
from npexp.workflow.job import Job
from npexp.workflow.schema import DetectorConfig, EventConfig

_SECONDS_AFTER_TRIGGER = 2
_FILE_ROLES = {"strain": "strain file", "psd": "PSD file", "asd": "ASD file"}


def get_event(job: Job) -> Event:
    config = job.config.event
    check_detectors(tuple(config.detectors))
    names = [(getattr(item, key), role) for item in config.detectors.values() for key, role in _FILE_ROLES.items()]
    files = {name: job.input(name, role) for name, role in names if name}
    key = [asdict(config), list(config.detectors), [job.input_hashes[str(path)] for path in files.values()]]
    return job.cache.get("event", key, lambda: _condition(config, files), Event.load)


def data_name(job: Job) -> str:
    """The event as EOS sets remember it. A real one is known by its time, whatever its file is called."""
    config = job.config.event
    if config.posterior and (config.injection or config.trigger_time is None):
        path = job.input(config.posterior, "posterior file")
        return f"samples with sha256 {job.input_hashes[str(path)][:12]}"
    if config.injection:
        return f"simulated event {storage.digest(config.injection, config.noise_seed, config.trigger_time)[:12]}"
    return f"the event at GPS {config.trigger_time or 0:.0f}"


def _condition(config: EventConfig, files: dict[str, Path]) -> Event:
    trigger = config.trigger_time
    if trigger is None or not 0 < trigger < 2**31:
        raise InputError("event.trigger_time must be given, as a GPS time.")
    start = (
        math.ceil(trigger + _SECONDS_AFTER_TRIGGER) - config.duration
        if config.start_time is None
        else config.start_time
    )
    segment = Segment(start, config.duration, config.minimum_frequency, config.maximum_frequency, config.tukey_roll_off)
    spectra = [_detector_data(name, detector, config, segment, files) for name, detector in config.detectors.items()]
    event = Event(
        name=config.name,
        trigger_time=trigger,
        segment=segment,
        detectors=tuple(config.detectors),
        strain=np.array([strain for strain, _ in spectra]),
        psd=np.array([psd for _, psd in spectra]),
        chirp_mass=tuple(config.chirp_mass),  # type: ignore[arg-type]
        luminosity_distance=tuple(config.luminosity_distance),  # type: ignore[arg-type]
        reference_frequency=config.minimum_frequency
        if config.reference_frequency is None
        else config.reference_frequency,
    )
    return inject(event, config.injection) if config.injection else event


def _detector_data(
    name: str, detector: DetectorConfig, config: EventConfig, segment: Segment, files: dict[str, Path]
) -> tuple[Array, Array]:
    spectra = [given for given in (detector.psd, detector.asd, detector.noise_curve) if given]
    require(len(spectra) == 1, f"event.detectors.{name} needs exactly one of psd, asd and noise_curve.")
    if detector.noise_curve:
        psd = design_psd(detector.noise_curve, segment)
    else:
        psd = read_psd(files[spectra[0]], segment, amplitude=bool(detector.asd))
    if detector.strain:
        from npexp.gw.strain import check_whitening, read_strain  # gwpy is slow to import

        strain = read_strain(files[detector.strain], segment, name, detector.channel)
        check_whitening(strain, psd, segment, name)
        return strain, psd
    # Made-up noise must never stand in for a forgotten file.
    require(config.injection, f"event.detectors.{name}.strain is missing, and the event has no injection to simulate.")
    require(
        not any(other.strain for other in config.detectors.values()),
        f"event.detectors.{name}.strain is missing, though another detector has real strain.",
    )
    if config.noise_seed is None:
        return np.zeros(len(psd), complex), psd
    require(config.noise_seed >= 0, "event.noise_seed must not be negative.")
    return gaussian_noise(psd, segment, config.noise_seed, name), psd
