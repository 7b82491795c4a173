"""Which columns of a table hold pressure, energy density and baryon density, and in which units.

Names say what they can. The size of a column tells its unit, and the first law which column is which.
"""

import itertools
import re

import numpy as np

from npexp.arrays import Array
from npexp.eos import units
from npexp.eos.matter import CORE, Matter, first_law_misfit, unit_fault
from npexp.text_table import TextTable

Column = tuple[int, float]
"""A position, and a unit in MeV/fm³ or fm⁻³."""
Layout = tuple[Column, ...]
"""Of p, ε and, if it is there, n."""

_REST_MASS = units.G_PER_CM3 / units.BARYON_MASS
# Names and units are written without their underscores.
_PRESSURE_UNITS = {
    "(c2)?(gcm3|gcc)|c2": units.G_PER_CM3,
    "mevfm3": 1.0,
    "gevfm3": 1e3,
    "(dyn|dynes?)cm2|ergs?cm3": units.DYN_PER_CM2,
    "pa|jm3|nm2": 10 * units.DYN_PER_CM2,
    "(c2)?kgm3": 1e-3 * units.G_PER_CM3,
    "1?m2": units.PER_M2,
    "km2": units.PER_KM2,
}
_DENSITY_UNITS = {"fm3": 1.0, "cm3": 1e-39, "1?m3": 1e-45, "gcm3|gcc": _REST_MASS, "kgm3": 1e-3 * _REST_MASS}
_NAMES = (
    "p|press|pressure",
    "e|eps|epsilon|edens|energy|energydensity",
    "n|nb|rhob|baryon(number)?density|numberdensity",
)
_SOME_DENSITY = "rho|density|massdensity|restmassdensity"
# Where none is stated. They are so far apart that a column's largest value tells which it is.
_USUAL_UNITS = (
    (1.0, units.G_PER_CM3, units.DYN_PER_CM2, units.PER_M2),
    (1.0, units.G_PER_CM3, units.PER_M2),
    (1.0, _REST_MASS, 1e-39, 1e-45),
)
_TYPICAL_ENDS = (1000.0, 2000.0, 1.5)
_LAL = ((0, units.PER_M2), (1, units.PER_M2))
_NUMBERED = ((3, units.DYN_PER_CM2), (2, units.G_PER_CM3), (1, 1.0))
_MOST_UNNAMED, _FEWEST_CORE_ROWS = 12, 4


def are_named(table: TextTable) -> bool:
    return all(_named(table)[:2])


def best_layout(table: TextTable) -> Layout | None:
    """None if the table is not one of matter. A layout that the names give is returned whatever its faults."""
    pressure, energy, density = named = _named(table)
    if pressure and energy:
        return (pressure, energy, density) if density else (pressure, energy)
    taken = {column[0] for column in named if column}
    free = [i for i in range(min(table.width, _MOST_UNNAMED)) if i not in taken]
    values = {i: table.values(i) for i in (*free, *taken)}
    choices = [
        [column] if column else [(i, _usual_unit(values[i], quantity)) for i in free]
        for quantity, column in enumerate(named)
    ]
    layouts: list[Layout] = [layout for layout in itertools.product(*choices) if len(dict(layout)) == 3]
    if table.width == 2:
        layouts = [_LAL, _LAL[::-1]]

    def misfit(layout: Layout) -> float:
        return _misfit(np.array([values[i] * unit for i, unit in layout]))

    if _NUMBERED in layouts and _counts_rows(table) and misfit(_NUMBERED) < np.inf:
        return _NUMBERED
    misfits = {layout: misfit(layout) for layout in layouts}
    return min((layout for layout in layouts if misfits[layout] < np.inf), key=misfits.__getitem__, default=None)


def read(table: TextTable, layout: Layout) -> Matter:
    pressure, energy, *density = (table.numbers(position) * unit for position, unit in layout)
    return Matter.checked(str(table.path), pressure, energy, next(iter(density), None), table.cells.index.to_numpy())


def _named(table: TextTable) -> list[Column | None]:
    pressure, energy, density = (_find(table, names, quantity) for quantity, names in enumerate(_NAMES))
    named = [pressure, energy, density or (_find(table, _SOME_DENSITY, 2) if energy else None)]
    # lalsuite's headers leave out the row number, so their names may fall on the wrong columns.
    shifted = any(column and column[0] == 0 for column in named) and _counts_rows(table)
    return [None] * 3 if shifted else named


def _counts_rows(table: TextTable) -> bool:
    first = table.values(0)
    return len(first) > 1 and bool((first == np.round(first)).all() and np.median(np.abs(np.diff(first))) == 1)


def _find(table: TextTable, names: str, quantity: int) -> Column | None:
    """The first column with one of these names and a known unit, or else with no unit."""
    squeezed = [name.replace("_", "") for name in table.names]
    stated = _DENSITY_UNITS if quantity == 2 else _PRESSURE_UNITS
    for position, name in enumerate(squeezed):
        for spelling, unit in stated.items():
            if re.fullmatch(f"({names})({spelling})", name):
                return position, unit
    # Beside `energy_density`, a column `e` is something else.
    plain = [name for name, short in zip(table.names, squeezed, strict=True) if re.fullmatch(names, short)]
    found = table.find(*sorted(plain, key=len, reverse=True))
    return None if found is None else (found, _usual_unit(table.values(found), quantity))


def _usual_unit(values: Array, quantity: int) -> float:
    end = np.max(values, where=np.isfinite(values), initial=1e-200) / _TYPICAL_ENDS[quantity]
    return min(_USUAL_UNITS[quantity], key=lambda unit: abs(np.log(end) + np.log(unit)))


def _misfit(columns: Array) -> float:
    """Infinite unless the columns could be matter. Damaged rows are passed over, to be named once it is read."""
    columns = columns[:, (np.isfinite(columns) & (columns > 0)).all(axis=0)]
    if np.sum((CORE[0] < columns[1]) & (columns[1] < CORE[1])) < (_FEWEST_CORE_ROWS if len(columns) == 3 else 1):
        return np.inf
    pressure, energy, *density = columns[:, np.argsort(columns[1], kind="stable")]
    rise_together = all(values[-1] > values[0] for values in (pressure, *density))
    if not rise_together or unit_fault(pressure, energy, next(iter(density), None)):
        return np.inf
    return first_law_misfit(pressure, energy, density[0]) if density else 0.0
