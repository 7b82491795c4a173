"""A counterpart's distance and inclination. Light cannot tell one side of the orbit from the other."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from npexp import storage
from npexp.arrays import Array, Columns
from npexp.errors import require
from npexp.inference.counterpart.samples import read_samples, scott_width
from npexp.kernels import Grid, kernels

_DISTANCES = ("luminosity_distance", "distance")
_DEGREES = ("inclination_degree", "inclination_degrees", "inclination_deg", "theta_jn_deg")
_RADIANS = ("theta_jn", "inclination_rad", "theta_jn_rad")
_COSINES = ("cos_theta_jn", "cos_inclination")
_CELLS, _REACH = 400, 6


@dataclass(frozen=True)
class Viewing:
    grid: Grid
    """In the distance and the size of the inclination's cosine."""
    table: Array

    @classmethod
    def read(cls, path: Path) -> "Viewing":
        """The samples' prior is taken as isotropic and flat in distance, so their density is the likelihood."""
        quantities = [_DISTANCES, (*_DEGREES, *_RADIANS, *_COSINES, "inclination")]
        (_, name), (distance, angle), weight = read_samples(path, "file of distances and inclinations", quantities)
        require(
            name != "inclination" or angle.max() > np.pi,
            f"{path}: the unit of inclination is unclear. Name it inclination_deg or inclination_rad.",
        )
        low, high = (-1, 1) if name in _COSINES else (0, np.pi) if name in _RADIANS else (0, 180)
        require(low <= angle.min() and angle.max() <= high * 1.001, f"{path}: {name} must lie in [{low}, {high:.3g}].")
        require(distance.min() > 0, f"{path}: distances must be positive, in Mpc.")
        cosine = np.abs(angle if name in _COSINES else np.cos(np.pi * angle / high))
        widths = [scott_width(values, weight, 2) for values in (distance, cosine)]
        margin = _REACH * widths[0]
        grid = Grid(np.array([distance.min() - margin, 0]), np.array([distance.max() + margin, 1]), _CELLS)
        centres = grid.low + grid.step * (np.arange(_CELLS)[:, None] + 0.5)
        along = kernels(centres[:, 0], distance, max(widths[0], grid.step[0]))
        across = kernels(centres[:, 1], cosine, max(widths[1], grid.step[1]), mirrors=(0.0, 1.0))
        table = (along * weight) @ across.T
        return cls(grid, table / table.max())

    @property
    def digest(self) -> str:
        return storage.digest(self.grid.low, self.grid.high, self.table)

    def likelihood(self, samples: Columns) -> Array:
        require(
            {"luminosity_distance", "theta_jn"} <= set(samples),
            "event.counterpart.distance_inclination needs posterior samples with luminosity_distance and theta_jn.",
        )
        points = np.column_stack([samples["luminosity_distance"], np.abs(np.cos(samples["theta_jn"]))])
        return self.grid.look_up(self.table, points)
