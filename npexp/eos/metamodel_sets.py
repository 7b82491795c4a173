"""EOS sets from the 26-parameter model, in its corrected form or as the paper had it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from npexp import storage
from npexp.arrays import Array, Columns, select
from npexp.eos import metamodel
from npexp.eos.constraints import Constraint, MaximumMassBound, PulsarMass, constrained, ln_likelihoods
from npexp.eos.drawing import GrowingSet, Solved, draw_eos_set, running_sizes, running_sums, sound_members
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


def all_constraints(constraints: Sequence[Constraint], variant: str) -> list[Constraint]:
    """With those that the variant brings."""
    cut = MaximumMassBound("the paper's cut at 2 solar masses", minimum=2.0)
    return in_variant(constraints, variant) + [cut] * (variant == "paper")


def solved(parameters: Columns, variant: str) -> Solved:
    """For one `BATCH`, so that the solver is compiled once."""
    return *metamodel.solve_parameters(parameters, variant == "paper"), parameters


def draw_metamodel_set(
    constraints: Sequence[Constraint], size: int = 5000, variant: str = "corrected", seed: int = 0
) -> EOSSet:
    """`variant="paper"` has the slip in the proton fraction, the factors exp(−M_TOV) and the cut at 2 M☉."""
    constraints = all_constraints(constraints, variant)
    return draw_eos_set(lambda rng: solved(metamodel.draw_parameters(BATCH, rng), variant), constraints, size, seed)


def save_draws(eos_set: EOSSet, path: Path, recipe: dict[str, Any], files: Sequence[str] = ()) -> None:
    """Parameters and weights alone, a twentieth of the set. `recipe` says how it was drawn, with its `variant`, and
    `files` has the hashes of what its constraints read."""
    header = {"recipe": recipe, "conditioned_on": eos_set.conditioned_on, "diagnostics": eos_set.diagnostics}
    parameters = {name: eos_set.labels[name] for name in metamodel.PRIOR}
    storage.save(path, FILE_KIND, header | {"files": files}, parameters | {"weight": eos_set.weight})


def load_draws(path: Path, size: int, further: Sequence[Constraint] = ()) -> EOSSet:
    """Solves the stars again, until they have this effective size under the `further` constraints or run out."""
    header, parameters = storage.load(path, FILE_KIND)
    weight, variant, growing = parameters.pop("weight"), header["recipe"]["variant"], GrowingSet()
    further, ln_final, count = in_variant(further, variant), np.empty(0), len(weight)
    for start in range(0, len(weight), BATCH):
        rows = np.arange(start, min(start + BATCH, len(weight)))
        batch = solved(select(parameters, np.resize(rows, BATCH)), variant)
        members, fault = sound_members(*(select(part, slice(len(rows))) for part in batch))
        require(members and (fault < 0).all(), f"{path} holds an EOS that the solver fails on: draw the set again.")
        assert members is not None
        growing.append(members, np.log(weight[rows]))
        ln_final = np.r_[ln_final, np.log(weight[rows]) + ln_likelihoods(members, further).sum(axis=0)]
        if len(enough := np.flatnonzero(running_sizes(running_sums(np.full(2, -np.inf), ln_final)) >= size)):
            count = int(enough[0]) + 1
            break
    diagnostics = header["diagnostics"] | {"draws": round(header["diagnostics"]["draws"] * weight[:count].sum())}
    diagnostics["failed_draws"] = {
        name: round(failed * weight[:count].sum()) for name, failed in diagnostics["failed_draws"].items()
    }
    return constrained(growing.finished(header["conditioned_on"], diagnostics).subset(slice(count)), further)
