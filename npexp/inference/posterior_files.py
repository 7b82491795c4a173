"""Columns of posterior samples from text, npz, bilby and PESummary files. Nothing in a file is run or imported."""

import gzip
import json
import re
import zlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from npexp import storage
from npexp.arrays import Columns
from npexp.errors import InputError, require
from npexp.sample_columns import checked_columns, kept, read_columns
from npexp.text_table import MAXIMUM_CHARACTERS

MOST_SAMPLES = 10_000_000


@dataclass(frozen=True)
class PosteriorFile:
    names: list[str]
    """Every column, in lower case."""
    columns: Columns
    """Those that were asked for."""
    prior_classes: dict[str, str] = field(default_factory=dict)
    """By parameter, if the file records bilby priors."""
    npexp_prior: str | None = None
    """In npexp's own results: `uninformed`, or what else it was, or `unconverged`."""
    data_name: str | None = None
    """In npexp's own results: the event, as EOS sets remember it."""


def read_posterior_file(
    path: str | Path, wanted: set[str], label: str | None = None, role: str = "posterior file"
) -> PosteriorFile:
    """`label` picks one analysis of a file that holds several. See `read_columns` for the rest."""
    path = storage.existing_file(path, role)
    kind = Path(path.name.lower().removesuffix(".gz")).suffix
    require(
        kind not in (".pkl", ".pickle"), f"{path} is a pickle, which could run code. Save the result as HDF5 or JSON."
    )
    try:
        if kind in (".h5", ".hdf5", ".hdf"):
            with h5py.File(path) as file:
                return _from_tree(file, path, wanted, label)
        if kind == ".json":
            with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rt", encoding="utf-8-sig") as text:
                contents = text.read(2 * MAXIMUM_CHARACTERS + 1)
            require(len(contents) <= 2 * MAXIMUM_CHARACTERS, f"{path} is larger than the limit of 512 MiB for JSON.")
            return _from_tree(json.loads(contents), path, wanted, label)
    except InputError:
        raise
    except (OSError, EOFError, zlib.error, RecursionError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{path} cannot be read as a bilby or PESummary result: {error}") from error
    return PosteriorFile(*read_columns(path, role, wanted))


def _from_tree(tree: Any, path: Path, wanted: set[str], label: str | None) -> PosteriorFile:
    """HDF5 and JSON files share their layouts."""
    if "posterior" in tree:
        table = tree["posterior"].get("content", tree["posterior"])
        provenance = tree.get("meta_data", {}).get("npexp", {})
        own = (_text(provenance[key]) if key in provenance else None for key in ("prior", "data_name"))
        return PosteriorFile(*_columns(table, wanted, path), _prior_classes(tree.get("priors", {})), *own)
    analyses = {
        name: member if _is_record(member) else member["posterior_samples"]
        for name, member in tree.get("posterior_samples", tree).items()
        if _is_record(member) or (hasattr(member, "keys") and "posterior_samples" in member)
    }
    require(analyses, f"{path} holds no posterior samples in bilby's or PESummary's layout.")
    require(
        label in analyses or (label is None and len(analyses) == 1),
        f"{path} holds the analyses {list(analyses)}: choose one with event.posterior_label.",
    )
    return PosteriorFile(*_columns(analyses[label or next(iter(analyses))], wanted, path))


def _is_record(member: Any) -> bool:
    return (
        bool(member.dtype.names)
        if isinstance(member, h5py.Dataset)
        else hasattr(member, "keys") and "parameter_names" in member
    )


def _columns(table: Any, wanted: set[str], path: Path) -> tuple[list[str], Columns]:
    if not isinstance(table, h5py.Dataset) and "parameter_names" in table:
        require(len(table["samples"]) <= MOST_SAMPLES, f"The file has more than the limit of {MOST_SAMPLES:,} samples.")
        table = dict(zip(map(_text, table["parameter_names"]), np.array(table["samples"]).T, strict=True))
    names = {name.lower(): name for name in (table.dtype.names if isinstance(table, h5py.Dataset) else table)}
    read = [name for name in names if kept(name, wanted)]
    length = (
        len(table) if isinstance(table, h5py.Dataset) else max((len(table[names[name]]) for name in read), default=0)
    )
    require(length <= MOST_SAMPLES, f"The file has more than the limit of {MOST_SAMPLES:,} samples.")
    return list(names), checked_columns({name: np.asarray(table[names[name]], dtype=float) for name in read}, path)


def _text(value: Any) -> str:
    value = value[()] if isinstance(value, h5py.Dataset) else value
    return value.decode() if isinstance(value, bytes) else str(value)


def _prior_classes(priors: Any) -> dict[str, str]:
    priors = json.loads(_text(priors)) if isinstance(priors, h5py.Dataset) else priors
    return {
        name: str(law.get("__name__")) if isinstance(law, dict) else re.split(r"\W", str(law))[0]
        for name, law in priors.items()
        if not name.startswith("__")
    }
