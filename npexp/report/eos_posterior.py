"""An EOS posterior's files: the new set, each EOS's weight, and how it grew event by event."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from npexp.arrays import Array, Columns
from npexp.eos.constraints import Constraint
from npexp.eos.eos_set import EOSSet
from npexp.eos.summary import properties
from npexp.inference.constrain import EOSPosterior
from npexp.report.eos_figures import plot_eos_set
from npexp.report.figures import COLOURS, corner_plot, save_figure
from npexp.report.names import OF_THE_EOS, quantity
from npexp.report.tables import jeffreys_word, write_csv

_MOST_LISTED = 10_000
_PLOTTED = ("mass_1_source", "mass_2_source", "lambda_1", "lambda_2", "radius_1")


def write_posterior(
    folder: Path, posterior: EOSPosterior, plots: bool, error: Array | None, constraints: Sequence[Constraint]
) -> None:
    if not posterior.weight.any():
        return
    updated = posterior.eos_set
    updated.save(folder / "eos_set.npz")
    if len(updated) <= _MOST_LISTED:
        columns = {"name": updated.labels["name"]} if "name" in updated.labels else {}
        columns |= {"m_tov": updated.m_tov, "prior_weight": posterior.prior.weight}
        columns |= {"ln_likelihood": posterior.ln_likelihood, "weight": updated.weight}
        columns |= {} if error is None else {"error": error}
        write_csv(folder / "eos_weights.csv", pd.DataFrame(columns | _main_properties(updated)))
    if plots:
        plot_eos_set(updated, folder, posterior.prior, constraints)
    if plots and posterior.binaries:
        corner_plot(
            folder / "corner.png", {"posterior": posterior.binaries}, [n for n in _PLOTTED if n in posterior.binaries]
        )


def _main_properties(eos_set: EOSSet) -> Columns:
    return {name: values for name, values in properties(eos_set).items() if name in OF_THE_EOS}


def ranking(posterior: EOSPosterior, error: Array | None) -> dict[str, Any]:
    """Of a few named EOSs by their weights, which hold the set's constraints as well as the events.

    `ln_bayes_factor` is of the events alone. An EOS that is only known to be far down has no number.
    """
    if not posterior.prior.lists_candidates or not posterior.weight.any():
        return {}
    error = np.zeros(len(posterior.prior)) if error is None else error
    names, weight = posterior.prior.labels["name"], posterior.eos_set.weight
    with np.errstate(divide="ignore"):
        values = posterior.ln_likelihood + np.log(posterior.prior.weight)
    rows, known = list[dict[str, Any]](), _main_properties(posterior.prior)
    for eos in np.argsort(-values, kind="stable"):
        measured, below = np.isfinite(values[eos] + error[eos]), (values[eos] - values.max()) / np.log(10)
        numbers = {"ln_bayes_factor": posterior.ln_likelihood[eos], "error": error[eos], "log10_bayes_factor": below}
        verdict = jeffreys_word(below) if measured else "no support" if values[eos] == -np.inf else "unresolved"
        rows.append(
            {"name": str(names[eos]), "weight": float(weight[eos]), "jeffreys": verdict if rows else "reference"}
            | {key: float(value) if measured else None for key, value in numbers.items()}
            | {key: float(own[eos]) for key, own in known.items()}
        )
    return {"ranking": rows}


def plot_history(folder: Path, steps: list[dict[str, Any]], smallest_size: float) -> None:
    """The first step is the prior."""
    figure = Figure(figsize=(6.5, 6.5), layout="constrained")
    *panels, sizes = figure.subplots(len(steps[0]["parameters"]) + 1, sharex=True)
    counts = np.arange(len(steps))
    for axes, name in zip(panels, steps[0]["parameters"], strict=True):
        table = pd.DataFrame([step["parameters"].get(name, {}) for step in steps])
        axes.fill_between(counts, table.q05, table.q95, color=COLOURS[0], alpha=0.3, linewidth=0, label="90%")
        axes.plot(counts, table["median"], color=COLOURS[0], label="median")
        axes.set_ylabel(quantity(name).label)
    panels[0].legend(frameon=False, ncols=2)
    sizes.semilogy(counts, [step["effective_size"] for step in steps], "o-", color=COLOURS[0], markersize=3)
    sizes.axhline(smallest_size, color=COLOURS[1], linestyle="--", label="too few for intervals")
    sizes.legend(frameon=False)
    sizes.set(xlabel="Events", ylabel="Effective EOSs", xmargin=0)
    sizes.xaxis.set_major_locator(MaxNLocator(integer=True))
    save_figure(figure, folder / "history.png")
