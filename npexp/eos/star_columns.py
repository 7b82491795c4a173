"""Which columns of a table hold the masses, radii and tides of stars, and whether such stars can exist."""

import itertools
from dataclasses import dataclass

import numpy as np

from npexp.arrays import Array, Columns, select
from npexp.eos import units
from npexp.eos.eos_set import check_maximum_mass
from npexp.errors import InputError, require
from npexp.text_table import TextTable

MASS_NAMES = ("m", "mass", "masses", "m_msun", "mass_msun", "msun", "gravitational_mass", "m_grav")
RADIUS_NAMES = ("radius_km", "r_km", "radius", "radii", "r")
LAMBDA_NAMES = ("lambda", "lambdas", "tidal_deformability", "dimensionless_tidal_deformability")
_NAMES = {
    "mass": MASS_NAMES,
    "radius": (*RADIUS_NAMES, "radius_m", "r_m", "radius_cm", "r_cm"),
    "lambda": LAMBDA_NAMES,
    "love_number": ("k2", "k_2", "love_number"),
    "central_density": ("rhoc", "rho_c", "central_baryon_density"),
}
_IN_KM = {"m": 1e-3, "cm": 1e-5}
_NMMA = {"radius": 0, "mass": 1, "lambda": 2}
_MOST_UNNAMED = 6
# Of a typical star, which has this share of the maximum mass. The ranges are far wider than any published EOS's.
_TYPICAL_MASS = 0.7
_RADII, _LOVE_NUMBERS, _TIDES = (5, 30), (0.02, 0.75), (8, 1e6)
_SLOWEST_FALL = 2
"""Of ln Λ against ln M. It is near 6 in real stars."""


@dataclass(frozen=True)
class StarLayout:
    positions: dict[str, int]
    faults: list[str]
    named: bool = False
    """Whether the header gave the masses and tides."""

    def read(self, table: TextTable) -> Columns:
        """By rising central density."""
        stars = _with_tides({name: table.numbers(i) * _unit(table, name, i) for name, i in self.positions.items()})
        require(not self.faults, f"{table.path}{self._reading}: {next(iter(self.faults), '')}.")
        check_maximum_mass(str(table.path), stars["mass"].max())
        if "central_density" in stars:
            return select(stars, np.argsort(stars["central_density"], kind="stable"))
        return select(stars, slice(None, None, 1 if stars["lambda"][0] > stars["lambda"][-1] else -1))

    @property
    def _reading(self) -> str:
        columns = ", ".join(f"{name} in column {i + 1}" for name, i in self.positions.items())
        return "" if self.named else f", read as stars with {columns}"


def best_layout(table: TextTable) -> StarLayout | None:
    """The one with the fewest faults. None if no column could hold the masses of stars."""
    named = {name: found for name, aliases in _NAMES.items() if (found := table.find(*aliases)) is not None}
    if "lambda" in named or "radius" not in named:
        named.pop("love_number", None)
    free = [i for i in range(min(table.width, _MOST_UNNAMED)) if i not in named.values()]
    has_tides = bool({"lambda", "love_number"} & set(named))
    values = {i: table.values(i) for i in (named.values() if has_tides and "mass" in named else range(table.width))}

    def faults(positions: dict[str, int]) -> list[str]:
        return star_faults(_with_tides({name: values[i] * _unit(table, name, i) for name, i in positions.items()}))

    if has_tides and "mass" in named:
        return StarLayout(named, faults(named), named=True)
    missing = [
        name for name in ("mass", "radius", "lambda") if name not in named and not (name == "lambda" and has_tides)
    ]
    # Two columns are mass and Λ, or else a mass-radius curve.
    wanted = list(itertools.combinations(missing, min(len(missing), len(free))))[::-1]
    choices = [
        named | dict(zip(names, at, strict=True)) for names in wanted for at in itertools.permutations(free, len(names))
    ]
    layouts = [StarLayout(choice, faults(choice)) for choice in choices if _could_be_stars(choice, values)]
    sound = [layout for layout in layouts if not layout.faults]
    if len(sound) > 1 and not any(layout.positions == _NMMA for layout in sound):
        return StarLayout(sound[0].positions, ["other columns fit as well, so name them mass, radius and lambda"])
    return min(layouts, key=lambda layout: (_badness(layout), layout.positions != _NMMA), default=None)


def _badness(layout: StarLayout) -> tuple[int, bool]:
    return len(layout.faults), "radius" not in layout.positions


def _could_be_stars(positions: dict[str, int], values: dict[int, Array]) -> bool:
    """In a table of matter all columns rise together, but stars' radii and tides do not rise like their masses."""
    if "mass" not in positions:
        return False
    mass = values[positions["mass"]]
    mass = np.where(np.isfinite(mass), mass, np.nan)
    if not (0.5 < np.fmax.reduce(mass) < 5 and np.fmin.reduce(mass) < np.fmax.reduce(mass)):
        return False
    lightest, heaviest = np.nanargmin(mass), np.nanargmax(mass)
    others = (values[i] for name, i in positions.items() if name != "mass")
    return any(column[heaviest] * mass[lightest] < column[lightest] * mass[heaviest] for column in others)


def _unit(table: TextTable, name: str, position: int) -> float:
    return _IN_KM.get(table.names[position].partition("_")[2], 1.0) if name == "radius" and table.names else 1.0


def _compactness(stars: Columns) -> Array:
    return stars["mass"] * units.SOLAR_MASS_KM / stars["radius"]


def _with_tides(stars: Columns) -> Columns:
    if "love_number" in stars:
        with np.errstate(all="ignore"):
            stars["lambda"] = 2 / 3 * stars.pop("love_number") / _compactness(stars) ** 5
    return stars


def check_stars(origin: str, stars: Columns) -> None:
    check_maximum_mass(origin, np.median(np.fmax.reduce(stars["mass"], axis=1)))
    if faults := star_faults(stars):
        raise InputError(f"{origin}: {faults[0]}.")


def star_faults(stars: Columns) -> list[str]:
    """Of one sequence, or of the median of many, [EOS, star]: a wrong unit or column affects them all."""
    typical, heaviest = _typical_and_heaviest({name: np.atleast_2d(values) for name, values in stars.items()})
    mass = _median(typical["mass"])
    if not 0.5 < _median(heaviest["mass"]) < 5:
        return [f"its maximum mass is {_median(heaviest['mass']):.3g}, which no neutron star has: give M☉"]
    star, faults = f"a star of {mass:.2f} M☉", []
    has_radii = "radius" in stars and _RADII[0] < _median(typical["radius"]) < _RADII[1]
    if "radius" in stars and not has_radii:
        faults.append(f"{star} has a radius of {_median(typical['radius']):.5g}, which is not possible: give km")
    if "lambda" not in stars:
        return [*faults, "it has no tides, so add a column lambda or give the table of matter"]
    tide = _median(typical["lambda"])
    with np.errstate(all="ignore"):
        fall = np.log(typical["lambda"] / heaviest["lambda"]) / np.log(heaviest["mass"] / typical["mass"])
        love_number = _median(1.5 * typical["lambda"] * _compactness(typical) ** 5) if has_radii else np.nan
    advice = "give the dimensionless Λ" + (", or name the column k2 if it holds Love numbers" if tide < 1 else "")
    if has_radii and not _LOVE_NUMBERS[0] < love_number < _LOVE_NUMBERS[1]:
        radius = _median(typical["radius"])
        faults.append(f"Λ = {tide:.3g} does not fit the compactness of {star} and {radius:.1f} km: {advice}")
    elif not _TIDES[0] < tide < _TIDES[1]:
        faults.append(f"Λ = {tide:.3g} is not possible for {star}: {advice}")
    elif _median(fall) < _SLOWEST_FALL:
        faults.append(f"its Λ does not fall with mass as a star's does: {advice}")
    return faults


def _median(values: Array) -> float:
    values = values[np.isfinite(values)]
    return float(np.median(values)) if len(values) else np.nan


def _typical_and_heaviest(stars: Columns) -> tuple[Columns, Columns]:
    """Stars more compact than the heaviest are unstable, and are not taken as typical."""
    whole = np.all([np.isfinite(values) for values in stars.values()], axis=0)
    mass = np.where(whole, stars["mass"], 0.0)
    heaviest = np.argmax(mass, axis=1)[:, None]
    size = stars.get("lambda", stars.get("radius", mass))
    stable = whole & (size >= np.take_along_axis(size, heaviest, axis=1))
    distance = np.abs(mass - _TYPICAL_MASS * mass.max(axis=1, keepdims=True))
    typical = np.argmin(distance + 10.0 * ~stable + 100.0 * ~whole, axis=1)[:, None]
    first, second = (
        {name: np.take_along_axis(values, at, axis=1)[:, 0] for name, values in stars.items()}
        for at in (typical, heaviest)
    )
    return first, second
