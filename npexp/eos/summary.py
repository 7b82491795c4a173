"""What an EOS set says about stars and matter."""

from typing import Any

import numpy as np

from npexp.arrays import Array, Columns
from npexp.eos import units
from npexp.eos.eos_set import EOSSet
from npexp.eos.fits import maximum_spin_frequency, spin_per_frequency
from npexp.weights import credible_interval

CANONICAL_MASS = 1.4
_FEW_EOSS = 50
# Mass and spin frequency (Hz), as in Table 5 of arXiv:1910.09740.
PULSARS = {"J1807-2500B": (1.37, 238.88), "J0737-3039A": (1.34, 44.05), "J0348+0432": (2.01, 25.56)}


def properties(eos_set: EOSSet) -> Columns:
    """One value per EOS; NaN where it has no such star or density. Twin stars are picked with equal odds."""

    def star(quantity: str, mass: float = CANONICAL_MASS) -> Array:
        return eos_set.at_mass(quantity, mass)

    values = {"m_tov": eos_set.m_tov}
    values |= {f"{quantity}_{CANONICAL_MASS}": star(quantity) for quantity in eos_set.stars if quantity != "mass"}
    if "radius" in eos_set.stars:
        values[f"maximum_spin_frequency_{CANONICAL_MASS}"] = maximum_spin_frequency(CANONICAL_MASS, star("radius"))
    for name, (mass, frequency) in PULSARS.items() if "moment_of_inertia" in eos_set.stars else ():
        values[f"spin_{name}"] = frequency * spin_per_frequency(mass, star("moment_of_inertia", mass))
    for multiple in (1, 2, 6) if eos_set.matter else ():
        values[f"pressure_{multiple}_rho_nuc"] = eos_set.pressure_at(multiple * units.NUCLEAR_NUMBER_DENSITY)
    return values


def intervals(found: Columns, weight: Array) -> dict[str, dict[str, float]]:
    """Of `properties`. Each is over the EOSs that have that property."""
    known = {name: np.isfinite(values) & (weight > 0) for name, values in found.items()}
    return {name: credible_interval(found[name][rows], weight[rows]) for name, rows in known.items() if rows.any()}


def eos_set_notes(eos_set: EOSSet) -> list[str]:
    size = eos_set.effective_size
    note = (
        f"The set's weight lies on about {size:.0f} of its EOSs. Intervals are over those alone, and may be too narrow."
    )
    return [note] * (size < _FEW_EOSS) + list(eos_set.diagnostics.get("repairs", ()))


def summarise(eos_set: EOSSet) -> dict[str, Any]:
    return {
        "size": len(eos_set),
        "effective_size": eos_set.effective_size,
        "conditioned_on": list(eos_set.conditioned_on),
        "several_branches_weight": float(eos_set.weight[eos_set.has_several_branches].sum()),
        **eos_set.diagnostics,
        "parameters": intervals(properties(eos_set), eos_set.weight),
    }
