"""Samples from an analysis of a counterpart's light."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from npexp.arrays import Array
from npexp.errors import require
from npexp.kernels import distinct, spread
from npexp.sample_columns import read_columns, sample_weights
from npexp.weights import effective_size, resample

_FEWEST, _MOST = 50, 5000


def read_samples(path: Path, role: str, quantities: Sequence[Sequence[str]]) -> tuple[list[str], Array, Array]:
    """Of each quantity, the first of its names that the file has; the values [quantity, sample]; and their weights."""
    present, columns = read_columns(path, role, [name for names in quantities for name in names])
    chosen = [next((name for name in names if name in columns), "") for names in quantities]
    for name, names in zip(chosen, quantities, strict=True):
        require(name, f"The {role} {path} needs a column named one of {', '.join(names)}; it has {present}.")
    points = np.column_stack([columns[name] for name in chosen]).astype(float)
    points, weight = distinct(points, sample_weights(columns, len(points), path))
    require(
        effective_size(weight) >= _FEWEST and np.ptp(points, axis=0).all(),
        f"The {role} {path} has fewer than {_FEWEST} distinct samples of {' and '.join(chosen)}.",
    )
    if len(points) > _MOST:
        points, weight = points[resample(weight, _MOST, np.random.default_rng(0))], np.full(_MOST, 1 / _MOST)
    return chosen, points.T, weight


def scott_width(values: Array, weight: Array, dimensions: int) -> float:
    return float(spread(values, weight) * effective_size(weight) ** (-1 / (dimensions + 4)))
