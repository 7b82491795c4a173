"""Static stars in general relativity: mass, radius, tidal deformability, moment of inertia and baryon mass.

The equations are integrated in the log-enthalpy h (Lindblom 1992), on one grid for all the stars of an EOS: each
starts at a node and steps through those below it. So no step looks up a table, and errors are smooth along a
sequence. Two choices make noisy tables and density jumps harmless:

- The tidal variable is y − 4πr³ε/(m + 4πr³p), which is continuous at a jump and needs no sound speed.
- Every equation is then linear in ε, and each step is given its exact mean, since ∫(ε + p) dh = Δp.
"""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array as JaxArray

from npexp.arrays import Array, Columns
from npexp.eos import units
from npexp.eos.enthalpy import enthalpy, enthalpy_step
from npexp.eos.eos_set import NUMBER_DENSITIES

STARS = 80
_STARS_PER_OUTER_STEP = 4
# The lightest star has about 0.3 M☉. The heaviest lies beyond the maximum mass of any realistic EOS.
_FIRST_ENTHALPY, _LAST_ENTHALPY = 0.04, 1.5
_LAST_ENERGY_DENSITY = 1e16 * units.G_PER_CM3 / units.PER_KM2
# Nodes are even in ln(h + h₀) + α ln(ε + ε₀), so they crowd where the density changes fast.
_SOFT_ENTHALPY, _SOFT_ENERGY_DENSITY, _DENSITY_WEIGHT = 0.02, 5e13 * units.G_PER_CM3 / units.PER_KM2, 0.7
# Against the depth already covered, a step is safe below the first ratio, and above the second the core is negligible.
_SAFE_STEP, _RESTART_STEP = 2.0, 30.0
# The largest step in ln r, beyond that of a uniform core. Stars below about 0.15 M☉ swell faster than this.
_SAFE_GROWTH = 0.15


class _Matter(NamedTuple):
    """In km⁻², times 4π."""

    pressure: JaxArray
    energy: JaxArray
    rest_mass: JaxArray


class _Cell(NamedTuple):
    """One step of the grid, from its inner node to its outer."""

    inner_enthalpy: JaxArray
    width: JaxArray
    inner: _Matter
    middle: _Matter
    outer: _Matter


def solve(
    pressure: Array, energy_density: Array, number_density: Array, stars: int = STARS, first_density: float = np.inf
) -> tuple[Columns, Columns]:
    """Sequences [EOS, star] by rising central density, stable or not, and the matter at `NUMBER_DENSITIES`.

    Tables are [EOS, row] in MeV/fm³ and fm⁻³, positive and not decreasing, with a power law between rows and the
    surface at the first. The number density only fixes the mass per baryon, at nuclear density. `stars` also sets
    the resolution. Sequences start near 0.3 M☉, or at the central `first_density` (fm⁻³) if that is lower. A star
    whose centre lies just inside a density jump, or that is near the minimum mass, is not resolved and is NaN.
    """
    with jax.enable_x64(True):
        return jax.device_get(solve_traced(pressure, energy_density, number_density, stars, first_density))


@partial(jax.jit, static_argnames="stars")
def solve_traced(
    pressure: JaxArray,
    energy_density: JaxArray,
    number_density: JaxArray,
    stars: int = STARS,
    first_density: float = np.inf,
) -> tuple[dict[str, JaxArray], dict[str, JaxArray]]:
    """`solve` for callers inside JAX, with float64 enabled."""
    cells, matter = jax.vmap(partial(_grid, stars=stars, first_density=first_density), out_axes=(1, 0))(
        pressure, energy_density, number_density
    )
    centres = jax.tree.map(lambda values: values[:stars], cells)
    radius_squared, compactness, tidal, drag, baryons = _integrate(cells, centres)
    radius = jnp.sqrt(radius_squared)
    sequences = {
        "mass": compactness * radius / units.SOLAR_MASS_KM,
        "radius": radius,
        "lambda": _deformability(compactness, tidal),
        "moment_of_inertia": radius**3 * drag / (2 * (drag + 3)) * units.SOLAR_MASS_G / units.SOLAR_MASS_KM / 1e35,
        "baryon_mass": baryons * radius / units.SOLAR_MASS_KM,
        "central_density": centres.inner.rest_mass * units.PER_KM2 / units.G_PER_CM3 / (4 * np.pi),
        "central_pressure": centres.inner.pressure * units.PER_KM2 / (4 * np.pi),
    }
    return {name: values[::-1].T for name, values in sequences.items()}, matter


def _grid(
    pressure: JaxArray, energy_density: JaxArray, number_density: JaxArray, stars: int, first_density: float
) -> tuple[_Cell, dict[str, JaxArray]]:
    """One EOS's cells, from the deepest to the surface."""
    ln_pressure, ln_energy = jnp.log(pressure / units.PER_KM2), jnp.log(energy_density / units.PER_KM2)
    ln_ratio = ln_pressure - ln_energy
    table_h = enthalpy(ln_pressure, ln_energy)
    # The first law gives the density up to a factor.
    ln_number = jnp.log(pressure + energy_density) - table_h
    anchor = jnp.argmax(energy_density >= jnp.minimum(units.NUCLEAR_DENSITY, energy_density[-1]))
    ln_scale = jnp.log(number_density[anchor]) - ln_number[anchor]

    measure = jnp.log(table_h + _SOFT_ENTHALPY) + _DENSITY_WEIGHT * jnp.log(
        energy_density / units.PER_KM2 + _SOFT_ENERGY_DENSITY
    )
    last = jnp.minimum(
        jnp.interp(_LAST_ENTHALPY, table_h, measure), jnp.interp(np.log(_LAST_ENERGY_DENSITY), ln_energy, measure)
    )
    first = jnp.minimum(jnp.interp(_FIRST_ENTHALPY, table_h, measure), 0.4 * measure[0] + 0.6 * last)
    first = jnp.minimum(first, jnp.interp(jnp.log(first_density) - ln_scale, ln_number, measure, right=np.inf))
    inner = jnp.linspace(last, first, stars)
    # Below the lightest star the steps start no longer than those above it, and grow.
    share = np.linspace(0, 1, stars // _STARS_PER_OUTER_STEP + 1)[1:]
    even = jnp.minimum((last - first) / _STARS_PER_OUTER_STEP, first - measure[0])
    outer = first - even * share - (first - measure[0] - even) * share**2
    low, fraction = _bracket(measure, jnp.concatenate([inner, outer]))
    node_ln_pressure, node_ln_energy = (_between(values, low, fraction) for values in (ln_pressure, ln_energy))
    h = table_h[low] + enthalpy_step(
        node_ln_pressure - ln_pressure[low], ln_ratio[low], node_ln_pressure - node_ln_energy
    )
    p, e = 4 * np.pi * jnp.exp(node_ln_pressure), 4 * np.pi * jnp.exp(node_ln_energy)

    width, heat = jnp.maximum(h[:-1] - h[1:], 0.0), p + e
    mean_heat = jnp.clip((p[:-1] - p[1:]) / jnp.maximum(width, 1e-300), heat[1:], heat[:-1])
    middle_heat = (6 * mean_heat - heat[:-1] - heat[1:]) / 4  # makes Simpson's rule exact
    middle_p = jnp.clip((p[:-1] + p[1:]) / 2 - width * (heat[:-1] - heat[1:]) / 8, p[1:], p[:-1])

    def matter_at(p: JaxArray, heat: JaxArray, h: JaxArray) -> _Matter:
        return _Matter(p, heat - p, units.BARYON_MASS * heat * jnp.exp(ln_scale - h))

    cells = _Cell(
        h[:-1],
        width,
        matter_at(p[:-1], heat[:-1], h[:-1]),
        matter_at(middle_p, middle_heat, h[:-1] - width / 2),
        matter_at(p[1:], heat[1:], h[1:]),
    )
    wanted = np.log(NUMBER_DENSITIES) - ln_scale
    low, fraction = _bracket(ln_number, wanted)
    scale = jnp.where((ln_number[0] <= wanted) & (wanted <= ln_number[-1]), units.PER_KM2, jnp.nan)
    tables = {"pressure": ln_pressure, "energy_density": ln_energy}
    return cells, {name: scale * jnp.exp(_between(values, low, fraction)) for name, values in tables.items()}


def _bracket(table: JaxArray, values: JaxArray) -> tuple[JaxArray, JaxArray]:
    low = jnp.clip(jnp.searchsorted(table, values, side="right") - 1, 0, len(table) - 2)
    return low, jnp.clip((values - table[low]) / jnp.maximum(table[low + 1] - table[low], 1e-300), 0, 1)


def _between(table: JaxArray, low: JaxArray, fraction: JaxArray) -> JaxArray:
    return table[low] + fraction * (table[low + 1] - table[low])


_State = tuple[JaxArray, ...]
"""r², m/r, the tidal variable, d ln ω/d ln r of the frame dragging, and m_b/r."""


def _integrate(cells: _Cell, centres: _Cell) -> _State:
    """States [star, EOS] at the surface. Star i has its centre at the inner node of cell i."""

    def step(state: _State, cell: _Cell) -> tuple[_State, None]:
        depth = centres.inner_enthalpy - cell.inner_enthalpy
        near_centre = _from_centre(depth + cell.width, cell)
        advanced = _runge_kutta(state, cell)
        restart = depth * _RESTART_STEP <= cell.width
        growth = cell.width * (1 - 2 * state[1]) / (state[1] + state[0] * cell.inner.pressure)
        unresolved = (cell.width > _SAFE_STEP * depth) | (growth > _SAFE_GROWTH + cell.width / (2 * depth))
        unsafe = jnp.where(unresolved, jnp.nan, 0.0)
        return tuple(
            jnp.where(restart, start, new + unsafe) for start, new in zip(near_centre, advanced, strict=True)
        ), None

    empty: _State = (jnp.zeros_like(centres.width),) * 5
    return jax.lax.scan(step, empty, cells)[0]


def _from_centre(depth: JaxArray, cell: _Cell) -> _State:
    """The series about the centre, to the outer node of a star's first cell, with ε linear in h."""
    outer, pressure = cell.outer, cell.inner.pressure
    drop, rest_mass_drop = (
        (a + 4 * b - 5 * c) / 3 for a, b, c in list(zip(cell.inner, cell.middle, outer, strict=True))[1:]
    )
    energy = outer.energy + drop
    gravity = energy + 3 * pressure
    per_depth = 6 / gravity * (1 - ((energy - 3 * pressure) * cell.width - 0.6 * drop) / (2 * gravity))
    radius_squared = per_depth * depth
    mean_energy = (energy - 0.6 * drop) / 3
    compactness = radius_squared * mean_energy
    y = 2 - per_depth * ((energy / 3 + 11 * pressure) * cell.width + drop) / 7
    return (
        radius_squared,
        compactness,
        y - outer.energy / (mean_energy + outer.pressure),
        0.8 * radius_squared * (energy + pressure - 5 / 7 * drop),
        radius_squared * (outer.rest_mass + 0.4 * rest_mass_drop) / 3 * (1 + 0.6 * compactness),
    )


def _runge_kutta(state: _State, cell: _Cell) -> _State:
    def moved(slopes: _State, share: float) -> _State:
        return tuple(value + share * cell.width * slope for value, slope in zip(state, slopes, strict=True))

    first = _slopes(state, cell.inner)
    second = _slopes(moved(first, 0.5), cell.middle)
    third = _slopes(moved(second, 0.5), cell.middle)
    fourth = _slopes(moved(third, 1.0), cell.outer)
    return moved(tuple(a + 2 * (b + c) + d for a, b, c, d in zip(first, second, third, fourth, strict=True)), 1 / 6)


def _slopes(state: _State, matter: _Matter) -> _State:
    """Derivatives with respect to −h."""
    radius_squared, compactness, tidal, drag, baryons = state
    p, e, rest_mass = (radius_squared * value for value in matter)
    metric, gravity = 1 - 2 * compactness, compactness + p
    inverse = 1 / (metric * gravity)
    per_metric, per_gravity = inverse * gravity, inverse * metric
    jump = e * per_gravity
    y = tidal + jump
    per_ln_radius = (
        2 * radius_squared,
        e - compactness,
        -y * y
        - (y * (1 - e + p) + 5 * e + 9 * p - 6) * per_metric
        + 4 * (gravity * per_metric) ** 2
        - jump * (3 - (e + 3 * p) * per_gravity + (e + p) * per_metric),
        (e + p) * (drag + 4) * per_metric - drag * (drag + 3),
        rest_mass * jnp.sqrt(per_metric) - baryons,
    )
    return tuple(slope * metric * per_gravity for slope in per_ln_radius)


def _deformability(compactness: JaxArray, y: JaxArray) -> JaxArray:
    """Λ from the compactness and y outside the surface (Hinderer 2008, with its erratum).

    The usual denominator cancels down to x⁵, with x = 2C. Here those terms are cancelled by hand, so that light
    stars keep their precision; `tail` is what is left of −ln(1 − x), over x⁵.
    """
    x = 2 * compactness
    exact = (-jnp.log1p(-x) - x * (1 + x * (1 / 2 + x * (1 / 3 + x / 4)))) / x**5
    tail = jnp.where(x < 0.05, jnp.polyval(1 / np.arange(14, 4, -1), x), exact)
    shared = (1 - x) ** 2 * (2 - y + x * (y - 1))
    denominator = (3 - y) / 2 + x * (5 * y - 8) / 4 - 0.75 * x**2 * (y - 1) - 3 * shared * tail
    return 16 / 15 * shared / (denominator * x**5)
