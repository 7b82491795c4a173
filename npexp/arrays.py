"""Names for the array types that pass between modules."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Columns: TypeAlias = dict[str, Array]
"""Arrays of one length, by name. Binary parameters carry bilby's names."""


def select(columns: Columns, rows: Array | slice) -> Columns:
    return {name: values[rows] for name, values in columns.items()}


def concatenate(parts: list[Columns]) -> Columns:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def with_prefix(arrays: Columns, prefix: str) -> Columns:
    """Those whose names begin so, without that beginning."""
    return {name.removeprefix(prefix): values for name, values in arrays.items() if name.startswith(prefix)}


def row(columns: Columns, index: int) -> dict[str, float]:
    return {name: float(values[index]) for name, values in columns.items()}


def one_row(values: dict[str, float]) -> Columns:
    """The inverse of `row`."""
    return {name: np.array([value]) for name, value in values.items()}


def inside_unit_interval(unit: Array) -> Array:
    return np.clip(unit, 1e-15, 1 - 1e-15)


def ln_standard_normal(values: Array) -> Array:
    """Summed over the last axis."""
    return -0.5 * (np.square(values).sum(axis=-1) + values.shape[-1] * np.log(2 * np.pi))
