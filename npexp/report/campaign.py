"""A campaign's table, figures and verdict."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.figure import Figure
from scipy import stats

from npexp.arrays import Columns
from npexp.inference.coverage import by_parameter, pp_p_values, reliability
from npexp.inference.odds import classify
from npexp.report.figures import COLOURS, save_figure
from npexp.report.tables import is_ranked, write_csv

_NO_ANSWER = "no answer"
_SHOWN_TRUTH = ("mass_1_source", "mass_2_source", "lambda_tilde", "chi_eff", "chi_p", "luminosity_distance")
_SHOWN_OUTCOME = ("source", "population", "eos_set", "status", "ln_bayes_factor", "ln_bayes_factor_error", "reason")


def report_campaign(
    folder: Path, events: list[dict[str, Any]], odds: Mapping[str, Any], under_own: bool
) -> dict[str, Any]:
    """Each event has its `name`, `source`, `injection`, `analyses`, and the position of its `own` among those.

    Under their own hypotheses (`under_own`), those limits are nature's. What a real event would be told is a
    `doubt`.
    """
    for event in events:
        ranked = [run for run in event["analyses"] if is_ranked(run)]
        several = len({run["source"] for run in ranked}) > 1
        event["classes"] = classify(ranked, odds, limits_are_natures=under_own) if several else None
        event["doubt"] = classify(ranked, odds).reason if several and not event["classes"].reason else None
    write_csv(folder / "injections.csv", pd.DataFrame([row for event in events for row in _rows(event)]))
    snr = np.quantile([event["injection"]["optimal_snr"] for event in events], [0, 0.5, 1]).tolist()
    summary: dict[str, Any] = {"size": len(events), "snr": dict(zip(("lowest", "median", "highest"), snr, strict=True))}
    if not events[0]["analyses"]:
        return summary
    failures = [{"event": event["name"], "reason": fault} for event in events if (fault := _fault(event))]
    levels = by_parameter([event["analyses"][event["own"]]["levels"] for event in events if event["own"] is not None])
    combined, each = pp_p_values(levels)
    summary |= {"ok_fraction": 1 - len(failures) / len(events), "pp_p_value": combined, "pp_p_values": each}
    if combined is not None:
        _plot_pp(folder / "pp.png", levels, combined, each)
    return summary | {"failures": failures} | (_classification(folder, events) if events[0]["classes"] else {})


def _fault(event: dict[str, Any]) -> str | None:
    """An event is ok if the analysis under its own source is, and if it can be classified."""
    for run in event["analyses"] if event["own"] is None else [event["analyses"][event["own"]]]:
        if run["status"] != "ok" and (run["status"] != "no_support" or event["own"] is not None):
            return f"{run['status']}: {run['reason']}"
    return event["classes"].reason if event["classes"] else None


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


def _classification(folder: Path, events: list[dict[str, Any]]) -> dict[str, Any]:
    verdicts = [(event["source"], event["classes"].sources) for event in events]
    named = [*dict.fromkeys(run["source"] for run in events[0]["analyses"] if is_ranked(run)), _NO_ANSWER]
    confusion = {source: dict.fromkeys(named, 0) for source in sorted({source for source, _ in verdicts})}
    for source, chances in verdicts:
        confusion[source][max(chances, key=chances.get, default=_NO_ANSWER)] += 1
    claims = np.array([(p, name == source) for source, chances in verdicts for name, p in chances.items()]).reshape(
        -1, 2
    )
    bins = reliability(*claims.T)
    _plot_classification(folder / "classification.png", pd.DataFrame(confusion).T, pd.DataFrame(bins))
    doubts = [{"event": event["name"], "reason": event["doubt"]} for event in events if event["doubt"]]
    return {"confusion": confusion, "reliability": bins, "prior_odds": events[0]["classes"].prior, "doubts": doubts}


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
