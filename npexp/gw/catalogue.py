"""GWOSC's list of events, from its CSV export."""

import csv
import difflib
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import lal
import numpy as np

from npexp.column_names import column_name
from npexp.errors import InputError, require

LARGEST_BYTES = 32 * 2**20
_SUGGESTIONS = 5


@dataclass(frozen=True)
class Version:
    """One row: an event as one release has it."""

    name: str
    label: str
    """With the version, as in GW200115-v1."""
    number: float
    gps: float
    values: dict[str, float]

    @property
    def chirp_mass(self) -> float | None:
        """In the detector frame."""
        values = self.values
        if "chirp_mass" in values:
            return values["chirp_mass"]
        source = values.get("chirp_mass_source")
        if not source and {"mass_1_source", "mass_2_source"} <= set(values):
            first, second = values["mass_1_source"], values["mass_2_source"]
            source = (first * second) ** 0.6 / (first + second) ** 0.2
        if source and "redshift" not in values and "luminosity_distance" in values:
            from npexp.cosmology import redshift_at  # astropy is slow to import

            return source * (1 + float(redshift_at(np.array(values["luminosity_distance"]))))
        return source * (1 + values["redshift"]) if source and "redshift" in values else None


def long_name(gps: float) -> str:
    year, *rest = lal.GPSToUTC(int(gps))[:6]
    return "GW{:02}{:02}{:02}_{:02}{:02}{:02}".format(year % 100, *rest)


def read_catalogue(text: str, origin: str | Path) -> list[Version]:
    """Empty if no line names the columns `name` and `gps`: the file is then some other table."""
    lines = text.splitlines()
    headers = (
        (number, mark)
        for number, line in enumerate(lines[:100])
        for mark in ",;\t"
        if {"name", "gps"} <= set(map(column_name, line.split(mark)))
    )
    start, separator = next(headers, (len(lines), ","))
    rows = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True)
    names, versions = list(map(column_name, next(rows, []))), []
    for number, cells in enumerate(rows, start + 2):
        row = {name: cell.strip() for name, cell in zip(names, cells, strict=False)}
        if not row.get("name") or row["name"].startswith("#"):
            continue
        gps = row.get("gps", "").replace(",", ".")
        require(
            re.fullmatch(r"\d{9,10}(\.\d*)?|\d\.\d{9,}[eE]\+?0?[89]", gps),
            f"{origin}, line {number}: the GPS time of {row['name']} is `{gps}`. Save it with all its digits.",
        )
        values = {name: value for name, cell in row.items() if 0 < (value := _number(cell)) < math.inf}
        versions.append(
            Version(
                row["name"],
                row.get("shortname") or row.get("short_name") or row["name"],
                values.get("version", 0),
                float(gps),
                values,
            )
        )
    return versions


def _number(cell: str) -> float:
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return math.nan


def _key(name: str) -> str:
    return re.sub(r"^(gw|s|lvt)_?", "", name.strip().lower())


def versions_of(name: str, catalogue: Iterable[Version]) -> list[Version]:
    """Newest first, and none if the name is unknown. A name that an event bears wins over others of that day."""
    events, key = defaultdict(list), _key(name)
    for version in catalogue:
        events[version.name].append(version)
    if labelled := [
        own for versions in events.values() for own in versions if _key(own.label) == key != _key(own.name)
    ]:
        return labelled
    ways = (
        lambda own: _key(own.name) == key,
        lambda own: key in (_key(own.label).rpartition("-v")[0], _key(long_name(own.gps))),
        lambda own: _key(own.name).partition("_")[0] == key,
    )
    for fits in ways:
        found = [versions for versions in events.values() if any(map(fits, versions))]
        if len({round(versions[0].gps / 10) for versions in found}) > 1:
            raise InputError(
                f"{name} may be any of {', '.join(sorted(own[0].name for own in found))}: give the full name."
            )
        if found:
            return sorted((own for versions in found for own in versions), key=lambda own: -own.number)
    return []


def nearest_names(name: str, names: Sequence[str]) -> list[str]:
    """By spelling, and among those that are spelt as alike, by date."""

    def distance(other: str) -> tuple[float, float]:
        own, others = (_key(text)[: max(len(_key(name)), 6)] for text in (name, other))
        dates = [int(text[:6]) for text in (own, others) if text[:6].isdigit()]
        return -difflib.SequenceMatcher(None, own, others).ratio(), np.ptp(dates) if len(dates) == 2 else math.inf

    return sorted(dict.fromkeys(names), key=distance)[:_SUGGESTIONS]
