"""Corner plots."""

from collections.abc import Callable, Sequence
from pathlib import Path

import corner
import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from npexp import storage
from npexp.arrays import Columns

POSTERIOR_PARAMETERS = ("chirp_mass_source", "mass_ratio", "chi_eff", "lambda_tilde", "luminosity_distance")
COLOURS = ("#1f6fb2", "#d9730d", "#2e8b57", "#6b7486", "#b2182b", "#7b3294", "#8c6d1f", "#17a2b8")
_LEVELS = (0.68, 0.95)
LABELS = {
    "chirp_mass_source": r"$\mathcal{M}^\mathrm{src}$ [$M_\odot$]",
    "mass_1_source": r"$m_1^\mathrm{src}$ [$M_\odot$]",
    "mass_2_source": r"$m_2^\mathrm{src}$ [$M_\odot$]",
    "chirp_mass": r"$\mathcal{M}$ [$M_\odot$]",
    "delta_lambda_tilde": r"$\delta\tilde\Lambda$",
    "spin_1z": r"$\chi_{1z}$",
    "radius_1": "$R_1$ [km]",
    "m_tov": r"$M_\mathrm{TOV}$ [$M_\odot$]",
    "baryon_mass_1.4": r"$M_{b,1.4}$ [$M_\odot$]",
    "lambda_1.4": r"$\Lambda_{1.4}$",
    "radius_1.4": "$R_{1.4}$ [km]",
    "mass_ratio": "$q$",
    "chi_eff": r"$\chi_\mathrm{eff}$",
    "lambda_1": r"$\Lambda_1$",
    "lambda_2": r"$\Lambda_2$",
    "lambda_tilde": r"$\tilde\Lambda$",
    "luminosity_distance": "$d_L$ [Mpc]",
    **{f"population.means.{peak}": rf"$\mu_{peak + 1}$ [$M_\odot$]" for peak in range(9)},
    **{f"population.widths.{peak}": rf"$\sigma_{peak + 1}$ [$M_\odot$]" for peak in range(9)},
    **{f"population.fractions.{peak}": f"Share of peak {peak + 1}" for peak in range(9)},
    "population.low_cut": r"Low cut [$M_\odot$]",
    "population.low_slope": "Low slope",
    "population.high_slope": "High slope",
    "population.gap_start": r"Gap start [$M_\odot$]",
    "population.gap_end": r"Gap end [$M_\odot$]",
    "population.gap_depth": "Gap depth",
    "population.pairing_exponent": "Pairing exponent",
    "population.heaviest_star": r"Heaviest star [$M_\odot$]",
}


def save_figure(figure: Figure, path: Path) -> None:
    with storage.atomic(path) as partial:
        figure.savefig(partial, dpi=100)


def corner_plot(
    path: Path, samples: dict[str, Columns], parameters: Sequence[str], levels: tuple[float, float] = _LEVELS
) -> None:
    save_figure(corner_figure(samples, parameters, levels), path)


def corner_figure(
    samples: dict[str, Columns],
    parameters: Sequence[str],
    levels: tuple[float, float] = _LEVELS,
    new_figure: Callable[..., Figure] = Figure,
) -> Figure:
    """Credible regions of each set of samples, by label. Fixed parameters are left out."""
    pooled = {name: [columns[name] for columns in samples.values()] for name in parameters}
    edges = {
        name: np.array([np.nanquantile(values, [0.002, 0.995]) for values in sets]) for name, sets in pooled.items()
    }
    ranges = {name: (ends.min(), ends.max()) for name, ends in edges.items() if np.ptp(ends) > 1e-12}
    names = list(ranges)
    figure = new_figure(figsize=(1.7 * len(names) + 0.8,) * 2)
    figure.subplots(len(names), len(names))
    for columns, colour in zip(samples.values(), COLOURS, strict=False):
        points = np.column_stack([columns[name] for name in names])
        corner.corner(
            points[np.isfinite(points).all(axis=1)],
            fig=figure,
            labels=[LABELS.get(name, name) for name in names],
            range=list(ranges.values()),
            color=colour,
            levels=levels,
            hist_kwargs={"density": True},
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
    for axes in figure.axes[:: len(names) + 1]:
        axes.autoscale(axis="y")  # corner scales to the last set alone
    figure.subplots_adjust(left=0.95 / figure.get_figwidth(), bottom=0.95 / figure.get_figwidth())
    if len(samples) > 1:
        labels = [label.replace("$", r"\$") for label in samples]  # a name is no formula
        figure.legend([Line2D([], [], color=colour) for colour in COLOURS[: len(samples)]], labels, frameon=False)
    return figure
