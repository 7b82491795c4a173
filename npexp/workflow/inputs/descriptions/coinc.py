"""An event from a search's coinc.xml, as GraceDB serves it."""

from dataclasses import replace
from pathlib import Path
from xml.sax import SAXException

from igwn_ligolw import ligolw, lsctables, utils

from npexp.errors import InputError, require
from npexp.gw.event import DETECTORS
from npexp.workflow.inputs.descriptions.by_name import UNKNOWN_LENGTH
from npexp.workflow.inputs.schema import DetectorConfig, EventConfig

_LARGEST_BYTES = 64 * 2**20
_TABLES = (lsctables.SnglInspiralTable, lsctables.CoincInspiralTable, lsctables.CoincTable)


def read(path: Path, folder: Path, local_only: bool) -> EventConfig:
    require(path.stat().st_size <= _LARGEST_BYTES, f"{path} is larger than the limit of 64 MiB for a coinc.xml.")
    try:
        document = utils.load_filename(str(path), contenthandler=_tables_only)
        singles, coincidences, events = (
            [row for table in ligolw.Table.getTablesByName(document, kind.tableName) for row in table]
            for kind in _TABLES
        )
        require(singles, f"{path} has no sngl_inspiral table, so it describes no merger.")
        require(len(coincidences) <= 1, f"{path} holds {len(coincidences)} candidates; npexp takes a file of one.")
        loudest = max(singles, key=lambda row: getattr(row, "snr", None) or 0)
        chirp_mass = (
            getattr(loudest, "mchirp", None)
            or (loudest.mass1 * loudest.mass2) ** 0.6 / (loudest.mass1 + loudest.mass2) ** 0.2
        )
        # A detector that was on but heard nothing is listed only with the event.
        on = {row.ifo for row in singles}.union(
            *((getattr(row, "instruments", None) or "").split(",") for row in events)
        )
        time = loudest.end_time + 1e-9 * loudest.end_time_ns
    except InputError:
        raise
    except (
        SAXException,
        ligolw.ElementError,
        ValueError,
        AttributeError,
        TypeError,
        ArithmeticError,
        EOFError,
        OSError,
    ) as error:
        raise InputError(f"{path} cannot be read as a search's coinc.xml: {error}") from error
    return replace(
        UNKNOWN_LENGTH,
        trigger_time=time,
        chirp_mass=float(chirp_mass),
        detectors={name: DetectorConfig() for name in DETECTORS if name in on},
        notes=[
            f"The time, detectors and rough chirp mass are from {path.name}. Its spectra and SNR series are not used."
        ],
    )


def _tables_only(document: ligolw.Document) -> ligolw.PartialLIGOLWContentHandler:
    wanted = {kind.tableName for kind in _TABLES}
    return ligolw.PartialLIGOLWContentHandler(
        document, lambda tag, attributes: tag == "Table" and ligolw.Table.TableName(attributes["Name"]) in wanted
    )
