"""An event's likelihood as one source, in a form that any population and any EOS can read."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from npexp import storage
from npexp.arrays import Array, Columns, with_prefix
from npexp.eos.eos_set import EOSSet
from npexp.eos.tide_table import TideTable
from npexp.inference.constrain.tidal_table import TidalTable
from npexp.inference.counterpart import Counterpart
from npexp.priors.sources import Source

FILE_KIND = "event points"
_PAIRS_AT_ONCE = 200_000
_UNSEEN_FLOOR = 1e-30  # a point keeps some EOS, whichever branches are drawn


@dataclass(frozen=True)
class EventPoints:
    """The evidence is the sum of each weight, times the density of its masses, times its `ratios` for an EOS."""

    source: str
    masses: Array
    """[point, heavier or lighter], in the source frame."""
    ln_weight: Array
    draws: int
    """How many independent draws the points are."""
    spins: Columns = field(default_factory=dict)
    tides: TidalTable | None = None
    """None if the data say nothing of them."""
    outcome: dict[str, Any] = field(default_factory=dict)
    """From strain: the summary of the run that drew them."""

    def ratios(
        self, eos_set: EOSSet, counterpart: Counterpart, ejecta_fit: str, rng: np.random.Generator
    ) -> Iterator[tuple[Array, Array, Array]]:
        """Some rows at a time, their likelihoods [row, EOS], and the branches [body, row, EOS that has several].

        Above an EOS's M_TOV the likelihood has any value.
        """
        source, count, branched = Source(self.source), len(self.masses), np.flatnonzero(eos_set.has_several_branches)
        tables = {body: TideTable(eos_set, self.masses[:, body - 1]) for body in source.stars if self.tides}
        step = max(_PAIRS_AT_ONCE // len(eos_set), 1)
        for rows in np.split(np.arange(count), np.arange(step, count, step)):
            choice, ratio = rng.random((2, len(rows), len(branched))), np.ones((len(rows), len(eos_set)), np.float32)
            if self.tides:
                tides = dict.fromkeys(("lambda_1", "lambda_2"), np.zeros((1, 1), np.float32))
                for body, table in tables.items():
                    tides[f"lambda_{body}"] = table(self.masses[rows, body - 1], choice[body - 1])
                ratio = np.exp(self.tides.ln_ratio(rows, tides))
            if counterpart.concerns_matter:
                every, eos = np.repeat(rows, len(eos_set)), np.tile(np.arange(len(eos_set)), len(rows))
                each = np.zeros((len(rows), len(eos_set), 2))
                each[:, branched] = choice.transpose(1, 2, 0)
                spins = {name: values[every] for name, values in self.spins.items()}
                seen = counterpart.of_matter(
                    eos_set, eos, self.masses[every], each.reshape(-1, 2), source, spins, ejecta_fit
                )
                ratio = ratio * np.maximum(seen, _UNSEEN_FLOOR).reshape(ratio.shape)
            yield rows, ratio, choice

    def save(self, path: str | Path) -> None:
        arrays = {"masses": self.masses, "ln_weight": self.ln_weight}
        arrays |= {f"spins.{name}": values for name, values in self.spins.items()}
        arrays |= {f"tides.{name}": values for name, values in (vars(self.tides) if self.tides else {}).items()}
        storage.save(path, FILE_KIND, {"source": self.source, "draws": self.draws, "outcome": self.outcome}, arrays)

    @classmethod
    def load(cls, path: str | Path) -> "EventPoints":
        with storage.opened(path, FILE_KIND) as (header, arrays):
            table = with_prefix(arrays, "tides.")
            own = {"spins": with_prefix(arrays, "spins."), "tides": TidalTable(**table) if table else None}
            return cls(**header, masses=arrays["masses"], ln_weight=arrays["ln_weight"], **own)  # type: ignore[arg-type]
