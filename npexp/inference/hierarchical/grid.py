"""Cells of one mass. Events, injections and populations all meet on pairs of them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from npexp.arrays import Array

# In ln m. A fine cell adds a variance of (0.002 M☉)², a hundredth of that of the narrowest default peak.
_FINE_STEP, _COARSE_STEP, _FINE_UP_TO = 0.004, 0.01, 3.2


@dataclass(frozen=True, eq=False)
class MassGrid:
    edges: Array

    @classmethod
    def spanning(cls, low: float, high: float) -> "MassGrid":
        middle = min(max(low, _FINE_UP_TO), high)
        parts = [
            np.geomspace(start, end, 2 + int(np.log(end / start) / step))
            for start, end, step in ((low, middle, _FINE_STEP), (middle, high, _COARSE_STEP))
        ]
        return cls(np.unique(np.concatenate(parts)))

    def __len__(self) -> int:
        return len(self.edges) - 1

    @cached_property
    def centres(self) -> Array:
        return (self.edges[1:] + self.edges[:-1]) / 2

    @cached_property
    def widths(self) -> Array:
        return np.diff(self.edges)

    @cached_property
    def areas(self) -> Array:
        """[heavier, lighter]."""
        return np.tril(np.outer(self.widths, self.widths)) - np.diag(self.widths**2) / 2

    def cell_of(self, masses: Array) -> Array:
        """The nearest, for a mass outside."""
        return np.clip(np.searchsorted(self.edges, masses, side="right") - 1, 0, len(self) - 1)

    def share_below(self, mass: float) -> Array:
        """Of each cell, which makes a likelihood continuous in a limit."""
        return np.minimum(np.maximum((mass - self.edges[:-1]) / self.widths, 0), 1)

    def pair_integral(self, first: Array, second: Array) -> Array:
        """Of a density that is the product of the heavier body's and the lighter's."""
        lighter = second * self.widths
        return (first * (lighter.cumsum(axis=-1) - lighter / 2)) @ self.widths
