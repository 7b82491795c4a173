"""Samples in a text table or an npz file: their named columns, and their weights."""

import re
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import numpy as np

from npexp import storage
from npexp.arrays import Array, Columns
from npexp.column_names import column_name, without_unit
from npexp.errors import require
from npexp.text_table import TextTable, read_table

WEIGHT_NAMES = ("weight", "weights")
_LOG_NAMES = ("log_weight", "log_weights", "ln_weight", "ln_weights")
DENSITY_NAMES = ("pdf", "density", "probability_density", "p_m", "dn_dm", "dp_dm")
COUNT_NAMES = ("count", "counts", "multiplicity", "probability", "prob", "frequency", "fraction")
_THE_REST = "..."


def read_columns(
    path: str | Path, role: str, wanted: Collection[str], layout: str | None = None, hints: Collection[str] = ()
) -> tuple[list[str], Columns]:
    """The names of the columns of numbers, and those that are `kept`. A lone column without a name is called "".

    `layout` names the columns of a text table in place of a header, as in "weight - mass radius ...". `hints` are
    further columns, which are read only if they are sound.
    """
    known = {*wanted, *hints}
    if Path(path).suffix.lower() == ".npz":
        require(not layout, f"{path} names its own arrays, so it takes no layout.")
        names: list[str] = []

        def is_read(text: str) -> bool:
            names.append(known_as(text, known))
            return kept(names[-1], known)

        arrays = storage.read_npz(path, role, only=is_read)
        return names, checked_columns({known_as(text, known): values for text, values in arrays.items()}, path, wanted)
    table = read_table(path, role)
    if layout:
        table = _with_layout(table, layout)
    if table.width == 1 and not table.names:
        return [], {"": table.numbers(0)}
    own = {known_as(name, known): name for name in table.names if name}
    names = [name for name in own if kept(name, wanted) or table.holds_numbers(table.names.index(own[name]))]
    columns = {name: table.values(table.names.index(own[name])) for name in names if name in hints}
    columns |= {name: table.named(own[name]) for name in names if kept(name, wanted)}
    return names, checked_columns(columns, path, wanted)


def _with_layout(table: TextTable, layout: str) -> TextTable:
    words = layout.replace(",", " ").split()
    open_ended = words[-1:] == [_THE_REST]
    names = [column_name(word) for word in words[: len(words) - open_ended]]
    require(
        len(names) == table.width or (open_ended and len(names) < table.width),
        f"{table.path} has {table.width} columns, but its layout `{layout}` names {len(names)}. Write - for a column "
        f"to leave out, and {_THE_REST} for the rest.",
    )
    return replace(table, names=names + [""] * (table.width - len(names)))


def known_as(text: str, wanted: Collection[str]) -> str:
    """A column's name, without npexp's own unit if that makes it a wanted one."""
    name = column_name(text)
    return without_unit(name) if name not in wanted and kept(without_unit(name), wanted) else name


def checked_columns(columns: Columns, path: str | Path, wanted: Collection[str]) -> Columns:
    """A fault in a column that is `kept` is refused. Any other column with a fault is left out."""
    shapes = {values.shape for name, values in columns.items() if kept(name, wanted)}
    require(len(shapes) <= 1, f"{path}: its columns differ in length.")
    faults = {name: _fault(name, values) for name, values in columns.items()}
    for name, fault in faults.items():
        require(not (fault and kept(name, wanted)), f"{path}: {fault}.")
    return {name: values for name, values in columns.items() if not faults[name] and shapes <= {values.shape}}


def _fault(name: str, values: Array) -> str | None:
    if values.ndim != 1 or values.dtype.kind not in "fiu":
        return f"{name} is not a column of numbers"
    finite = np.isfinite(values)
    return None if finite.all() else f"row {np.argmin(finite) + 1} of {name} is not finite"


def kept(name: str, wanted: Collection[str]) -> bool:
    return name in wanted or _may_hold_weights(name)


def _may_hold_weights(name: str) -> bool:
    return bool(re.search(r"weight|^(log|ln)?_?wt?$", name)) or name in (*DENSITY_NAMES, *COUNT_NAMES)


def sample_weights(columns: Columns, count: int, path: str | Path) -> Array:
    """From columns by lower-case name. Samples are equal only if no column may hold their weights."""
    name = next((name for name in (*_LOG_NAMES, *WEIGHT_NAMES) if name in columns), None)
    if name is None:
        unclear = ", ".join(filter(_may_hold_weights, columns))
        require(not unclear, f"{path}: {unclear} may hold weights. Name it weight or log_weight, or remove it.")
        return np.ones(count)
    weight = np.exp(columns[name] - columns[name].max()) if name in _LOG_NAMES else columns[name]
    require((weight >= 0).all() and weight.any(), f"{path}: weights must not be negative, nor all zero.")
    return weight
