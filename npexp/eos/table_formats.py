"""One text file of an EOS, in any of the layouts that users have."""

from pathlib import Path

import numpy as np

from npexp.arrays import Columns
from npexp.eos import matter_columns, star_columns
from npexp.eos.matter import Matter
from npexp.eos.polytropes import piecewise_polytrope
from npexp.errors import InputError, require
from npexp.text_table import TextTable, read_table


def read_eos_file(path: Path) -> list[Matter] | list[Columns]:
    """Tables of matter, or one sequence of stars by rising central density."""
    if path.suffix.lower() in (".thermo", ".nb"):
        return [_compose(path)]
    table = read_table(path, "EOS table")
    if table.find("log10_p1") is not None:
        return _polytropes(table)
    # Sound stars come first, since their central pressures and densities would pass for matter.
    stars = star_columns.best_layout(table)
    if stars and (stars.named or not (stars.faults or matter_columns.are_named(table))):
        return [stars.read(table)]
    if matter := matter_columns.best_layout(table):
        return [matter_columns.read(table, matter)]
    if stars:
        return [stars.read(table)]
    raise InputError(
        f"{path}: no order and units of its {table.width} columns {table.names or 'without names'} give matter or "
        "stars. Name them pressure and energy_density, with units as in `pressure [MeV/fm3]`, or mass and lambda. "
        "A density alone may be of energy or of rest mass."
    )


def _polytropes(table: TextTable) -> list[Matter]:
    columns = np.column_stack([table.named(name) for name in ("log10_p1", "gamma1", "gamma2", "gamma3")])
    position = table.find("name")
    names = table.cells.index if position is None else table.cells.iloc[:, position]
    return [
        piecewise_polytrope(f"{table.path}/{name}", row[0], tuple(row[1:]))
        for name, row in zip(names, columns, strict=True)
    ]


def _compose(path: Path) -> Matter:
    """A cold table. In the manual's terms, p = n Q1 and ε = n m_n (1 + Q7)."""
    grid = read_table(path.with_suffix(".nb"), "CompOSE density file").numbers(0)
    thermo = read_table(path.with_suffix(".thermo"), "CompOSE table", leading_rows=1)
    require(thermo.width >= 10 and len(grid) > 2, f"{thermo.path} or its eos.nb is not in CompOSE's layout.")
    index = (thermo.numbers(1) - grid[0]).astype(int)
    thermo.require_rows((index >= 0) & (index < len(grid) - 2), "its density index is not in eos.nb")
    require(
        len(set(index)) == len(index), f"{thermo.path} has several temperatures or compositions; give a cold table."
    )
    density, neutron_mass = grid[2:][index], thermo.leading_numbers[0][0]
    energy = density * neutron_mass * (1 + thermo.numbers(9))
    return Matter.checked(str(thermo.path), density * thermo.numbers(3), energy, density, thermo.cells.index.to_numpy())
