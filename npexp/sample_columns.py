"""Samples in a text table or an npz file: their named columns, and their weights."""

import re
from collections.abc import Collection
from pathlib import Path

import numpy as np

from npexp import storage
from npexp.arrays import Array, Columns
from npexp.errors import require
from npexp.text_table import read_table

WEIGHT_NAMES = ("weight", "weights")
_LOG_NAMES = ("log_weight", "log_weights", "ln_weight", "ln_weights")


def read_columns(path: str | Path, role: str, wanted: Collection[str]) -> tuple[list[str], Columns]:
    """The names, in lower case, and the columns that are `kept`. A lone column without a name is called ""."""
    if Path(path).suffix.lower() == ".npz":
        arrays = storage.read_npz(path, role, only=lambda name: kept(name.lower(), wanted))
        columns = {name.lower(): values for name, values in arrays.items()}
        return list(columns), checked_columns(columns, path)
    table = read_table(path, role)
    if table.width == 1 and not table.names:
        return [], {"": table.numbers(0)}
    return table.names, {name: table.named(name) for name in table.names if kept(name, wanted)}


def checked_columns(columns: Columns, path: str | Path) -> Columns:
    require(len({values.shape for values in columns.values()}) <= 1, f"{path}: its columns differ in length.")
    for name, values in columns.items():
        require(values.ndim == 1 and values.dtype.kind in "fiu", f"{path}: {name} is not a column of numbers.")
        require(np.isfinite(values).all(), f"{path}: row {np.argmin(np.isfinite(values)) + 1} of {name} is not finite.")
    return columns


def kept(name: str, wanted: Collection[str]) -> bool:
    return name in wanted or _may_hold_weights(name)


def _may_hold_weights(name: str) -> bool:
    return bool(re.search(r"weight|^(log|ln)?_?wt?$", name))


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
