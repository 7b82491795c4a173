"""A published likelihood of two quantities in a few numbers."""

from dataclasses import dataclass

import numpy as np

from npexp.arrays import Array
from npexp.errors import require


@dataclass(frozen=True)
class GaussianMixture:
    components: Array
    """Rows of a weight, two means, two widths and a correlation."""

    @classmethod
    def of(cls, rows: list[list[float]], name: str) -> "GaussianMixture":
        whole = isinstance(rows, list) and all(isinstance(row, list) and len(row) == 6 for row in rows)
        numbers = whole and rows and all(isinstance(value, int | float) for row in rows for value in row)
        components = np.array(rows, float) if numbers else np.zeros((1, 6))
        require(
            np.isfinite(components).all()
            and (components[:, [0, 3, 4]] > 0).all()
            and (abs(components[:, 5]) < 1).all(),
            f"{name}: each row of a mixture has a positive weight, two means, two positive widths and a correlation.",
        )
        return cls(components)

    def density(self, first: Array, second: Array) -> Array:
        """Zero where either is NaN."""
        total = np.zeros(len(first))
        for weight, mean_1, mean_2, width_1, width_2, correlation in self.components:
            x, y, free = (first - mean_1) / width_1, (second - mean_2) / width_2, 1 - correlation**2
            peak = weight / (2 * np.pi * width_1 * width_2 * np.sqrt(free))
            total += peak * np.exp(-(x**2 - 2 * correlation * x * y + y**2) / (2 * free))
        return np.nan_to_num(total) / self.components[:, 0].sum()
