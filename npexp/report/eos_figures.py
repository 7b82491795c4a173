"""An EOS set as curves and bands."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from npexp.arrays import Array
from npexp.eos.eos_set import NUMBER_DENSITIES, EOSSet
from npexp.eos.units import NUCLEAR_NUMBER_DENSITY
from npexp.report.figures import COLOURS, save_figure
from npexp.weights import resample

_BAND_DRAWS, _CURVES = 4000, 60
_FEWEST_FOR_A_BAND = 20
_MASS = r"Mass [$M_\odot$]"
_DENSITY = r"Rest-mass density [$\rho_\mathrm{nuc} = 2.8 \times 10^{14}$ g/cm³]"


def plot_eos_set(eos_set: EOSSet, folder: Path) -> None:
    """One figure each for radius, Λ, pressure and sound speed, where the set has them."""
    rng = np.random.default_rng(0)
    rows = resample(eos_set.weight, _BAND_DRAWS, rng)
    draws = eos_set.subset(rows, weighted=False)
    curves = eos_set.subset(np.array(list(dict.fromkeys(rows.tolist()))[:_CURVES]), weighted=False)
    banded = eos_set.effective_size >= _FEWEST_FOR_A_BAND
    masses = np.linspace(0.8, np.quantile(draws.m_tov, 0.9), 60)
    top = 1.05 * max(np.quantile(draws.m_tov, 0.99), curves.m_tov.max())

    for quantity, label, name in (("radius", "Radius [km]", "mass_radius"), ("lambda", r"$\Lambda$", "mass_lambda")):
        if quantity not in eos_set.stars:
            continue
        # NaN between branches, so that no line crosses an unstable gap.
        breaks = [np.flatnonzero(np.diff(branch) > 0) + 1 for branch in curves.branch]
        lines = [
            np.insert(np.column_stack(pair), at, np.nan, axis=0)
            for *pair, at in zip(curves.stars["mass"], curves.stars[quantity], breaks, strict=True)
        ]
        values = np.column_stack([draws.at_mass(quantity, mass) for mass in masses])
        limits = (
            (0.85 * np.nanquantile(values, 0.005), 1.1 * np.nanquantile(values, 0.995))
            if quantity == "radius"
            else (1, 3e4)
        )
        settings = {
            "xlabel": _MASS,
            "ylabel": label,
            "xlim": (0.8, top),
            "yscale": "log" if quantity == "lambda" else "linear",
            "ylim": limits,
        }
        _panel(folder / f"{name}.png", lines, masses, values if banded else None, settings)

    if eos_set.matter:
        density = NUMBER_DENSITIES / NUCLEAR_NUMBER_DENSITY
        panels: dict[str, tuple[Array, Array, dict[str, Any]]] = {
            "pressure": (
                curves.matter["pressure"],
                draws.matter["pressure"],
                {"ylabel": "Pressure [MeV/fm³]", "yscale": "log", "ylim": (0.1, 3e3)},
            ),
            "sound_speed": (
                curves.sound_speed_squared,
                draws.sound_speed_squared,
                {"ylabel": "$c_s^2 / c^2$", "ylim": (0, 1.1)},
            ),
        }
        for name, (shown, values, settings) in panels.items():
            lines = [np.column_stack([density, curve]) for curve in shown]
            _panel(
                folder / f"{name}.png",
                lines,
                density,
                values if banded else None,
                settings | {"xlabel": _DENSITY, "xlim": (0, 8)},
            )


def _panel(path: Path, lines: list[Array], grid: Array, values: Array | None, settings: dict[str, Any]) -> None:
    figure = Figure(figsize=(6, 4.2), layout="constrained")
    axes = figure.subplots()
    if values is None:
        axes.add_collection(LineCollection(lines, colors=COLOURS[0], linewidths=1.2))
    else:
        axes.add_collection(LineCollection(lines, colors="0.45", linewidths=0.4, alpha=0.5, label="draws"))
        enough = np.isfinite(values).mean(axis=0) > 0.05
        low, median, high = np.nanquantile(values[:, enough], [0.05, 0.5, 0.95], axis=0)
        axes.fill_between(
            grid[enough], low, high, color=COLOURS[0], alpha=0.3, linewidth=0, label="90% of those that exist"
        )
        axes.plot(grid[enough], median, color=COLOURS[0], label="median")
        axes.legend(frameon=False)
    axes.set(**settings)
    save_figure(figure, path)
