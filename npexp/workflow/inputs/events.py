"""From an event's config to its data."""

from dataclasses import asdict, replace

from npexp import storage
from npexp.eos.constraints import event_at
from npexp.errors import InputError, require
from npexp.gw.conditioning import Conditioning, Detector
from npexp.gw.event import Event, check_detectors
from npexp.gw.segment import Segment, SegmentSettings
from npexp.inference.analysis.steps import Signal
from npexp.inference.signal.assembly import Sought, assemble
from npexp.workflow.inputs.chirp_masses import is_rough, window_of
from npexp.workflow.inputs.counterparts import get_counterpart
from npexp.workflow.inputs.open_strain import open_strain
from npexp.workflow.inputs.schema import DetectorConfig, EventConfig
from npexp.workflow.inputs.workspace import Workspace

_NOT_OF_THE_STRAIN = ("name", "notes", "posterior", "posterior_label", "mass_frame", "sampling_prior", "counterpart")
_ROLES = {"psd": "PSD file", "asd": "ASD file", "calibration": "calibration envelope"}


def get_signal(config: EventConfig, waveform: str, workspace: Workspace) -> Signal:
    return signal_of(get_event(config, waveform, workspace), config, workspace)


def signal_of(event: Event, config: EventConfig, workspace: Workspace) -> Signal:
    defaulted = ("chirp_mass",) * is_rough(config) + ("luminosity_distance",) * (not config.luminosity_distance)
    return Signal(event, data_name(config), defaulted, get_counterpart(config.counterpart, workspace))


def get_event(config: EventConfig, waveform: str, workspace: Workspace) -> Event:
    check_detectors(tuple(config.detectors))
    detectors = [get_detector(name, detector, workspace) for name, detector in config.detectors.items()]
    segment, absent = get_segment(config), []
    if not config.injection or any(detector.strain for detector in detectors):
        detectors = [own if own.strain else open_strain(own, config, segment, workspace) for own in detectors]
        absent = [f"{own.name} is left out: its strain is not in data_dir." for own in detectors if not own.strain]
        detectors = [own for own in detectors if own.strain]
        require(detectors, f"No strain of {config.name} that covers the segment is in {workspace.data_dir}.")
    high_pass = config.tukey_roll_off is None
    settings = Conditioning(segment, _trigger_time(config), high_pass, config.psd_duration, config.noise_seed)
    distances = tuple(config.luminosity_distance) or None
    sought = Sought(window_of(config), distances, config.reference_frequency, waveform, config.trigger_error)  # type: ignore[arg-type]
    key = [
        {key: value for key, value in asdict(config).items() if key not in _NOT_OF_THE_STRAIN},
        [[own.name, *workspace.contents(own.files)] for own in detectors],
        waveform,
    ]
    event = workspace.cache.get(
        "event", key, lambda: assemble(detectors, settings, sought, config.injection), Event.load
    )
    return replace(event, name=config.name, notes=(*config.notes, *absent, *event.notes))


def get_detector(name: str, config: DetectorConfig, workspace: Workspace) -> Detector:
    """With the files that it names."""
    strain = [config.strain] if isinstance(config.strain, str) else config.strain or []
    require(isinstance(strain, list), f"A detector's strain must be a file or a list of files, not {strain}.")
    keys = asdict(config)
    keys |= {key: workspace.input(keys[key], role) for key, role in _ROLES.items() if keys[key]}
    keys["strain"] = [workspace.input(str(file), "strain file") for file in strain]
    return Detector(name, **keys)


def data_name(config: EventConfig) -> str:
    """The event as EOS sets remember it."""
    if config.injection:
        return f"simulated event {storage.digest(config.injection, config.noise_seed, config.trigger_time)[:12]}"
    return event_at(_trigger_time(config))


def real_names(config: EventConfig) -> list[str]:
    """Its `data_name`, unless it is simulated or has no time."""
    return [data_name(config)] if config.trigger_time and not config.injection else []


def _trigger_time(config: EventConfig) -> float:
    if config.trigger_time is None or not 0 < config.trigger_time < 2**31:
        raise InputError("event.trigger_time must be given, as a GPS time.")
    return config.trigger_time


def segment_settings(config: EventConfig) -> SegmentSettings:
    roll_off = SegmentSettings.tukey_roll_off if config.tukey_roll_off is None else config.tukey_roll_off
    return SegmentSettings(config.duration, config.lowest_frequency, config.maximum_frequency, roll_off)


def get_segment(config: EventConfig) -> Segment:
    trigger, lightest = _trigger_time(config), window_of(config, widest=True)[0]
    return segment_settings(config).around(trigger, lightest, config.start_time, config.minimum_frequency)
