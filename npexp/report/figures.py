"""Corner plots."""

from collections.abc import Sequence
from pathlib import Path

import corner
import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from npexp import storage
from npexp.arrays import Columns

POSTERIOR_PARAMETERS = ("chirp_mass_source", "mass_ratio", "chi_eff", "lambda_tilde", "luminosity_distance")
COLOURS = ("#1f6fb2", "#d9730d", "#2e8b57")
_LABELS = {
    "chirp_mass_source": r"$\mathcal{M}^\mathrm{src}$ [$M_\odot$]",
    "mass_1_source": r"$m_1^\mathrm{src}$ [$M_\odot$]",
    "mass_2_source": r"$m_2^\mathrm{src}$ [$M_\odot$]",
    "mass_ratio": "$q$",
    "chi_eff": r"$\chi_\mathrm{eff}$",
    "lambda_1": r"$\Lambda_1$",
    "lambda_2": r"$\Lambda_2$",
    "lambda_tilde": r"$\tilde\Lambda$",
    "luminosity_distance": "$d_L$ [Mpc]",
}


def save_figure(figure: Figure, path: Path) -> None:
    with storage.atomic(path) as partial:
        figure.savefig(partial, dpi=100)


def corner_plot(path: Path, samples: dict[str, Columns], parameters: Sequence[str]) -> None:
    """68% and 95% regions of each set of samples, by label. Fixed parameters are left out."""
    first = next(iter(samples.values()))
    names = [name for name in parameters if np.ptp(first[name]) > 1e-12]
    figure = Figure(figsize=(1.7 * len(names) + 0.8,) * 2)
    figure.subplots(len(names), len(names))
    for columns, colour in zip(samples.values(), COLOURS, strict=False):
        corner.corner(
            np.column_stack([columns[name] for name in names]),
            fig=figure,
            labels=[_LABELS.get(name, name) for name in names],
            range=[np.quantile(first[name], [0.001, 0.998]) for name in names],
            color=colour,
            levels=(0.68, 0.95),
            bins=25,
            smooth=0.8,
            max_n_ticks=3,
            labelpad=0.1,
            plot_datapoints=False,
            plot_density=False,
            fill_contours=len(samples) == 1,
            no_fill_contours=True,
            quiet=True,
        )
    figure.subplots_adjust(left=0.12, bottom=0.12)
    if len(samples) > 1:
        figure.legend([Line2D([], [], color=colour) for colour in COLOURS[: len(samples)]], samples, frameon=False)
    save_figure(figure, path)
