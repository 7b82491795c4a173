"""What an EOS set says about stars and matter."""

from typing import Any

import numpy as np

from npexp.arrays import Columns
from npexp.eos.eos_set import EOSSet
from npexp.eos.units import SATURATION_DENSITY
from npexp.weights import credible_interval

CANONICAL_MASS = 1.4


def properties(eos_set: EOSSet) -> Columns:
    """One value per EOS; NaN where it has no such star or density. Twin stars are picked with equal odds."""
    choice = np.random.default_rng(0).random(len(eos_set))
    values = {"m_tov": eos_set.m_tov}
    for quantity in eos_set.stars:
        if quantity != "mass":
            values[f"{quantity}_{CANONICAL_MASS}"] = eos_set.at_mass(quantity, CANONICAL_MASS, branch_choice=choice)
    for multiple in (1, 2, 3) if eos_set.matter else ():
        values[f"pressure_{multiple}_n_sat"] = eos_set.pressure_at(multiple * SATURATION_DENSITY)
    return values


def summarise(eos_set: EOSSet) -> dict[str, Any]:
    """Each interval is over the EOSs that have that property."""
    found = properties(eos_set)
    known = {name: np.isfinite(values) & (eos_set.weight > 0) for name, values in found.items()}
    return {
        "size": len(eos_set),
        "effective_size": eos_set.effective_size,
        "conditioned_on": list(eos_set.conditioned_on),
        "several_branches_weight": float(eos_set.weight[eos_set.branch.max(axis=1) > 0].sum()),
        **eos_set.diagnostics,
        "parameters": {
            name: credible_interval(found[name][rows], eos_set.weight[rows])
            for name, rows in known.items()
            if rows.any()
        },
    }
