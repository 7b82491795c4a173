"""Tables of cold matter: checking them, and giving them a crust."""

from dataclasses import dataclass, replace
from pathlib import PurePath

import numpy as np

from npexp.arrays import Array
from npexp.eos import units
from npexp.eos.enthalpy import enthalpy
from npexp.errors import InputError, require

MOST_ROWS = 100_000
_ROUNDING = 1e-4
_HARMLESS_STEP = 1e-3
"""In the log-enthalpy. It moves the radius of a 1.4 M☉ star by about 0.4%."""
CORE = (50.0, 2500.0)
"""The energy densities at which the first law is checked. Below, it hides in rounding; above, no star is stable."""
_UNUSED_TAIL = 1000.0
_FIRST_LAW_TOLERANCE = 0.05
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
    repairs: tuple[str, ...] = ()
    """Notes on the rows that were left out."""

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
        for label, values in (("pressure", pressure), ("energy density", energy_density)):
            require((values >= 0).all(), f"{name}, line {lines[np.argmin(values >= 0)]}: the {label} is negative.")
        rows = rows[energy_density[rows] > 0]
        require(len(rows) >= 2 and pressure[rows[-1]] > 0, f"{name} has no rows with positive pressure and density.")
        fault = unit_fault(pressure[rows], energy_density[rows], None if density is None else density[rows])
        require(not fault, f"{name} {fault}.")
        kept = _without_steps(name, pressure[rows], energy_density[rows], lines[rows])
        dropped, rows = lines[rows[~kept]], rows[kept]
        p, e = _rising(pressure[rows], energy_density[rows])
        if density is not None:
            _check_first_law(name, p, e, density[rows])
        repairs = (_repair_note(name, dropped),) if len(dropped) else ()
        return cls(name, p, e, number_density(p, e) if density is None else density[rows], repairs=repairs)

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


def _rising(pressure: Array, energy_density: Array) -> tuple[Array, Array]:
    p = np.maximum.accumulate(pressure)
    return np.maximum(p, 1e-8 * p[p > 0][0]), np.maximum.accumulate(energy_density)


def unit_fault(pressure: Array, energy_density: Array, density: Array | None) -> str | None:
    """Why positive rows, in rising order, cannot be matter in these units. A few stray rows do not matter."""
    p, e = pressure, energy_density
    nuclear, top = np.argmin(np.abs(np.log(e / units.NUCLEAR_DENSITY))), np.argmax(e)
    ratio, per_baryon = p.max() / e[top], None if density is None else e[nuclear] / max(density[nuclear], 1e-300)
    if not (0.5 < e[top] / units.NUCLEAR_DENSITY < 1e5 and 1e-3 < ratio < 1e3):
        crust = ", or holds only a crust" if 1e-6 < e[top] / units.NUCLEAR_DENSITY <= 0.5 and ratio < 0.02 else ""
        return (
            f"is in unrecognisable units{crust}: as read, it ends at ε/c² = {e[top] / units.G_PER_CM3:.2g} g/cm³ "
            f"with p/ε = {ratio:.2g}"
        )
    if p[nuclear] > e[nuclear] / 3:
        return (
            f"has p/ε = {p[nuclear] / e[nuclear]:.2g} at nuclear density: check its units and the order of its columns"
        )
    if per_baryon is not None and not 600 < per_baryon < 1500:
        return f"is in unrecognisable units: as read, it has {per_baryon:.3g} MeV per baryon at nuclear density"
    return None


def _without_steps(name: str, p: Array, e: Array, lines: Array) -> Array:
    """Which rows to keep. A step back is refused if it matters to the stars which side of it is right."""
    table = np.array([p, e])
    back = table < np.maximum.accumulate(table, axis=1) * (1 - _ROUNDING)
    kept, end = ~back.any(axis=0), len(p)
    # A pressure that falls for good may do so beyond the heaviest star; if not, the solver finds the table too short.
    peak = int(np.argmax(p))
    if back[0, -1] and e[peak] > _UNUSED_TAIL and not back[1, peak:].any():
        kept[peak:], end = False, peak
    if kept[:end].all():
        return kept
    high = np.maximum.accumulate(table[:, :end], axis=1)
    low = np.minimum.accumulate(table[:, end - 1 :: -1], axis=1)[:, ::-1]
    # dh = dp/(ε + p), so the area between the two ways to mend the table bounds the change in h.
    (p_gap, e_gap), (mean_p, mean_e) = high - low, (high + low) / 2
    area = p_gap * mean_e * np.gradient(np.log(mean_e)) + e_gap * mean_p * np.gradient(np.log(mean_p + 1e-300))
    doubt = area / (mean_p + mean_e) ** 2
    if doubt.sum() > _HARMLESS_STEP:
        step = np.cumsum(p_gap + e_gap == 0)
        row = np.argmax(~kept[:end] & (step == step[np.argmax(doubt)]))
        raise InputError(
            f"{name}, line {lines[row]}: the {'pressure' if back[0, row] else 'energy density'} is not monotonic, "
            "by enough to change the stars."
        )
    return kept


def _repair_note(name: str, lines: Array) -> str:
    rows = "this row is" if len(lines) == 1 else f"{len(lines)} rows are"
    return f"{PurePath(name).name}, line {lines[0]}: the pressure or density steps back, so {rows} left out."


def first_law_misfit(pressure: Array, energy_density: Array, density: Array) -> float:
    """How far ln n strays from the first law in the core.

    Published tables break the law in one step where two were joined, and some give a made-up n above a phase
    transition. Neither changes the stars, which follow from p and ε, so neither counts.
    """
    p, e = _rising(pressure, energy_density)
    flat = (np.diff(p) < 1e-4 * np.diff(e)) & (e[:-1] > units.NUCLEAR_DENSITY) & (e[0] < units.NUCLEAR_DENSITY)
    core = (e > CORE[0]) & (e < CORE[1]) & (np.r_[0, np.cumsum(flat)] == 0)
    steps = np.diff(np.log(number_density(p, e) / np.maximum(density, 1e-300))[core])
    if len(steps) < 2:
        return 0.0
    drift = np.cumsum(np.delete(steps, np.argmax(np.abs(steps))))
    return float(np.abs(drift).max())


def _check_first_law(name: str, p: Array, e: Array, density: Array) -> None:
    misfit = first_law_misfit(p, e, density)
    if misfit > _FIRST_LAW_TOLERANCE:
        per_baryon = (e / np.maximum(density, 1e-300))[e > CORE[0]]
        symptom = (
            f"the energy per baryon falls with density, from {per_baryon[0]:.0f} to {per_baryon[-1]:.0f} MeV"
            if per_baryon[-1] < per_baryon[0]
            else f"the baryon density is {np.expm1(misfit):.0%} off what its pressure and energy density imply"
        )
        raise InputError(f"{name} breaks the first law: {symptom}. Are two columns swapped, or a unit wrong?")
