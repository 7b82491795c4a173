"""The figures of Essick, Landry and Holz, arXiv:1910.09740."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from npexp.arrays import Array, Columns
from npexp.eos import units
from npexp.eos.eos_set import NUMBER_DENSITIES
from npexp.report.figures import COLOURS, corner_plot, save_figure
from npexp.report.parts import Picture
from npexp.report.posterior_draws import MASSES

_STAGES = ("prior", "posterior")
_RELATIONS = {
    "lambda": {"ylabel": r"$\Lambda$", "yscale": "log"},
    "maximum_spin_frequency": {"ylabel": r"$f_\mathrm{max}$ [Hz]"},
    "radius": {"ylabel": "Radius [km]"},
    "maximum_spin": {"ylabel": r"$\chi_\mathrm{max}$"},
    "moment_of_inertia": {"ylabel": "$I$ [$10^{45}$ g cm²]"},
    "spin_per_frequency": {"ylabel": r"$\chi/f$ [s]"},
}
_FASTEST_PULSARS = (716, 641)
_PRESSURE_AXES = {"xscale": "log", "yscale": "log", "ylabel": "Pressure [dyn/cm²]", "ylim": (5e31, 3e36)}


def figures(folder: Path, draws: dict[str, Columns]) -> list[Picture]:
    """`draws` are by prior. Figures of a prior whose job failed are left out."""
    pictures = []

    def add(name: str, caption: str) -> Path:
        pictures.append(Picture(folder / f"figure_{name}.png", caption))
        return pictures[-1].path

    if examples := {prior: found for prior, found in draws.items() if "example_m_tov" in found}:
        caption = "Figure 1. Draws from each prior: blue reach 1.93 M☉, black do not. Red are the families' means."
        save_figure(_examples(examples), add("1", caption))
    for prior, found in draws.items():
        caption = f"Figure 2, {prior}. GW170817's heavier mass and tides."
        _corner(add(f"2_{prior}", caption), found, ("mass_1_source", "lambda_1", "lambda_2"), (*_STAGES, "likelihood"))
    if draws:
        save_figure(_pressures(draws, "pressure"), add("3", "Figure 3. The EOS: medians, with 50% and 90% bands."))
    for number, prior in ((4, "agnostic"), (6, "informed")):
        if prior in draws:
            caption = f"Figure {number}. Stars against mass, {prior}. Grey lines are the two fastest pulsars."
            save_figure(_relations(draws[prior]), add(str(number), caption))
        if number == 4 and "posterior.band.pressure_several_branches" in draws.get(prior, {}):
            caption = "Figure 5. As Figure 3, for agnostic EOSs with several stable branches."
            save_figure(_pressures({prior: draws[prior]}, "pressure_several_branches"), add("5", caption))
    for prior, found in draws.items():
        caption = f"Figure 7, {prior}. Canonical stars and the maximum mass."
        _corner(add(f"7_{prior}", caption), found, ("baryon_mass_1.4", "m_tov", "lambda_1.4", "radius_1.4"), _STAGES)
    return pictures


def _corner(path: Path, draws: Columns, names: tuple[str, ...], stages: tuple[str, ...]) -> None:
    corner_plot(path, {stage: {name: draws[f"{stage}.{name}"] for name in names} for stage in stages}, names)


def _panels(titles: list[str], xlabel: str) -> tuple[Figure, Any]:
    figure = Figure(figsize=(5.2 * len(titles), 4.2), layout="constrained")
    panels = figure.subplots(1, len(titles), squeeze=False)[0]
    for axes, title in zip(panels, titles, strict=True):
        axes.set(title=title, xlabel=xlabel, xlim=(7e13, 2.8e15), **_PRESSURE_AXES)
        for multiple in (1, 2, 6):
            axes.axvline(multiple * units.NUCLEAR_DENSITY / units.G_PER_CM3, color="0.7", linewidth=0.8)
    return figure, panels


def _examples(draws: dict[str, Columns]) -> Figure:
    figure, panels = _panels(list(draws), "Energy density [g/cm³]")
    for axes, found in zip(panels, draws.values(), strict=True):
        heavy = found["example_m_tov"] >= 1.93
        for kind, rows, colour in (
            ("example", ~heavy, "black"),
            ("example", heavy, COLOURS[0]),
            ("family", slice(None), "#c23b2c"),
        ):
            energy, pressure = (
                found[f"{kind}_{name}"][rows].T.astype(float) for name in ("energy_density", "pressure")
            )
            axes.plot(energy / units.G_PER_CM3, pressure / units.DYN_PER_CM2, color=colour, linewidth=0.6, alpha=0.7)
    return figure


def _band(axes: Any, grid: Array, draws: Columns, name: str, unit: float = 1.0) -> None:
    for stage, colour in zip(_STAGES, COLOURS, strict=False):
        lowest, low, median, high, highest = draws[f"{stage}.band.{name}"].astype(float) / unit
        for edges in ((lowest, highest), (low, high)):
            axes.fill_between(grid, *edges, color=colour, alpha=0.22, linewidth=0)
        axes.plot(grid, median, color=colour, label=stage)


def _pressures(draws: dict[str, Columns], name: str) -> Figure:
    figure, panels = _panels(list(draws), "Rest-mass density [g/cm³]")
    for axes, found in zip(panels, draws.values(), strict=True):
        _band(axes, NUMBER_DENSITIES * units.BARYON_MASS / units.G_PER_CM3, found, name, units.DYN_PER_CM2)
        axes.legend(frameon=False)
    return figure


def _relations(draws: Columns) -> Figure:
    figure = Figure(figsize=(9.5, 8.5), layout="constrained")
    panels = figure.subplots(3, 2, sharex=True).ravel()
    for axes, (name, settings) in zip(panels, _RELATIONS.items(), strict=True):
        _band(axes, MASSES, draws, name)
        axes.axvline(1.4, color="0.7", linewidth=0.8)
        axes.set(xlim=MASSES[[0, -1]], **settings)
    panels[1].hlines(np.array(_FASTEST_PULSARS), *MASSES[[0, -1]], color="0.5", linewidth=0.8)
    panels[0].legend(frameon=False)
    for axes in panels[-2:]:
        axes.set_xlabel(r"Mass [$M_\odot$]")
    return figure
