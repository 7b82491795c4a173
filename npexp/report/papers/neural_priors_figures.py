"""The figures of Wouters et al., arXiv:2511.22987."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from scipy.stats import gaussian_kde

from npexp import storage
from npexp.arrays import Array, Columns
from npexp.report.figures import COLOURS, corner_plot, save_figure
from npexp.report.names import quantity
from npexp.report.parts import Picture

Hypothesis = tuple[str, str, str, str]
"""Event, source, population and EOS set."""
Draws = dict[Hypothesis, dict[str, Columns]]

_SETS = ("psrs", "psrs_chieft", "psrs_nicer")
_COLOURS = dict(zip((*_SETS, "uninformed"), COLOURS, strict=False))
_TIDES = {"bns": ("lambda_tilde", "delta_lambda_tilde"), "nsbh": ("lambda_2",)}
_LEVELS = (0.68, 0.95)
_CORNER_NUMBERS = {"gw170817": 4, "gw190425": 5, "gw230529": 6}


def figures(folder: Path, draws: Draws, best: list[Hypothesis]) -> list[Picture]:
    """Figures 3 to 7 show each event under the source and population of its best hypothesis."""
    pictures = list(_priors(folder, draws))
    groups = {key: _group(draws, key) for key in sorted(best)}
    if not groups:
        return pictures
    pictures.append(Picture(folder / "figure_3.png", "Figure 3. Log likelihood ratios of the posterior samples."))
    save_figure(_likelihoods(groups), pictures[-1].path)
    for (event, source, population, _), group in groups.items():
        if event in _CORNER_NUMBERS:
            number = _CORNER_NUMBERS[event]
            caption = f"Figure {number}. {event} as {source}, {population} population: 68% and 95% regions."
            pictures.append(Picture(folder / f"figure_{number}.png", caption))
            names = (
                "chirp_mass",
                "mass_ratio",
                *(["spin_1z"] if source == "nsbh" else []),
                *_TIDES[source],
                "luminosity_distance",
            )
            corner_plot(
                pictures[-1].path, {label: stages["posterior"] for label, stages in group.items()}, names, _LEVELS
            )
    caption = "Figure 7. Tides: posteriors (solid), priors at the posterior's masses (dashed), and KL divergences."
    pictures.append(Picture(folder / "figure_7.png", caption))
    save_figure(_information(groups), pictures[-1].path)
    return pictures


def _group(draws: Draws, key: Hypothesis) -> dict[str, dict[str, Columns]]:
    keys = {name: (*key[:3], name) for name in _SETS} | {"uninformed": (*key[:2], "uninformed", "")}
    return {label: draws[member] for label, member in keys.items() if "posterior" in draws.get(member, {})}


def _priors(folder: Path, draws: Draws) -> Iterator[Picture]:
    priors = {key[1:]: stages["prior"] for key, stages in draws.items() if key[3] in _SETS and "prior" in stages}
    for source, population in dict.fromkeys(key[:2] for key in priors):
        sets = {name: priors[source, population, name] for name in _SETS if (source, population, name) in priors}
        path = folder / f"figure_2_{source}_{storage.file_name(population)}.png"
        corner_plot(path, sets, ("chirp_mass_source", "mass_ratio", *_TIDES[source]), _LEVELS)
        yield Picture(path, f"Figure 2. Neural priors for {source}, {population} population: 68% and 95% regions.")


def _panels(groups: dict[Hypothesis, Any]) -> tuple[Figure, Any]:
    figure = Figure(figsize=(6.5, 2.7 * len(groups)), layout="constrained")
    panels = figure.subplots(len(groups), squeeze=False)[:, 0]
    for axes, key in zip(panels, groups, strict=True):
        axes.set(title=" ".join(key[:3]), ylabel="Density")
    return figure, panels


def _likelihoods(groups: dict[Hypothesis, dict[str, dict[str, Columns]]]) -> Figure:
    figure, panels = _panels(groups)
    for axes, group in zip(panels, groups.values(), strict=True):
        for label, stages in group.items():
            values = stages["posterior"]["log_likelihood"]
            bins = np.linspace(np.quantile(values, 0.002), values.max(), 36)
            axes.hist(values, bins, density=True, histtype="step", color=_COLOURS[label], label=label)
        axes.set_xlabel(r"$\ln \mathcal{L}$")
        axes.legend(frameon=False, loc="upper left")
    return figure


def _information(groups: dict[Hypothesis, dict[str, dict[str, Columns]]]) -> Figure:
    figure, panels = _panels(groups)
    for axes, (key, group) in zip(panels, groups.items(), strict=True):
        name = _TIDES[key[1]][0]
        informed = {
            label: (stages["posterior"][name], stages["given_masses"][name])
            for label, stages in group.items()
            if label in _SETS
        }
        for label, pair in informed.items():
            grid = np.linspace(0, 1.2 * np.quantile(np.concatenate(pair), 0.995), 300)
            posterior, prior = (gaussian_kde(values)(grid) for values in pair)
            axes.plot(grid, posterior, color=_COLOURS[label], label=f"{label} ({_bits(posterior, prior):.2f} bits)")
            axes.plot(grid, prior, color=_COLOURS[label], linestyle="--", linewidth=1)
        axes.set(xlabel=quantity(name).label, xmargin=0)
        axes.set_ylim(bottom=0)
        axes.legend(frameon=False)
    return figure


def _bits(posterior: Array, prior: Array) -> float:
    posterior, prior = (np.maximum(values / values.sum(), 1e-7) for values in (posterior, prior))
    return float(posterior @ np.log2(posterior / prior))
