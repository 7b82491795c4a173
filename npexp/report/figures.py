"""Saving figures, and corner plots."""

from collections.abc import Callable, Sequence
from pathlib import Path

import corner
import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from npexp import storage
from npexp.arrays import Array, Columns
from npexp.report.names import as_plain_label, quantity

POSTERIOR_PARAMETERS = ("chirp_mass_source", "mass_ratio", "chi_eff", "lambda_tilde", "luminosity_distance")
COLOURS = ("#1f6fb2", "#d9730d", "#2e8b57", "#6b7486", "#b2182b", "#7b3294", "#8c6d1f", "#17a2b8")
LEVELS = (0.5, 0.9)
_BINS = 40


def save_figure(figure: Figure, path: Path, pdf: bool = True) -> None:
    """With a PDF file beside it."""
    with storage.atomic(path) as partial:
        figure.savefig(partial, dpi=160)
    if pdf:
        figure.set_layout_engine("none")  # which would place everything again
        with storage.atomic(path.with_suffix(".pdf")) as partial:
            figure.savefig(partial, dpi=300, metadata={"CreationDate": None})


def enclosing(density: Array, shares: Sequence[float]) -> Array:
    """The values above which a density on an even grid has these shares."""
    ordered = np.sort(density, axis=None)[::-1]
    return ordered[np.searchsorted(ordered.cumsum(), np.array(shares) * ordered.sum())]


def corner_plot(
    path: Path,
    samples: dict[str, Columns],
    parameters: Sequence[str],
    levels: tuple[float, float] = LEVELS,
    pdf: bool = True,
) -> None:
    save_figure(corner_figure(samples, parameters, levels), path, pdf)


def corner_figure(
    samples: dict[str, Columns],
    parameters: Sequence[str],
    levels: tuple[float, float] = LEVELS,
    new_figure: Callable[..., Figure] = Figure,
) -> Figure:
    """Credible regions of each set of samples, by label. Fixed parameters are left out.

    Each set is binned over its own range, so a narrow posterior stays narrow beside a wide one.
    """
    ends = np.array([[np.nanquantile(own[name], [0.001, 0.997]) for name in parameters] for own in samples.values()])
    free = np.ptp(ends, axis=(0, 2)) > 1e-12
    names, ends = [name for name, own in zip(parameters, free, strict=True) if own], ends[:, free]
    ends += 0.002 * np.ptp(ends, axis=(0, 2))[:, None] * [-1, 1]
    figure = new_figure(figsize=(1.55 * len(names) + 1,) * 2)
    panels = figure.subplots(len(names), len(names), squeeze=False)
    for columns, ranges, colour in zip(samples.values(), ends, COLOURS, strict=False):
        points = np.column_stack([columns[name] for name in names])
        corner.corner(
            points[np.isfinite(points).all(axis=1)],
            fig=figure,
            labels=[quantity(name).label for name in names],
            range=ranges.tolist(),
            color=colour,
            levels=levels,
            bins=_BINS,
            smooth=8 * len(points) ** (-1 / 6),
            smooth1d=7 * len(points) ** (-1 / 5),
            max_n_ticks=3,
            labelpad=0.12,
            plot_datapoints=False,
            plot_density=False,
            fill_contours=len(samples) == 1,
            no_fill_contours=True,
            contour_kwargs={"linewidths": 1.0},
            quiet=True,
        )
    limits = np.column_stack([ends.min(axis=(0, 2)), ends.max(axis=(0, 2))])
    for row, column in zip(*np.tril_indices(len(names)), strict=True):
        panels[row, column].set(xlim=limits[column], ylim=limits[row] if row != column else (0, 1.1))
    for line in (line for axes in panels.diagonal() for line in axes.lines):  # from corner's steps to curves
        x, y = np.array(line.get_data()).reshape(2, -1, 2).mean(axis=2)
        line.set(data=(x, y / y.max()), linewidth=1.3)
    figure.subplots_adjust(left=0.95 / figure.get_figwidth(), bottom=0.95 / figure.get_figwidth())
    handles = [Line2D([], [], color=colour) for colour in COLOURS[: len(samples)]] if len(samples) > 1 else []
    title = f"{levels[0]:.0%} and {levels[1]:.0%} regions"
    figure.legend(handles, list(map(as_plain_label, samples))[: len(handles)], title=title, frameon=False)
    return figure
