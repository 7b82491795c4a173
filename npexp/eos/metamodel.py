"""The 26-parameter EOS of Wouters et al. (arXiv:2504.15893): a crust, a nuclear metamodel, a sound-speed extension.

The metamodel is that of Margueron, Hoffmann Casali and Gulminelli (arXiv:1708.06894), with electrons in beta
equilibrium. Only the sound speed is pieced together; pressure and energy follow by integration.
"""

from collections.abc import Callable
from functools import cache, partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array as JaxArray
from scipy.interpolate import CubicSpline

from npexp.arrays import Array, Columns
from npexp.eos.lal_tables import sly_crust
from npexp.eos.structure import solve_traced
from npexp.eos.units import SATURATION_DENSITY

_NODES = 8
PRIOR = {
    "k_sat": (150.0, 300.0),
    "q_sat": (-500.0, 1100.0),
    "z_sat": (-2500.0, 1500.0),
    "e_sym": (28.0, 45.0),
    "l_sym": (10.0, 200.0),
    "k_sym": (-300.0, 100.0),
    "q_sym": (-800.0, 800.0),
    "z_sym": (-2500.0, 1500.0),
    "n_break": (0.16, 0.32),
    **{f"node_{i}": (0.0, 1.0) for i in range(_NODES)},
    **{f"sound_speed_squared_{i}": (0.0, 1.0) for i in range(_NODES + 1)},
}
"""Independent uniform ranges, in MeV, fm⁻³ and c²."""

_HBAR_C, _NEUTRON, _PROTON, _ELECTRON = 197.32698, 939.56542, 938.27209, 0.510998
_NUCLEON = (_NEUTRON + _PROTON) / 2
_BINDING = -16.0
_KINETIC = 3 * _HBAR_C**2 * (1.5 * np.pi**2 * SATURATION_DENSITY) ** (2 / 3) / (10 * _NUCLEON)
_KINETIC_SERIES = (1, 2, -2, 8, -56)
_FACTORIALS = (1, 1, 2, 6, 24)
_FIRST_DENSITY, _LAST_DENSITY = 0.12, 25 * SATURATION_DENSITY
_GAP_POINTS, _METAMODEL_POINTS, _EXTENSION_POINTS = 10, 40, 100


def draw_parameters(size: int, rng: np.random.Generator) -> Columns:
    """In single precision, so that stored parameters give the same stars again."""
    return {name: rng.uniform(low, high, size).astype(np.float32) for name, (low, high) in PRIOR.items()}


def solve_parameters(parameters: Columns, paper_proton_fraction: bool = False) -> tuple[Columns, Columns]:
    """As `structure.solve`."""
    with jax.enable_x64(True):
        return jax.device_get(_solve(_matrix(parameters), paper_proton_fraction))


def tables(parameters: Columns, paper_proton_fraction: bool = False) -> tuple[Array, Array, Array]:
    """Pressure, energy density and number density [EOS, row]."""
    with jax.enable_x64(True):
        return jax.device_get(_tables(_matrix(parameters), paper_proton_fraction))


def _matrix(parameters: Columns) -> Array:
    return np.column_stack([parameters[name] for name in PRIOR]).astype(float)


@partial(jax.jit, static_argnums=1)
def _solve(parameters: JaxArray, paper: bool) -> tuple[dict[str, JaxArray], dict[str, JaxArray]]:
    return solve_traced(*_tables(parameters, paper))


@partial(jax.jit, static_argnums=1)
def _tables(parameters: JaxArray, paper: bool) -> tuple[JaxArray, JaxArray, JaxArray]:
    return jax.vmap(partial(_table, paper=paper))(parameters)


def _table(parameters: JaxArray, paper: bool) -> tuple[JaxArray, JaxArray, JaxArray]:
    saturation, symmetry = (_BINDING, 0.0, *parameters[:3]), tuple(parameters[3:8])
    n_break, nodes, speeds = parameters[8], parameters[9 : 9 + _NODES], parameters[9 + _NODES :]

    nuclear_density = jnp.linspace(_FIRST_DENSITY, n_break, _METAMODEL_POINTS)
    nuclear = _sound_speed_squared(nuclear_density, saturation, symmetry, paper)
    slope = (4 * nuclear[1] - 3 * nuclear[0] - nuclear[2]) / (nuclear_density[2] - nuclear_density[0])
    gap_density, gap_basis = _gap_spline()
    inner = jnp.clip(jnp.concatenate([gap_basis @ jnp.array([1.0, nuclear[0], slope]), nuclear]), 1e-5, 1.0)

    extension_density = jnp.geomspace(n_break, _LAST_DENSITY, _EXTENSION_POINTS + 1)[1:]
    knots = n_break + jnp.r_[0.0, jnp.sort(nodes), 1.0] * (_LAST_DENSITY - n_break)
    extension = jnp.interp(extension_density, knots, jnp.r_[inner[-1], speeds])

    density, speed = jnp.r_[gap_density, nuclear_density, extension_density], jnp.r_[inner, extension]
    crust = sly_crust()
    start = (crust.pressure[-1] + crust.energy_density[-1]) / crust.number_density[-1]
    potential = start * jnp.exp(_running_integral(speed, jnp.log(density)))
    pressure = crust.pressure[-1] + _running_integral(speed * potential, density)
    return (
        jnp.r_[crust.pressure[:-1], pressure],
        jnp.r_[crust.energy_density[:-1], potential * density - pressure],
        jnp.r_[crust.number_density[:-1], density],
    )


def _running_integral(values: JaxArray, points: JaxArray) -> JaxArray:
    return jnp.cumulative_sum((values[1:] + values[:-1]) / 2 * jnp.diff(points), include_initial=True)


@cache
def _gap_spline() -> tuple[Array, Array]:
    """Densities from the crust's end to the metamodel's start, and c_s² there per unit of (1, its value, its slope)."""
    crust = sly_crust()
    # Even steps in ln n, since the table's own last rows are too uneven for differences.
    density = crust.number_density[-1] * 0.75 ** np.arange(4)[::-1]
    pressure, energy = (
        np.exp(np.interp(np.log(density), np.log(crust.number_density), np.log(values)))
        for values in (crust.pressure, crust.energy_density)
    )
    values = np.zeros((5, 3))
    values[:4, 0], values[4, 1] = np.gradient(pressure, energy), 1.0
    spline = CubicSpline(np.r_[density, _FIRST_DENSITY], values, bc_type=("not-a-knot", (1, [0.0, 0.0, 1.0])))
    gap = np.linspace(density[-1], _FIRST_DENSITY, _GAP_POINTS + 1)[:-1]
    return gap, spline(gap)


def _energy_per_nucleon(density: JaxArray, asymmetry: JaxArray | float, saturation: tuple, symmetry: tuple) -> JaxArray:
    """Without rest mass."""
    scaled = density / SATURATION_DENSITY
    x, damping = (scaled - 1) / 3, jnp.exp(-(17 + 25 * asymmetry**2) * scaled)
    energy = _KINETIC / 2 * scaled ** (2 / 3) * ((1 + asymmetry) ** (5 / 3) + (1 - asymmetry) ** (5 / 3))
    for k, kinetic in enumerate(_KINETIC_SERIES):
        isoscalar = saturation[k] - _KINETIC * kinetic
        isovector = symmetry[k] - _KINETIC * (2 ** (2 / 3) - 1) * kinetic
        energy += (isoscalar + isovector * asymmetry**2) * (1 - (-3 * x) ** (5 - k) * damping) * x**k / _FACTORIALS[k]
    return energy


def _proton_fraction(density: JaxArray, saturation: tuple, symmetry: tuple, paper: bool) -> JaxArray:
    if paper:
        # The paper's code put the density in fm⁻³ where this series wants (n − n_sat)/(3 n_sat).
        symmetry_energy = sum(value * density**k / _FACTORIALS[k] for k, value in enumerate(symmetry))
    else:
        neutron_matter, symmetric = (_energy_per_nucleon(density, d, saturation, symmetry) for d in (1.0, 0.0))
        symmetry_energy = neutron_matter - symmetric
    cubic, linear = 8 * jnp.maximum(symmetry_energy, 1e-6), _HBAR_C * jnp.cbrt(3 * np.pi**2 * density)
    constant = cubic / 2 + _NEUTRON - _PROTON
    # The one real root of cubic y³ + linear y = constant, where y³ is the proton fraction.
    scale = jnp.sqrt(linear / (3 * cubic))
    return (2 * scale * jnp.sinh(jnp.arcsinh(1.5 * constant / (linear * scale)) / 3)) ** 3


def _sound_speed_squared(density: JaxArray, saturation: tuple, symmetry: tuple, paper: bool) -> JaxArray:
    """At fixed composition."""
    protons = _proton_fraction(density, saturation, symmetry, paper)

    def nucleons(n: JaxArray) -> JaxArray:
        return n * (_NUCLEON + _energy_per_nucleon(n, 1 - 2 * protons, saturation, symmetry))

    def chemical_potential(n: JaxArray) -> JaxArray:
        electrons = jnp.hypot(_HBAR_C * jnp.cbrt(3 * np.pi**2 * protons * n), _ELECTRON)
        return _with_slope(nucleons, n)[1] + protons * electrons

    potential, slope = _with_slope(chemical_potential, density)
    return density * slope / potential


def _with_slope(function: Callable[[JaxArray], JaxArray], points: JaxArray) -> tuple[JaxArray, JaxArray]:
    return jax.jvp(function, (points,), (jnp.ones_like(points),))
