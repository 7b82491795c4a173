"""A sweep's tables of numbers, from its jobs' summaries."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from npexp import storage
from npexp.inference.covariance import combined_error
from npexp.inference.findings.doubts import CLEAR_SIGNAL, of_strain
from npexp.report.jobs import HYPOTHESIS, Summaries

JEFFREYS = ("barely worth mentioning", "substantial", "strong", "very strong", "decisive")
INTERVAL = ["median", "q05", "q95", "hdi_low", "hdi_high"]
_RUN = [*HYPOTHESIS, "prior", "sampler", "seed"]


def jeffreys_word(log10_bayes_factor: float) -> str:
    """Steps of half a decade, as in Table 1 of arXiv:2511.22987."""
    return JEFFREYS[min(int(2 * abs(log10_bayes_factor)), len(JEFFREYS) - 1)]


def is_ranked(run: Mapping[str, Any]) -> bool:
    """The uninformed prior and the control with uniform tides are only shown. Before 0.4.0 their names alone told."""
    return bool(run.get("ranked", run["eos_set"] not in (None, "uninformed")))


def bayes_factors(summaries: Summaries) -> pd.DataFrame:
    """Each against the best informed hypothesis on the same data and common priors."""
    runs = {folder: summary for folder, summary in summaries.items() if summary["task"] == "infer"}
    ranked = [run for run in runs.values() if run["status"] == "ok" and is_ranked(run)]
    best = {run["data_key"]: run for run in sorted(ranked, key=lambda run: run["ln_bayes_factor"])}
    rows = []
    for folder, run in runs.items():
        row = {**run, "overrides": " ".join(run["overrides"]), "folder": folder.name}
        reference = best.get(run["data_key"]) if run["status"] == "ok" else None
        if reference:
            difference = (run["ln_bayes_factor"] - reference["ln_bayes_factor"]) / np.log(10)
            error = combined_error([run, reference], [1, -(run is not reference)])
            row["log10_bayes_factor"] = difference
            row["log10_bayes_factor_error"] = error / np.log(10)
            row["jeffreys"] = "reference" if run is reference else jeffreys_word(difference)
            if of_strain(reference["ln_bayes_factor"], reference) < CLEAR_SIGNAL and not reference.get("from_samples"):
                row["jeffreys"] = "no signal"
        if run["status"] == "ok" and not is_ranked(run):
            row["jeffreys"] = "not ranked"
        rows.append(row)
    measured = [
        "log10_bayes_factor",
        "log10_bayes_factor_error",
        "jeffreys",
        "ln_bayes_factor",
        "ln_bayes_factor_error",
    ]
    return pd.DataFrame(rows, columns=[*_RUN, "status", *measured, "reason", "overrides", "folder"])


def credible_intervals(summaries: Summaries) -> pd.DataFrame:
    rows = [
        {**summary, "share": 1.0, **interval, "parameter": name, "folder": folder.name}
        for folder, summary in summaries.items()
        for name, interval in summary.get("parameters", {}).items()
    ]
    return pd.DataFrame(rows, columns=[*_RUN, "parameter", *INTERVAL, "share", "folder"])


def write_csv(path: Path, table: pd.DataFrame) -> None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    safe = table.map(lambda cell: f"'{cell}" if isinstance(cell, str) and cell.startswith(tuple("=+-@\t\r")) else cell)
    storage.write_text(path, safe.to_csv(index=False, lineterminator="\n"))
