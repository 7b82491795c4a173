"""A population that was inferred from events, as the prior of another."""

import zipfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from npexp import storage
from npexp.errors import require
from npexp.priors.mass_table import CELLS, MassTable
from npexp.priors.populations import Population
from npexp.priors.sources import Source

FILE_KIND = "population"


@dataclass(frozen=True)
class InferredPopulation:
    tables: dict[str, MassTable]
    """Of both masses, by source."""
    odds: dict[str, float]
    spins: dict[str, Any]
    """The common priors on them that it was inferred with."""
    conditioned_on: tuple[str, ...]

    def population(self, source: Source, heaviest_star: float, base: Population, bandwidth: float | None) -> Population:
        """As `PopulationSamples.population`."""
        require(bandwidth is None, "An inferred population is a density, not samples: leave out population.bandwidth.")
        return replace(base, table=self.tables[source.name], odds=self.odds[source.name])

    def save(self, path: str | Path) -> None:
        limits = {name: table.limits for name, table in self.tables.items()}
        header = {"limits": limits, "odds": self.odds, "spins": self.spins, "conditioned_on": self.conditioned_on}
        storage.save(path, FILE_KIND, header, {name: table.density for name, table in self.tables.items()})

    @staticmethod
    def is_file(path: Path) -> bool:
        """Whether npexp wrote it, as no file of samples."""
        if path.suffix.lower() != ".npz" or not zipfile.is_zipfile(path):
            return False
        return "bns" in storage.read_npz(path, "population file", only=lambda name: name == "bns")

    @classmethod
    def load(cls, path: str | Path) -> "InferredPopulation":
        with storage.opened(path, FILE_KIND) as (header, arrays):
            tables = {name: MassTable(limits, arrays[name]) for name, limits in header.pop("limits").items()}
            for name, table in tables.items():
                sound = table.density.shape == (CELLS, CELLS) and np.isfinite(table.density).all()
                if not (sound and 0 < table.limits[0] < table.limits[1] and header["odds"][name] >= 0):
                    raise ValueError("its arrays do not fit together")
            return cls(tables, **header)
