"""Events that something other than an event file describes: a catalogue, a search's coinc.xml or a bilby_pipe ini.

The option that Hydra composes holds only the name or path. The rest is filled in once `data_dir` is known, wherever the
user has set nothing, so that a job's recorded config stands alone.
"""

import math
import re
from collections.abc import Iterable
from dataclasses import replace
from importlib import resources
from pathlib import Path
from typing import Any

import yaml
from hydra.core.config_store import ConfigStore

from npexp import storage
from npexp.errors import require
from npexp.workflow.inputs.schema import DetectorConfig, EventConfig

_NAME, _FILE = r"(gw|lvt|grb|s?\d)[\w.-]*", r".*\.(xml|xml\.gz|ini)"
# These have defaults and cannot be None, so NaN tells that the user has not set them.
_NOT_SET: dict[str, Any] = dict.fromkeys(("duration", "maximum_frequency"), math.nan)


def event_option(text: str, folders: Iterable[str | Path]) -> str:
    """The option of the group `event` that stands for this text. One in the user's `folders` of configs comes first."""
    if any(Path(folder, "event", f"{text}.yaml").is_file() for folder in folders):
        ConfigStore.instance().repo.get("event", {}).pop(f"{text}.yaml", None)  # Hydra would merge the two
        return text
    option, keys = text, {"name": text, "described_by": text, **_NOT_SET}
    if re.fullmatch(_FILE, text, re.IGNORECASE):
        option, keys["name"] = storage.file_name(text), storage.file_stem(text)
    elif not re.fullmatch(_NAME, text, re.IGNORECASE) or text.endswith(".yaml") or (own := _shipped(text)) == text:
        return text
    elif own:
        keys = {"defaults": [own, "_self_"]}
    ConfigStore.instance().store(option, keys, group="event")
    return option


def _shipped(text: str) -> str | None:
    """npexp's own option for this event, under its short or its long name."""
    folder, (short, _, clock) = resources.files("npexp.conf") / "event", text.lower().partition("_")
    if (folder / f"{text.lower()}.yaml").is_file():
        return text.lower()
    if not (file := folder / f"{short}.yaml").is_file():
        return None
    from npexp.gw.catalogue import long_name

    return short if long_name(yaml.safe_load(file.read_text())["trigger_time"]).endswith(f"_{clock}") else None


def described(event: EventConfig, data_dir: str) -> EventConfig:
    if not (text := event.described_by):
        return event
    from npexp.workflow.inputs.descriptions import bilby_pipe, by_name, coinc  # these import LAL and pandas

    folder = Path(data_dir).expanduser()
    if re.fullmatch(_FILE, text, re.IGNORECASE):
        reader = bilby_pipe if text.lower().endswith(".ini") else coinc
        path = next((place for place in (Path(text).expanduser(), folder / text) if place.exists()), Path(text))
        found = reader.read(storage.existing_file(path, "event file"), folder, event.local_only)
    else:
        found = by_name.look_up(text, folder, event.local_only)
    blank = EventConfig(**_NOT_SET)
    stated = {key: value for key, value in vars(event).items() if repr(value) != repr(getattr(blank, key))}
    if "duration" in stated or "trigger_time" in stated:  # a described start or rough time goes with the described one
        found = replace(found, start_time=None, trigger_error=found.trigger_error * ("trigger_time" not in stated))
    own = stated | {"detectors": _detectors(found.detectors, event.detectors), "notes": found.notes}
    event = replace(found, **own | {"described_by": None})
    require(
        event.chirp_mass,
        f"{text} gives no chirp mass. Set event.chirp_mass to a rough value in the detector frame.",
    )
    return by_name.completed(event, folder)


def _detectors(found: dict[str, DetectorConfig], stated: dict[str, DetectorConfig]) -> dict[str, DetectorConfig]:
    """Stated keys are added. An entry without keys can only be meant as a choice, which then leaves the others out."""
    blank = DetectorConfig()
    names = stated if blank in stated.values() else found | stated
    changes = {
        name: {key: value for key, value in vars(own).items() if value != getattr(blank, key)}
        for name, own in stated.items()
    }
    return {name: replace(found.get(name, blank), **changes.get(name, {})) for name in names}
