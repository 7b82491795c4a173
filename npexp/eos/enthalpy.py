"""The log-enthalpy h = ∫ dp/(ε + p) of a table, for numpy or JAX arrays."""

from typing import Any


def enthalpy_step(ln_pressure_step: Any, ln_ratio: Any, next_ln_ratio: Any) -> Any:
    """Exact along a power law, from ln(p/ε) at its ends."""
    xp = ln_ratio.__array_namespace__()
    change, ratio = next_ln_ratio - ln_ratio, xp.exp(ln_ratio)
    change = xp.where(xp.abs(change) < 1e-12, 1e-12, change)
    return ln_pressure_step * xp.log1p(ratio / (1 + ratio) * xp.expm1(change)) / change


def enthalpy(ln_pressure: Any, ln_energy_density: Any) -> Any:
    """At each row, from zero at the first."""
    xp = ln_pressure.__array_namespace__()
    ln_ratio = ln_pressure - ln_energy_density
    steps = enthalpy_step(xp.diff(ln_pressure), ln_ratio[..., :-1], ln_ratio[..., 1:])
    return xp.cumulative_sum(steps, axis=-1, include_initial=True)
