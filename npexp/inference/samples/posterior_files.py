"""Columns of posterior samples from text, npz, HDF5 and JSON files. Nothing in a file is run or imported."""

import json
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from npexp import storage
from npexp.arrays import Columns
from npexp.errors import InputError, require
from npexp.inference.samples import dialects
from npexp.inference.samples.recorded_priors import RecordedPrior, as_text, read_priors
from npexp.sample_columns import checked_columns, kept, known_as, read_columns
from npexp.text_table import MAXIMUM_BYTES, read_text

MOST_SAMPLES = 10_000_000


@dataclass(frozen=True)
class PosteriorFile:
    names: list[str]
    """Every column of numbers, in lower case."""
    columns: Columns
    """Those that were asked for, under bilby's names."""
    priors: dict[str, RecordedPrior] = field(default_factory=dict)
    """By parameter, if the file records bilby priors."""
    npexp_prior: str | None = None
    """In npexp's own results: `uninformed`, or what else it was, or `unconverged`."""
    data_name: str | None = None
    """In npexp's own results: the event, as EOS sets remember it."""


def read_posterior_file(
    path: str | Path, wanted: set[str], label: str | None = None, role: str = "posterior file"
) -> PosteriorFile:
    """`label` picks one analysis of a file that holds several. See `read_columns` for the rest."""
    file = _read(storage.existing_file(path, role), wanted | dialects.NAMES, label, role)
    columns = dialects.translated(file.names, file.columns)
    return replace(file, columns={name: values for name, values in columns.items() if kept(name, wanted)})


def _read(path: Path, wanted: set[str], label: str | None, role: str) -> PosteriorFile:
    kind = Path(path.name.lower().removesuffix(".gz")).suffix
    require(
        kind not in (".pkl", ".pickle"), f"{path} is a pickle, which could run code. Save the result as HDF5 or JSON."
    )
    try:
        if kind in (".h5", ".hdf5", ".hdf"):
            with h5py.File(path) as file:
                return _from_tree(file, path, wanted, label)
        if kind == ".json":
            return _from_tree(json.loads(read_text(path, 2 * MAXIMUM_BYTES)), path, wanted, label)
    except InputError:
        raise
    except (OSError, RecursionError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{path} cannot be read as a file of posterior samples: {error}") from error
    return PosteriorFile(*read_columns(path, role, wanted, hints=dialects.HINTS))


def _from_tree(tree: Any, path: Path, wanted: set[str], label: str | None) -> PosteriorFile:
    """HDF5 and JSON files share their layouts."""
    if "posterior" in tree:
        table = tree["posterior"].get("content", tree["posterior"])
        provenance = tree.get("meta_data", {}).get("npexp", {})
        own = (as_text(provenance[key]) if key in provenance else None for key in ("prior", "data_name"))
        return PosteriorFile(*_columns(table, wanted, path), read_priors(tree.get("priors", {})), *own)
    if isinstance(tree.get("samples"), h5py.Group):
        return _from_pycbc(tree, path, wanted)
    analyses = {
        name: member if _is_record(member) else member["posterior_samples"]
        for name, member in tree.get("posterior_samples", tree.get("lalinference", tree)).items()
        if _is_record(member) or (hasattr(member, "keys") and "posterior_samples" in member)
    }
    if not analyses and "lalinference" not in tree and any(known_as(name, wanted) in wanted for name in tree):
        return PosteriorFile(*_columns(tree, wanted, path))
    require(analyses, f"{path} holds no posterior samples in the layout of bilby, PESummary, PyCBC or LALInference.")
    require(
        label in analyses or (label is None and len(analyses) == 1),
        f"{path} holds the analyses {list(analyses)}: choose one with event.posterior_label.",
    )
    label = label or next(iter(analyses))
    # PESummary keeps the priors with each analysis; its early versions kept all of them together.
    priors = _member(tree, label, "priors", "analytic") or _member(tree, "priors", "analytic", label)
    return PosteriorFile(*_columns(analyses[label], wanted, path), read_priors(priors))


def _member(tree: Any, *keys: str) -> Any:
    """Empty if there is no such group."""
    for key in keys:
        tree = tree[key] if key in tree and hasattr(tree[key], "keys") else {}
    return tree


def _from_pycbc(file: h5py.File, path: Path, wanted: set[str]) -> PosteriorFile:
    """Its priors are pickled, and so are not read. A parameter that was fixed is an attribute."""
    require(
        all(len(member.shape) == 1 for member in file["samples"].values()),
        f"{path} holds PyCBC's raw chains, burn-in included: run pycbc_inference_extract_samples on it first.",
    )
    names, columns = _columns(file["samples"], wanted, path)
    count = max(map(len, columns.values()), default=0)
    static = map(as_text, file.attrs.get("static_params", []))
    fixed = {name: np.full(count, float(file.attrs[name])) for name in static if name in wanted}
    return PosteriorFile(names, dialects.from_pycbc(fixed | columns, as_text(file.attrs.get("filetype"))))


def _is_record(member: Any) -> bool:
    return (
        bool(member.dtype.names)
        if isinstance(member, h5py.Dataset)
        else hasattr(member, "keys") and "parameter_names" in member
    )


def _columns(table: Any, wanted: set[str], path: Path) -> tuple[list[str], Columns]:
    if not isinstance(table, h5py.Dataset) and "parameter_names" in table:
        require(len(table["samples"]) <= MOST_SAMPLES, f"The file has more than the limit of {MOST_SAMPLES:,} samples.")
        table = dict(zip(map(as_text, table["parameter_names"]), np.array(table["samples"]).T, strict=True))
    names = {known_as(name, wanted): name for name in (table.dtype.names if isinstance(table, h5py.Dataset) else table)}
    read = [name for name in names if kept(name, wanted | dialects.HINTS)]
    length = (
        len(table) if isinstance(table, h5py.Dataset) else max((len(table[names[name]]) for name in read), default=0)
    )
    require(length <= MOST_SAMPLES, f"The file has more than the limit of {MOST_SAMPLES:,} samples.")
    columns = {name: np.asarray(table[names[name]]) for name in read}
    columns |= {name: values.astype(float) for name, values in columns.items() if kept(name, wanted)}
    return list(names), checked_columns(columns, path, wanted)
