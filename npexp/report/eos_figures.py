"""An EOS set as curves and bands, over its prior and beside its measurements."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from npexp.arrays import Array
from npexp.eos.constraints import Constraint
from npexp.eos.eos_set import NUMBER_DENSITIES, EOSSet
from npexp.eos.units import NUCLEAR_NUMBER_DENSITY
from npexp.report.figures import COLOURS, save_figure
from npexp.report.measurements import draw_measurements
from npexp.report.names import as_plain_label
from npexp.weights import resample

_BAND_DRAWS, _CURVES = 4000, 40
_FEWEST_FOR_A_BAND = 20
_MASS = r"Mass [$M_\odot$]"
_DENSITY = {"xlabel": r"Rest-mass density [$\rho_\mathrm{nuc} = 2.8 \times 10^{14}$ g/cm$^3$]", "xlim": (0, 8)}
_AXES: dict[str, dict[str, Any]] = {
    "mass_radius": {"xlabel": "Radius [km]", "ylabel": _MASS},
    "mass_lambda": {"xlabel": _MASS, "ylabel": r"$\Lambda$", "yscale": "log", "ylim": (1, 3e4)},
    "pressure": _DENSITY | {"ylabel": "Pressure [MeV/fm$^3$]", "yscale": "log", "ylim": (0.1, 3e3)},
    "sound_speed": _DENSITY | {"ylabel": "$c_s^2 / c^2$", "ylim": (0, 1.1)},
}
_OF_STARS = {"mass_radius": "radius", "mass_lambda": "lambda"}


def plot_eos_set(
    eos_set: EOSSet, folder: Path, prior: EOSSet | None = None, constraints: Sequence[Constraint] = ()
) -> None:
    """One figure each for radius, Λ, pressure and sound speed, where the set has them."""
    rng = np.random.default_rng(0)
    rows = resample(eos_set.weight, _BAND_DRAWS, rng)
    draws = eos_set.subset(rows, weighted=False)
    before = prior.subset(resample(prior.weight, _BAND_DRAWS, rng), weighted=False) if prior else draws
    named = eos_set.lists_candidates
    shown = np.argsort(-eos_set.weight, kind="stable") if named else np.array(list(dict.fromkeys(rows.tolist())))
    curves = eos_set.subset(shown[:_CURVES], weighted=False)
    masses = (0.8, 1.05 * max(np.quantile(before.m_tov, 0.95), curves.m_tov.max()))
    for name, settings in _AXES.items():
        if not (_OF_STARS[name] in eos_set.stars if name in _OF_STARS else eos_set.matter):
            continue
        figure = Figure(figsize=(7.4, 4.4), layout="constrained")
        axes, turned = figure.subplots(), name == "mass_radius"
        _draw_curves(axes, curves, name, named)
        if prior and not named:
            _draw_band(axes, before, name, COLOURS[3], "Prior")
        if eos_set.effective_size >= _FEWEST_FOR_A_BAND and not named:
            _draw_band(axes, draws, name, COLOURS[0], "Posterior" if prior else "The set")
        draw_measurements(axes, constraints, name)
        if turned:
            radii = np.concatenate([_on_grid(own, name)[1].ravel() for own in (before, curves)])
            axes.set(xlim=np.nanquantile(radii, [0.002, 0.995]) * [0.9, 1.08], ylim=masses)
        axes.set(**settings, **{"xlim": masses} if name == "mass_lambda" else {})
        figure.legend(loc="outside right upper", frameon=False, fontsize=9)
        save_figure(figure, folder / f"{name}.png")


def _on_grid(eos_set: EOSSet, name: str) -> tuple[Array, Array]:
    """Masses or densities, and the values [EOS, point] there."""
    if name not in _OF_STARS:
        values = eos_set.matter["pressure"] if name == "pressure" else eos_set.sound_speed_squared
        return NUMBER_DENSITIES / NUCLEAR_NUMBER_DENSITY, values
    masses = np.linspace(0.8, np.quantile(eos_set.m_tov, 0.9), 60)
    return masses, np.column_stack([eos_set.at_mass(_OF_STARS[name], mass) for mass in masses])


def _draw_curves(axes: Any, curves: EOSSet, name: str, named: bool) -> None:
    """The first few of `named` EOSs get a colour each."""
    if name in _OF_STARS:  # NaN between branches, so that no line crosses an unstable gap
        pairs = np.stack([curves.stars["mass"], curves.stars[_OF_STARS[name]]], axis=-1)
        breaks = [np.flatnonzero(np.diff(branch) > 0) + 1 for branch in curves.branch]
        lines = [np.insert(own, at, np.nan, axis=0) for own, at in zip(pairs, breaks, strict=True)]
    else:
        grid, values = _on_grid(curves, name)
        lines = [np.column_stack([grid, own]) for own in values]
    lines = [line[:, ::-1] if name == "mass_radius" else line for line in lines]
    coloured = min(len(COLOURS), len(lines)) * named
    for number in range(coloured):
        axes.plot(*lines[number].T, color=COLOURS[number], label=as_plain_label(str(curves.labels["name"][number])))
    if lines[coloured:]:
        style: dict[str, Any] = {"colors": "0.45", "linewidths": 0.4, "alpha": 0.5, "zorder": 1}
        axes.add_collection(LineCollection(lines[coloured:], label="Less probable" if named else "Draws", **style))


def _draw_band(axes: Any, draws: EOSSet, name: str, colour: str, label: str) -> None:
    """At each mass, among the EOSs that have such a star."""
    grid, values = _on_grid(draws, name)
    enough, turned = np.isfinite(values).mean(axis=0) > 0.05, name == "mass_radius"
    low, median, high = np.nanquantile(values[:, enough], [0.05, 0.5, 0.95], axis=0)
    fill = axes.fill_betweenx if turned else axes.fill_between
    fill(grid[enough], low, high, color=colour, alpha=0.17 if label == "Prior" else 0.35, lw=0, label=f"{label}, 90%")
    if label != "Prior":
        axes.plot(*(grid[enough], median)[:: -1 if turned else 1], color=colour, label="Its median")
