"""An event from a search's coinc.xml, as GraceDB serves it."""

import csv
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

from npexp.errors import InputError, require
from npexp.gw.event import DETECTORS
from npexp.priors.binary import chirp_mass_of
from npexp.text_table import read_text
from npexp.workflow.inputs.descriptions.by_name import UNKNOWN_LENGTH
from npexp.workflow.inputs.schema import DetectorConfig, EventConfig

_LARGEST_BYTES = 64 * 2**20


def read(path: Path, folder: Path, local_only: bool) -> EventConfig:
    text = read_text(path, _LARGEST_BYTES)
    try:
        document = ElementTree.fromstring(text.strip())
        singles, events = _rows(document, "sngl_inspiral"), _rows(document, "coinc_event")
        require(singles, f"{path} has no sngl_inspiral table, so it describes no merger.")
        on = [row["ifo"] for row in singles]
        require(len(set(on)) == len(on), f"{path} holds several candidates; npexp takes a file of one.")
        loudest = max(singles, key=lambda row: float(row.get("snr") or 0))
        time = int(loudest["end_time"]) + 1e-9 * int(loudest["end_time_ns"])
        chirp_mass = float(loudest.get("mchirp") or 0) or chirp_mass_of(
            float(loudest["mass1"]), float(loudest["mass2"])
        )
    except InputError:
        raise
    except (ElementTree.ParseError, csv.Error, LookupError, ValueError, ArithmeticError) as error:
        raise InputError(f"{path} cannot be read as a search's coinc.xml: {type(error).__name__}: {error}") from error
    # A detector that was on but heard nothing is listed only with the event.
    on += [name for row in events for name in row.get("instruments", "").split(",")]
    return replace(
        UNKNOWN_LENGTH,
        trigger_time=time,
        chirp_mass=chirp_mass,
        detectors={name: DetectorConfig() for name in DETECTORS if name in on},
        notes=[
            f"The time, detectors and rough chirp mass are from {path.name}. Its spectra and SNR series are not used."
        ],
    )


def _rows(document: ElementTree.Element, name: str) -> list[dict[str, str]]:
    """Of a LIGO_LW table, as text. igwn-ligolw refuses the files of O1 to O3, whose IDs have an older type."""
    rows = []
    for table in document.iter("Table"):
        if name in table.get("Name", "").lower().split(":") and (stream := table.find("Stream")) is not None:
            columns = [column.get("Name", "").rpartition(":")[2] for column in table.findall("Column")]
            line, delimiter = " ".join((stream.text or "").split()), stream.get("Delimiter", ",")[:1] or ","
            cells = next(csv.reader([line], delimiter=delimiter, escapechar="\\", skipinitialspace=True), [])
            rows += [dict(zip(columns, row, strict=True)) for row in zip(*[iter(cells)] * len(columns), strict=False)]
    return rows
