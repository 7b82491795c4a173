"""An event from its name: GWOSC's catalogue, or without a network its export in `data_dir/catalogues`."""

import math
import os
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from urllib.parse import quote

import requests

from npexp import storage
from npexp.errors import InputError, require
from npexp.gw import open_data
from npexp.gw.catalogue import LARGEST_BYTES, Version, nearest_names, read_catalogue, versions_of
from npexp.gw.event import DETECTORS
from npexp.gw.segment import MINIMUM_FREQUENCY, SegmentSettings, suitable_duration
from npexp.text_table import read_text
from npexp.workflow.inputs.chirp_masses import window_of
from npexp.workflow.inputs.schema import DetectorConfig, EventConfig

_EXPORT = "event-versions?include-default-parameters=true&format=csv"
_TIMEOUT = 10.0
_TIME_ERROR = 0.15  # the catalogue's times are cut to a tenth of a second, and its releases differ by as much
_SHORTEST = 4.0
UNKNOWN_LENGTH = EventConfig(duration=math.nan)


def _address(query: str) -> str:
    return f"{os.environ.get('GWOSC_SERVER_URL', 'https://gwosc.org').rstrip('/')}/api/v2/{query}"


@cache
def _asked(address: str) -> requests.Response | None:
    """One try, so that a machine without a network does not wait."""
    with suppress(requests.RequestException):
        return requests.get(address, timeout=_TIMEOUT) or None
    return None


def find_versions(name: str, folder: Path, local_only: bool) -> list[Version]:
    """From the exports that are there, or else from a new one, which is kept."""
    files = sorted(
        path
        for path in (folder / "catalogues").glob("[!.]*")
        if {".csv", ".tsv", ".txt"} & {*map(str.lower, path.suffixes)}
    )
    known = [version for path in files for version in read_catalogue(read_text(path, LARGEST_BYTES), path)]
    if versions := versions_of(name, known):
        return versions
    answer = None if local_only else _asked(_address(_EXPORT))
    if answer and (fresh := read_catalogue(answer.text, "GWOSC's catalogue")):
        known += fresh
        with suppress(OSError):
            storage.write_text(folder / "catalogues" / "downloaded_from_gwosc.csv", answer.text)
    require(
        known,
        f"{name} is no event file, and GWOSC's catalogue is out of reach. Save {_address(_EXPORT)} as a CSV file in "
        f"{folder / 'catalogues'}.",
    )
    if versions := versions_of(name, known):
        return versions
    nearest = ", ".join(nearest_names(name, [own.name for own in known]))
    where = "" if answer else f" in {folder / 'catalogues'}"
    raise InputError(
        f"{name} is no event file, and GWOSC's catalogue{where} does not list it. The nearest names are {nearest}."
    )


def look_up(name: str, folder: Path, local_only: bool) -> EventConfig:
    newest, *_ = versions = find_versions(name, folder, local_only)
    measured = next((own for own in versions if own.chirp_mass), newest)
    labels = " and ".join(dict.fromkeys(own.label for own in (newest, measured)))
    on: list[str] = []
    if answer := None if local_only else _asked(_address(f"event-versions/{quote(newest.label)}")):
        with suppress(ValueError, KeyError, TypeError):
            on = [name for name in DETECTORS if name in answer.json()["detectors"]]
    return replace(
        UNKNOWN_LENGTH,
        trigger_time=newest.gps,
        trigger_error=_TIME_ERROR,
        chirp_mass=measured.chirp_mass and round(measured.chirp_mass, 4),
        detectors={name: DetectorConfig() for name in on},
        local_only=not on,
        notes=[f"The event is {labels} of GWOSC's catalogue."],
    )


def completed(event: EventConfig, folder: Path) -> EventConfig:
    """With a segment to suit its chirp mass. What cannot be downloaded is cut to the strain that is in `folder`."""
    duration, notes = event.duration, list(event.notes)
    if math.isnan(duration):
        lowest = max(event.minimum_frequency or event.lowest_frequency, MINIMUM_FREQUENCY)
        duration = suitable_duration(window_of(event, widest=True)[0], lowest)

    def held(name: str, seconds: float) -> bool:
        end = SegmentSettings.end_after(event.trigger_time or 0.0)
        return bool(open_data.local_files(folder, name, (end - seconds, end), (end - seconds, end)))

    detectors = event.detectors
    if event.local_only and not any(own.strain for own in detectors.values()):
        there = [name for name in DETECTORS if held(name, _SHORTEST)]
        require(
            there,
            f"No strain of {event.name}, GPS {event.trigger_time}, is in {folder}, and GWOSC is out of reach or "
            "event.local_only is set. Put its files from https://gwosc.org there.",
        )
        if blank := not detectors or DetectorConfig() not in detectors.values():
            detectors = {name: DetectorConfig() for name in there} | detectors
        notes += [f"Only the detectors whose strain is in data_dir are used: {' '.join(there)}."] * blank
        suitable = duration
        while math.isnan(event.duration) and not all(held(name, duration) for name in detectors if name in there):
            duration /= 2
        notes += [f"The files hold {duration:g} s, where {suitable:g} s would suit the signal."] * (duration < suitable)
    return replace(event, duration=duration, detectors=detectors, notes=notes)
