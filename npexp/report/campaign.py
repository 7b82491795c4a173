"""A campaign's table and figures."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.figure import Figure
from scipy import stats

from npexp.arrays import Columns
from npexp.inference.analysis.campaign import own_levels
from npexp.report.figures import COLOURS, save_figure
from npexp.report.tables import write_csv

_SHOWN_TRUTH = ("mass_1_source", "mass_2_source", "lambda_tilde", "chi_eff", "chi_p", "luminosity_distance")
_SHOWN_OUTCOME = ("source", "population", "eos_set", "status", "ln_bayes_factor", "ln_bayes_factor_error", "reason")


def report_campaign(folder: Path, events: list[dict[str, Any]], verdict: Mapping[str, Any]) -> None:
    write_csv(folder / "injections.csv", pd.DataFrame([row for event in events for row in _rows(event)]))
    if verdict.get("pp_p_value") is not None:
        _plot_pp(folder / "pp.png", own_levels(events), verdict["pp_p_value"], verdict["pp_p_values"])
    if "confusion" in verdict:
        tables = pd.DataFrame(verdict["confusion"]).T, pd.DataFrame(verdict["reliability"])
        _plot_classification(folder / "classification.png", *tables)


def _rows(event: dict[str, Any]) -> list[dict[str, Any]]:
    injection = event["injection"]
    common = {"event": event["name"], "true_source": event["source"], "detectors": " ".join(injection["detectors"])}
    common |= {key: injection[key] for key in ("optimal_snr", "search_snr")}
    common |= {f"true_{name}": injection["truth"][name] for name in _SHOWN_TRUTH}
    chances, prior = (event["classes"].sources, event["classes"].prior) if event["classes"] else ({}, {})
    return [
        common
        | {key: run.get(key) for key in _SHOWN_OUTCOME}
        | {"source_probability": chances.get(run["source"]), "source_prior": prior.get(run["source"])}
        | {"doubt": event["doubt"]}
        | {"likelihood_calls": run.get("diagnostics", {}).get("likelihood_calls")}
        | {f"level_{name}": level for name, level in run["levels"].items()}
        for run in event["analyses"]
    ] or [common]


def _plot_pp(path: Path, levels: Columns, combined: float, each: dict[str, float]) -> None:
    figure = Figure(figsize=(8, 5.2), layout="constrained")
    axes, grid, count = figure.subplots(), np.linspace(0, 1, 201), max(map(len, levels.values()))
    for share in (0.683, 0.954, 0.997):
        band = np.nan_to_num(stats.binom.interval(share, count, grid)) / count
        axes.fill_between(grid, *band, color="0.3", alpha=0.1, linewidth=0)
    for number, (name, values) in enumerate(levels.items()):
        style: dict[str, Any] = {
            "color": colormaps["tab10"](number % 10),
            "linestyle": ("-", "--", ":")[number // 10],
            "linewidth": 1.1,
        }
        axes.plot(grid, (values[:, None] <= grid).mean(axis=0), label=f"{name} ({each[name]:.2g})", **style)
    title = f"{count} events, combined p = {combined:.2g}"
    axes.set(xlabel="Credible level", ylabel="Share of truths below it", title=title, xlim=(0, 1), ylim=(0, 1))
    figure.legend(loc="outside right center", frameon=False, fontsize=8.5, title="Parameter (p-value)")
    save_figure(figure, path)


def _plot_classification(path: Path, confusion: pd.DataFrame, bins: pd.DataFrame) -> None:
    figure = Figure(figsize=(9, 4), layout="constrained")
    matrix, diagram = figure.subplots(1, 2)
    shares = confusion.div(confusion.sum(axis=1), axis=0).to_numpy()
    matrix.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    for (row, column), count in np.ndenumerate(confusion.to_numpy()):
        matrix.text(
            column, row, count, ha="center", va="center", color="white" if shares[row, column] > 0.5 else "black"
        )
    matrix.set_xticks(range(confusion.shape[1]), confusion.columns)
    matrix.set_yticks(range(confusion.shape[0]), confusion.index)
    matrix.set(xlabel="Most probable source", ylabel="True source", title="Confusion matrix")
    diagram.plot([0, 1], [0, 1], color="0.6", linewidth=1)
    if len(bins):
        spread = [bins.observed - bins.low, bins.high - bins.observed]
        diagram.errorbar(bins.stated, bins.observed, spread, fmt="o", color=COLOURS[0], capsize=3)
    diagram.set(
        xlabel="Stated probability of a source", ylabel="Share that were so (90% interval)", title="Reliability"
    )
    save_figure(figure, path)
