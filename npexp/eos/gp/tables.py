"""From draws of φ to tables of matter."""

from functools import cache

import numpy as np

from npexp.arrays import Array
from npexp.eos import units
from npexp.eos.lal_tables import lal_table
from npexp.eos.matter import number_density

X = np.linspace(np.log(1e10), np.log(1e17), 500)
CRUSTS = ("SLY", "ENG", "HQC18")
MATCH_PRESSURE, MATCH_WIDTH = 3e11, 1.0
"""The log-normal p/c² (g/cm³) below which a crust stands for the draw, and its width in ln p."""
_OUTER_CRUST = np.geomspace(1.0, 1e10, 40, endpoint=False)
_PRESSURE = np.r_[_OUTER_CRUST, np.exp(X)] * units.G_PER_CM3
# Far from the data a polynomial trend runs away. This φ is already a density jump.
_LARGEST_PHI = 30.0


@cache
def _crust_energies() -> Array:
    tables = map(lal_table, CRUSTS)
    return np.exp([np.interp(np.log(_PRESSURE), np.log(t.pressure), np.log(t.energy_density)) for t in tables])


def integrate(phi: Array, crust: Array, match_pressure: Array) -> tuple[Array, Array, Array]:
    """Pressure, energy density and number density [EOS, row], from φ [EOS, X] and each one's index into `CRUSTS`."""
    slope = 1 + np.exp(np.minimum(phi, _LARGEST_PHI))
    gained = np.zeros((len(phi), len(_PRESSURE)))
    gained[:, 1 - len(X) :] = np.cumsum((slope[:, 1:] + slope[:, :-1]) / 2 * np.diff(_PRESSURE[-len(X) :]), axis=1)
    match = np.clip(
        np.searchsorted(_PRESSURE, match_pressure * units.G_PER_CM3), len(_OUTER_CRUST), len(_PRESSURE) - 1
    )[:, None]
    crust_energy = _crust_energies()[crust]
    offset = np.take_along_axis(crust_energy - gained, match, axis=1)
    energy = np.where(np.arange(len(_PRESSURE)) <= match, crust_energy, gained + offset)
    pressure = np.broadcast_to(_PRESSURE, energy.shape)
    return pressure, energy, number_density(pressure, energy)


def draw_crusts(size: int, rng: np.random.Generator) -> tuple[Array, Array]:
    return rng.integers(len(CRUSTS), size=size), MATCH_PRESSURE * np.exp(MATCH_WIDTH * rng.standard_normal(size))
