"""One text file of an EOS, in any of the layouts that users have."""

from pathlib import Path

import numpy as np

from npexp.arrays import Array, Columns
from npexp.eos import units
from npexp.eos.matter import Matter
from npexp.eos.polytropes import piecewise_polytrope
from npexp.errors import InputError, require
from npexp.text_table import TextTable, read_table

MASS_NAMES = ("m", "mass", "m_msun", "mass_msun", "m_solar")
RADIUS_NAMES = ("r", "radius", "r_km", "radius_km")
_LAMBDA_NAMES = ("lambda", "lambdas", "tidal_deformability")
_PER_CM3 = 1e-39
_DENSITY = units.G_PER_CM3 / units.BARYON_MASS
# A column's name gives its unit.
_NAMED_COLUMNS = (
    {"pressurec2": units.G_PER_CM3, "p_mev_fm3": 1.0},
    {"energy_densityc2": units.G_PER_CM3, "e_mev_fm3": 1.0},
    {"baryon_density": _DENSITY, "n_fm3": 1.0},
)
# Without those names, the number of columns does: the position and unit of p, ε and n.
_LAYOUTS: dict[str, tuple[tuple[int, float], ...]] = {
    "lal": ((0, units.PER_M2), (1, units.PER_M2)),
    "nuclear": ((1, 1.0), (2, 1.0), (0, 1.0)),
    "rns": ((1, units.DYN_PER_CM2), (0, units.G_PER_CM3), (3, _PER_CM3)),
    "indexed": ((3, units.DYN_PER_CM2), (2, units.G_PER_CM3), (1, 1.0)),
}


def read_eos_file(path: Path) -> list[Matter] | list[Columns]:
    """Tables of matter, or one sequence of stars by rising central density."""
    if path.suffix.lower() in (".thermo", ".nb"):
        return [_compose(path)]
    table = read_table(path, "EOS table")
    if table.find("log10_p1") is not None:
        return _polytropes(table)
    if _holds_stars(table):
        return [_stars(table)]
    return [Matter.checked(str(path), *_matter_columns(table), table.cells.index.to_numpy())]


def _holds_stars(table: TextTable) -> bool:
    if table.find(*_LAMBDA_NAMES) is not None:
        return True
    if table.width != 3 or table.find(*_NAMED_COLUMNS[0]) is not None:
        return False
    # In NMMA's unnamed columns, Λ falls while the mass rises; in a table of matter all columns rise together.
    return bool(np.prod(np.sign([table.numbers(i)[-1] - table.numbers(i)[0] for i in (1, 2)])) < 0)


def _stars(table: TextTable) -> Columns:
    if table.find(*_LAMBDA_NAMES) is None:
        require(not table.names, f"{table.path} needs columns named mass and lambda; it has {table.names}.")
        stars = {name: table.numbers(i) for i, name in enumerate(("radius", "mass", "lambda"))}
    else:
        stars = {"mass": table.named(*MASS_NAMES), "lambda": table.named(*_LAMBDA_NAMES)}
        for name, aliases in (("radius", RADIUS_NAMES), ("central_density", ("rhoc", "central_baryon_density"))):
            if table.find(*aliases) is not None:
                stars[name] = table.named(*aliases)
    if "central_density" in stars:
        order = np.argsort(stars["central_density"], kind="stable")
    else:
        order = np.arange(len(stars["mass"]))[:: 1 if stars["lambda"][0] > stars["lambda"][-1] else -1]
    return {name: values[order] for name, values in stars.items()}


def _matter_columns(table: TextTable) -> tuple[Array, Array, Array | None]:
    """Pressure, energy density and, if it is there, number density."""
    named = [
        next((table.named(name) * unit for name, unit in choices.items() if name in table.names), None)
        for choices in _NAMED_COLUMNS
    ]
    if named[0] is not None and named[1] is not None:
        return named[0], named[1], named[2]
    layout = {2: "lal", 3: "nuclear", 4: "indexed", 9: "indexed"}.get(table.width)
    if table.width == 4 and table.numbers(3).max() > 1e37 and table.numbers(0).max() > 1e12:
        layout = "rns"
    if layout is None or any(values is not None for values in named):
        raise InputError(
            f"{table.path} has {table.width} columns {table.names or ''} in no layout that npexp knows. Name them "
            "pressurec2, energy_densityc2 and baryon_density (all in g/cm³), or see docs/files.md."
        )
    pressure, energy, *density = (table.numbers(position) * unit for position, unit in _LAYOUTS[layout])
    return pressure, energy, density[0] if density else None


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
