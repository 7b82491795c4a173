"""Tables of cold matter: checking them, and giving them a crust."""

from dataclasses import dataclass, replace

import numpy as np

from npexp.arrays import Array
from npexp.eos import units
from npexp.eos.enthalpy import enthalpy
from npexp.errors import InputError, require

MOST_ROWS = 100_000
_ROUNDING = 1e-4
_IRON_MASS = 930.4
"""Per baryon, in MeV: the energy of matter at a star's surface."""
_CRUSTLESS = 1e7 * units.G_PER_CM3
_SELF_BOUND_RATIO = 1e-5


@dataclass(frozen=True)
class Matter:
    """Rows by rising pressure, in MeV/fm³ and fm⁻³. Between rows, ε is a power law of p."""

    name: str
    pressure: Array
    energy_density: Array
    number_density: Array
    crust_added: bool = False

    @classmethod
    def checked(
        cls,
        name: str,
        pressure: Array,
        energy_density: Array,
        density: Array | None = None,
        lines: Array | None = None,
    ) -> "Matter":
        """From rows in rising or falling order. `name` and `lines` tell where a fault is."""
        require(2 <= len(pressure) <= MOST_ROWS, f"{name} must have between 2 and {MOST_ROWS:,} rows.")
        lines = np.arange(1, len(pressure) + 1) if lines is None else lines
        rows = np.arange(len(pressure))[:: 1 if pressure[-1] >= pressure[0] else -1]
        for label, values in (("pressure", pressure[rows]), ("energy density", energy_density[rows])):
            bad = ~(values >= np.maximum.accumulate(np.maximum(values, 0)) * (1 - _ROUNDING))
            if bad.any():
                raise InputError(
                    f"{name}, line {lines[rows][np.argmax(bad)]}: the {label} is negative or not monotonic."
                )
        rows = rows[energy_density[rows] > 0]
        require(len(rows) >= 2 and pressure[rows[-1]] > 0, f"{name} has no rows with positive pressure and density.")
        p, e = np.maximum.accumulate(pressure[rows]), np.maximum.accumulate(energy_density[rows])
        p = np.maximum(p, 1e-8 * p[p > 0][0])
        matter = cls(name, p, e, number_density(p, e) if density is None else density[rows])
        matter._check_units()
        return matter

    def _check_units(self) -> None:
        p, e = self.pressure, self.energy_density
        nuclear = min(int(np.searchsorted(e, units.NUCLEAR_DENSITY)), len(e) - 1)
        per_baryon = e[nuclear] / max(self.number_density[nuclear], 1e-300)
        require(
            0.5 < e[-1] / units.NUCLEAR_DENSITY < 1e5 and 1e-3 < p[-1] / e[-1] < 1e3 and 600 < per_baryon < 1500,
            f"{self.name} is in unrecognisable units: as read, it ends at ε/c² = {e[-1] / units.G_PER_CM3:.2g} g/cm³ "
            f"with p/ε = {p[-1] / e[-1]:.2g}, and has {per_baryon:.3g} MeV per baryon at nuclear density.",
        )

    @property
    def lacks_crust(self) -> bool:
        """Self-bound matter, dense at no pressure, needs none."""
        p, e = self.pressure[0], self.energy_density[0]
        return bool(e > _CRUSTLESS and not (e > units.NUCLEAR_DENSITY / 3 and p < _SELF_BOUND_RATIO * e))

    def on_crust(self, crust: "Matter") -> "Matter":
        """Where this table starts above the crust's end, a single power law joins them."""
        below = (crust.pressure < self.pressure[0]) & (crust.energy_density < self.energy_density[0])
        p, e = np.r_[crust.pressure[below], self.pressure], np.r_[crust.energy_density[below], self.energy_density]
        return replace(self, pressure=p, energy_density=e, number_density=number_density(p, e), crust_added=True)

    def resampled(self, rows: int) -> Array:
        """[pressure, energy density, number density] on this many rows, with all of its own: the same EOS."""
        table = np.log([self.pressure, self.energy_density, np.maximum(self.number_density, 1e-300)])
        # The solver places its nodes by interpolating in the rows, so the extra ones go where it works hardest.
        extent = np.log(self.pressure + 1e-2) + np.log(self.energy_density + 20) + 1e-6 * np.arange(table.shape[1])
        own = np.arange(table.shape[1])
        extra = np.interp(np.linspace(extent[0], extent[-1], rows - len(own)), extent, own)
        return np.exp([np.interp(np.sort(np.r_[own, extra]), own, values) for values in table])


def number_density(pressure: Array, energy_density: Array) -> Array:
    """From the first law, by which the chemical potential (ε + p)/n grows as exp(h)."""
    return (pressure + energy_density) / _IRON_MASS * np.exp(-enthalpy(np.log(pressure), np.log(energy_density)))
