"""One event's hypotheses on the same axes."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from scipy.ndimage import gaussian_filter

from npexp.arrays import Array, Columns
from npexp.inference.findings.doubts import CLEAR_SIGNAL, of_strain
from npexp.priors.binary import chirp_mass_per_mass_1
from npexp.report.figures import COLOURS, LEVELS, POSTERIOR_PARAMETERS, corner_plot, enclosing, save_figure
from npexp.report.hypothesis_draws import load_draws
from npexp.report.jobs import Jobs
from npexp.report.names import as_plain_label, quantity
from npexp.report.parts import Picture

Stages = dict[str, Columns]
_CELLS = 96


def compared(jobs: Jobs, event: str, folders: list[Path], stem: Path) -> Iterator[Picture]:
    """Of these jobs of one event, which are ok. One that fits only noise would fill the axes."""
    runs = jobs.summaries
    ranked = sorted(folders, key=lambda folder: -runs[folder]["ln_bayes_factor"])
    clear = [
        folder
        for folder in ranked
        if runs[folder].get("from_samples") or of_strain(runs[folder]["ln_bayes_factor"], runs[folder]) >= CLEAR_SIGNAL
    ]
    shown = sorted((clear or ranked)[: len(COLOURS)], key=folders.index)
    draws = {jobs.name(folder, shown): load_draws(folder / "draws.npz") for folder in shown}
    regions = " and ".join(f"{level:.0%}" for level in LEVELS)
    among = f" These are the best {len(shown)} of its {len(folders)} hypotheses; the others' folders have corner.png."
    among *= len(shown) < len(folders)

    caption = (
        f"{event}. Left: the {regions} regions of the source-frame masses, and the priors' outer ones (dashed). "
        f"Right: the tides, and their priors at the posterior's masses (dashed).{among}"
    )
    save_figure(masses_figure(draws), path := stem.with_name(f"{stem.name}_masses.png"))
    yield Picture(path, caption)
    samples = {label: stages["posterior"] for label, stages in draws.items()}
    names = [name for name in POSTERIOR_PARAMETERS if all(name in own for own in samples.values())]
    corner_plot(path := stem.with_name(f"{stem.name}_corner.png"), samples, names)
    yield Picture(path, f"{event}: {regions} regions, and marginal posteriors scaled to their peaks.{among}")


def masses_figure(draws: dict[str, Stages]) -> Figure:
    lines = sum(as_plain_label(label).count("\n") + 1 for label in draws)
    figure = Figure(figsize=(9, 4.4 + 0.07 * lines), layout="constrained")
    plane, tides = figure.subplots(1, 2, width_ratios=(1.35, 1))
    colours, reach = dict(zip(draws, COLOURS, strict=False)), []
    for label, stages in draws.items():
        reach.append(_posterior_regions(plane, stages["posterior"], colours[label]))
        if "prior" in stages:
            _prior_region(plane, stages["prior"], colours[label])
    ends = np.vstack(reach)
    low, high = ends.min(axis=0), ends.max(axis=0)
    low, high = np.maximum(low - 0.25 * (high - low), 0.8 * low), high + 0.25 * (high - low)
    plane.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]))
    plane.set(xlabel=quantity("mass_1_source").label, ylabel=quantity("mass_2_source").label)
    plane.fill_between([0, high.max()], [0, high.max()], high.max(), color="0.93", linewidth=0, zorder=2)

    handles: list[Any] = [Patch(color=colour, label=as_plain_label(label)) for label, colour in colours.items()]
    handles.append(Line2D([], [], color="0.3", linestyle="--", linewidth=1, label="Prior"))
    if maxima := [stages["eos"]["m_tov"] for stages in draws.values() if "eos" in stages]:
        handles.append(_sources(plane, np.concatenate(maxima)))
    _tides(tides, draws, colours)
    figure.legend(handles=handles, loc="outside lower center", frameon=False, ncols=3)
    return figure


def _posterior_regions(axes: Any, samples: Columns, colour: str) -> Array:
    """Found in the chirp mass and the mass ratio, where they are no thin curve. Returns their extreme masses."""
    points = np.log([samples["chirp_mass_source"], samples["mass_ratio"]])
    low, high = np.quantile(points, [0.001, 0.999], axis=1)
    margin = 0.1 * (high - low) + 1e-6
    density, chirp_mass, q = _smoothed(points, low - margin, np.minimum(high + margin, [np.inf, 0]))
    first, levels = chirp_mass / chirp_mass_per_mass_1(q), [*enclosing(density, LEVELS[::-1]), density.max()]
    if levels[0] < levels[1] < levels[2]:
        axes.contourf(first, q * first, density, levels, colors=[(colour, 0.3), (colour, 0.7)])
    axes.contour(first, q * first, density, levels[:1], colors=colour, linewidths=1)
    inside = np.column_stack([first[density >= levels[0]], (q * first)[density >= levels[0]]])
    return np.array([inside.min(axis=0), inside.max(axis=0)])


def _prior_region(axes: Any, draws: Columns, colour: str) -> None:
    """Found in the masses themselves, where its edges are straight."""
    first = draws["chirp_mass_source"] / chirp_mass_per_mass_1(draws["mass_ratio"])
    points = np.log([first, first * draws["mass_ratio"]])
    density, *masses = _smoothed(points, points.min(axis=1), points.max(axis=1) + 1e-6)
    closed = *(np.pad(own, 1, "edge") for own in masses), np.pad(density, 1)
    axes.contour(*closed, enclosing(density, LEVELS[-1:]), colors=colour, linewidths=1, linestyles="--")


def _smoothed(points: Array, low: Array, high: Array) -> tuple[Array, Array, Array]:
    """The density of logarithms [coordinate, point] on a grid, with both coordinates there."""
    counts = np.histogramdd(points.T, _CELLS, list(zip(low, high, strict=True)))[0]
    width = points.std(axis=1) * points.shape[1] ** (-1 / 6) * _CELLS / (high - low)
    first, second = np.meshgrid(*np.exp(np.linspace(low, high, _CELLS).T), indexing="ij")
    return gaussian_filter(counts, width), first, second


def _sources(axes: Any, m_tov: Array) -> Patch:
    """M_TOV parts the plane, and each part that is in view gets its name."""
    low, middle, high = np.quantile(m_tov, [0.05, 0.5, 0.95])
    (left, right), (bottom, top) = axes.get_xlim(), axes.get_ylim()
    style: dict[str, Any] = {"color": "#c9b458", "alpha": 0.25, "linewidth": 0}
    axes.axvspan(low, high, zorder=0, **style)
    axes.axhspan(low, high, zorder=0, **style)
    for name, (x_0, x_1), (y_0, y_1) in (
        ("BNS", (left, min(middle, right)), (bottom, min(middle, top))),
        ("NSBH", (max(middle, left), right), (bottom, min(middle, top))),
        ("BBH", (max(middle, left), right), (max(middle, bottom), top)),
    ):
        if x_1 - x_0 > 0.1 * (right - left) and y_1 - y_0 > 0.07 * (top - bottom):
            place = {"xytext": (0, 4), "textcoords": "offset points", "ha": "center"}
            axes.annotate(name, ((x_0 + x_1) / 2, y_0), color="0.3", weight="bold", **place)
    return Patch(label=r"$M_\mathrm{TOV}$ of the EOS set, 90%", **style)


def _tides(axes: Any, draws: dict[str, Stages], colours: dict[str, str]) -> None:
    curves = [
        (label, style, values)
        for label, stages in draws.items()
        for stage, style in (("posterior", "-"), ("given_masses", "--"))
        if (values := stages.get(stage, {}).get("lambda_tilde", np.zeros(1))).any()
    ]
    for label, style, values in curves:
        counts, edges = np.histogram(values, _CELLS, (0, 1.3 * np.quantile(values, 0.995) + 1e-6))
        density = gaussian_filter(counts.astype(float), values.std() * len(values) ** -0.2 / edges[1])
        axes.plot(edges[1:] - edges[1] / 2, density / density.max(), style, color=colours[label], linewidth=1.3)
    if not curves:
        axes.text(0.5, 0.5, "No tides", ha="center", transform=axes.transAxes)
    axes.set(xlabel=quantity("lambda_tilde").label, ylabel="Density over its peak", ylim=(0, 1.05), xmargin=0)
