"""Piecewise polytropes (Read, Lackey, Owen and Friedman 2009, Phys. Rev. D 79, 124032)."""

import numpy as np

from npexp.eos import units
from npexp.eos.matter import Matter
from npexp.errors import require

# Their Table II: the crust, with p/c² = K ρ^Γ in g/cm³.
_CRUST_GAMMAS = (1.58425, 1.28733, 0.62223, 1.35692)
_CRUST_JOINS = (2.44034e7, 3.78358e11, 2.62780e12)
_LOWEST_K = 6.80110e-9
_CORE_JOINS = (10**14.7, 1e15)


def piecewise_polytrope(name: str, log10_p1: float, gammas: tuple[float, float, float]) -> Matter:
    """`log10_p1` is the pressure at 10^14.7 g/cm³, in dyn/cm²."""
    require(
        33 < log10_p1 < 36 and gammas[0] > _CRUST_GAMMAS[-1] and min(gammas) > 1 and max(gammas) < 10,
        f"{name}: a piecewise polytrope needs log10_p1 between 33 and 36 (dyn/cm²) and indices between 1 and 10.",
    )
    ln_k = np.log(_LOWEST_K) - np.diff(_CRUST_GAMMAS) @ np.log(_CRUST_JOINS)
    ln_k_core = np.log(10**log10_p1 * units.DYN_PER_CM2 / units.G_PER_CM3) - gammas[0] * np.log(_CORE_JOINS[0])
    crust_end = np.exp((ln_k - ln_k_core) / (gammas[0] - _CRUST_GAMMAS[-1]))
    require(_CRUST_JOINS[-1] < crust_end < _CORE_JOINS[0], f"{name}: the first core piece does not meet the crust.")

    joins = np.array([*_CRUST_JOINS, crust_end, *_CORE_JOINS])
    density = np.unique(np.r_[np.geomspace(1e3, 1e13, 60), np.geomspace(1e13, 2e16, 600), joins])
    gamma = np.array([*_CRUST_GAMMAS, *gammas])[np.searchsorted(joins, density[1:])]
    pressure = _LOWEST_K * density[0] ** gamma[0] * np.exp(np.r_[0.0, np.cumsum(gamma * np.diff(np.log(density)))])
    # The first law, d(ε/ρ) = −p d(1/ρ), integrates to Δ(p/ρ)/(Γ − 1) on each piece.
    internal = np.cumsum(np.r_[pressure[0] / density[0], np.diff(pressure / density)] / (np.r_[gamma[0], gamma] - 1))
    density, pressure = density * units.G_PER_CM3, pressure * units.G_PER_CM3
    return Matter(name, pressure, density * (1 + internal), density / units.BARYON_MASS)
