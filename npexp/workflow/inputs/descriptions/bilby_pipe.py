"""An event from a bilby_pipe ini: its data and segment, but no prior, waveform or sampler. Nothing in it is run."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from npexp.errors import InputError, require
from npexp.inference.samples.recorded_priors import read_priors
from npexp.text_numbers import NUMBER
from npexp.text_table import read_text
from npexp.workflow.inputs.descriptions.by_name import look_up
from npexp.workflow.inputs.schema import DetectorConfig, EventConfig

_LARGEST_BYTES = 2**20
_SETTING = re.compile(r"^[ \t]*([A-Za-z][\w-]*)[ \t]*[=: \t][ \t]*(\{(?:[^{}]|\{[^{}]*\})*\}|.*)", re.MULTILINE)
_DEFAULTS = {"duration": 4.0, "post-trigger-duration": 2.0, "minimum-frequency": 20.0, "reference-frequency": 20.0}
"""bilby_pipe's."""
_FILES = {"strain": "data-dict", "psd": "psd-dict", "calibration": "spline-calibration-envelope-dict"}
_NOTHING = ("none", "false", "", "{}", "[]")


class _Ini:
    """It remembers which settings were read."""

    def __init__(self, path: Path) -> None:
        text = re.sub(r"#.*|^\s*;.*", "", read_text(path, _LARGEST_BYTES), flags=re.MULTILINE)
        pairs = [(key.lower().replace("_", "-"), value.strip()) for key, value in _SETTING.findall(text)]
        last = dict(pairs)
        for key, value in pairs:
            require(last[key] == value, f"{path} sets {key} twice.")
        self.path, self.unused = path, {key: value for key, value in pairs if value.lower() not in _NOTHING}

    def text(self, key: str) -> str:
        return self.unused.pop(key, "").strip("'\"")

    def by_detector(self, key: str) -> dict[str, str]:
        entries = re.findall(r"""['"]?\b([A-Za-z]\d)['"]?\s*[:=]\s*(\[[^\]]*\]|[^,}\n]*)""", self.text(key))
        return {name.upper(): value.strip("'\" \r") for name, value in entries if value.strip().lower() not in _NOTHING}

    def numbers(self, key: str) -> list[float]:
        """One, or one for each detector."""
        texts = self.by_detector(key).values() if self.unused.get(key, "").startswith("{") else [self.text(key)]
        for text in filter(None, texts):
            require(NUMBER.fullmatch(text), f"{self.path}: {key} must be a number, not {text}.")
        return [float(text) for text in texts if text] or ([_DEFAULTS[key]] if key in _DEFAULTS else [])

    def file(self, name: str) -> str:
        """bilby_pipe is mostly run in the ini's folder."""
        name = name.strip("'\" ").removeprefix("file://localhost").removeprefix("file://")
        return str(self.path.parent / name) if (self.path.parent / name).exists() else name


def read(path: Path, folder: Path, local_only: bool) -> EventConfig:
    ini = _Ini(path)
    for key in ("gaussian-noise", "zero-noise", "injection", "injection-dict", "injection-file"):
        require(key not in ini.unused, f"{path} simulates its data ({key}): describe that in an event file instead.")
    trigger, names = ini.text("trigger-time"), re.findall(r"[A-Z]\d", ini.text("detectors").upper())
    if not (trigger and names):
        raise InputError(f"{path} needs trigger-time and detectors, as a bilby_pipe ini has them.")
    event = (
        EventConfig(trigger_time=float(trigger)) if NUMBER.fullmatch(trigger) else look_up(trigger, folder, local_only)
    )
    assert event.trigger_time is not None
    (duration,), (after,) = ini.numbers("duration")[:1], ini.numbers("post-trigger-duration")[:1]
    lowest, highest = ini.numbers("minimum-frequency"), ini.numbers("maximum-frequency")
    nyquist = [0.875 * rate / 2 for rate in ini.numbers("sampling-frequency")]  # above, resampling has filtered it
    ranges = _prior_ranges(ini)
    notes = ["npexp has one band, so it takes the part that all detectors share."] * (
        len({*lowest}) > 1 or len({*highest}) > 1
    )
    event = replace(
        event,
        duration=duration,
        start_time=round(event.trigger_time + after) - duration,
        lowest_frequency=max(lowest),
        maximum_frequency=min([*highest, *nyquist, EventConfig.maximum_frequency]),
        reference_frequency=ini.numbers("reference-frequency")[0],
        chirp_mass=ranges.get("chirp_mass", event.chirp_mass),
        detectors=_detectors(ini, names),
        local_only=False,
    )
    unused = ["the priors, but for the range of chirp_mass"] * bool(ranges) + list(ini.unused)
    notes += [f"Of {path.name}, npexp did not use {'; '.join(unused)}."] * bool(unused)
    return replace(event, notes=[*event.notes, *notes])


def _detectors(ini: _Ini, names: list[str]) -> dict[str, DetectorConfig]:
    files, channels = (
        {key: ini.by_detector(setting) for key, setting in _FILES.items()},
        ini.by_detector("channel-dict"),
    )
    if ini.text("calibration-model").lower() != "cubicspline":
        ini.unused |= dict.fromkeys([_FILES["calibration"]] * bool(files.pop("calibration")), "")
    kind = ini.unused.get("calibration-correction-type", "")
    kinds = ini.by_detector("calibration-correction-type") or dict.fromkeys(names, kind.strip("'\"") or None)
    detectors = {}
    for name in names:
        keys: dict[str, Any] = {key: ini.file(own[name]) for key, own in files.items() if name in own}
        if name in files["strain"]:
            keys["strain"] = [ini.file(part) for part in files["strain"][name].strip("[]").split(",")]
            if name in channels and keys["strain"][0].endswith(".gwf"):
                keys["channel"] = channels[name] if ":" in channels[name] else f"{name}:{channels[name]}"
        elif channels.get(name, "GWOSC") != "GWOSC":
            ini.unused["channel-dict (the strain is GWOSC's)"] = ""
        detectors[name] = DetectorConfig(**keys, calibration_corrects=kinds.get(name))
    return detectors


def _prior_ranges(ini: _Ini) -> dict[str, list[float]]:
    text, file = ini.unused.get("prior-dict", ""), Path(ini.file(ini.unused.get("prior-file", "")))
    if not text and file.is_file():
        text = re.sub("#.*", "", read_text(file, _LARGEST_BYTES))
    found = re.search(r"""\bchirp[_-]mass['"]?\s*[:=]\s*['"]?([\w.]+\([^)]*\))""", text)
    prior = read_priors({"chirp_mass": found[1]})["chirp_mass"] if found else None
    if not (prior and 0 < prior.minimum < prior.maximum < 1e4):
        return {}
    ini.text("prior-dict" if "prior-dict" in ini.unused else "prior-file")
    return {"chirp_mass": [prior.minimum, prior.maximum]}
