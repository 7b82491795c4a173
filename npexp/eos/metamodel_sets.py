"""EOS sets from the 26-parameter model, in its corrected form or as the paper had it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from npexp import storage
from npexp.arrays import Array, select
from npexp.eos import metamodel
from npexp.eos.constraints import Constraint, MaximumMassBound, PulsarMass
from npexp.eos.drawing import GrowingSet, Solved, draw_eos_set, sound_members
from npexp.eos.eos_set import EOSSet
from npexp.errors import require

VARIANTS = ("corrected", "paper")
FILE_KIND = "parameter draws"
BATCH = 512


@dataclass(frozen=True)
class _PaperPulsarMass:
    """The paper's code multiplied each pulsar's likelihood by exp(−M_TOV)."""

    pulsar: PulsarMass

    @property
    def name(self) -> str:
        return self.pulsar.name

    def ln_likelihood(self, eos_set: EOSSet) -> Array:
        return self.pulsar.ln_likelihood(eos_set) - eos_set.m_tov


def in_variant(constraints: Sequence[Constraint], variant: str) -> list[Constraint]:
    require(variant in VARIANTS, f"Unknown eos_set.variant {variant}; choose {' or '.join(VARIANTS)}.")
    return [
        _PaperPulsarMass(item) if variant == "paper" and isinstance(item, PulsarMass) else item for item in constraints
    ]


def draw_metamodel_set(
    constraints: Sequence[Constraint], size: int = 5000, variant: str = "corrected", seed: int = 0
) -> EOSSet:
    """`variant="paper"` has the slip in the proton fraction, the factors exp(−M_TOV) and the cut at 2 M☉."""
    constraints = in_variant(constraints, variant)
    if variant == "paper":
        constraints.append(MaximumMassBound("the paper's cut at 2 solar masses", minimum=2.0))

    def draw(rng: np.random.Generator) -> Solved:
        parameters = metamodel.draw_parameters(BATCH, rng)
        return *metamodel.solve_parameters(parameters, variant == "paper"), parameters

    return draw_eos_set(draw, constraints, size, seed)


def save_draws(eos_set: EOSSet, path: Path, recipe: dict[str, Any]) -> None:
    """Parameters and weights alone, a twentieth of the set. `recipe` says how it was drawn, with its `variant`."""
    header = {"recipe": recipe, "conditioned_on": eos_set.conditioned_on, "diagnostics": eos_set.diagnostics}
    storage.save(
        path, FILE_KIND, header, {name: eos_set.labels[name] for name in metamodel.PRIOR} | {"weight": eos_set.weight}
    )


def load_draws(path: Path) -> EOSSet:
    """Solves the stars again."""
    header, parameters = storage.load(path, FILE_KIND)
    ln_weight, growing = np.log(parameters.pop("weight")), GrowingSet()
    for start in range(0, len(ln_weight), BATCH):
        count = min(BATCH, len(ln_weight) - start)
        batch = select(parameters, start + np.arange(BATCH) % count)
        solved = (*metamodel.solve_parameters(batch, header["recipe"]["variant"] == "paper"), batch)
        members, fault = sound_members(*(select(part, slice(count)) for part in solved))
        require(members and (fault < 0).all(), f"{path} holds an EOS that the solver fails on: draw the set again.")
        assert members is not None
        growing.append(members, ln_weight[start : start + count])
    return growing.finished(header["conditioned_on"], header["diagnostics"])
