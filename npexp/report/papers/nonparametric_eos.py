"""The tables of Essick, Landry and Holz, arXiv:1910.09740."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from npexp.eos import units
from npexp.report.jobs import Run, Summaries
from npexp.report.papers.nonparametric_eos_figures import figures
from npexp.report.papers.sections import beside, published
from npexp.report.parts import Picture, Table
from npexp.report.posterior_draws import load_draws

Runs = dict[tuple[str, str], Run]
"""By spin prior (`low` or `high`) and EOS prior (`agnostic` or `informed`)."""

_CAPTIONS = {
    "1": "Table 1. GW170817's components. Masses in M☉, radii in km, central densities in 1e14 g/cm³.",
    "3": "Table 3. The central density at 1.4 M☉ (1e14 g/cm³) and pressures (1e33, 1e34 and 1e35 dyn/cm²).",
    "4": "Table 4. Canonical stars and the maximum mass. Moments of inertia in 1e45 g cm².",
    "5": "Table 5. Pulsars' dimensionless spins.",
    "8": "Table 8. As Table 1, by composition.",
    "9": "Table 9. As Table 4, by composition.",
    "10": "Table 10. As Table 3, by composition.",
    "ejecta": "Section III.2. The dynamical ejecta's mass (1e-3 M☉) and speed (c).",
}
_UNITS = {
    "central_density": 1e14,
    "pressure_1": 1e33 * units.DYN_PER_CM2,
    "pressure_2": 1e34 * units.DYN_PER_CM2,
    "pressure_6": 1e35 * units.DYN_PER_CM2,
    "ejecta_mass": 1e-3,
}
# The paper's BHNS is our nsbh, and its NSBH our light_bh. Percentages, each with its error.
_SOURCES = ("bns", "nsbh", "light_bh", "bbh")
_TABLE_2 = {
    ("low", "informed"): ((14.3, 4.5), (23.6, 0.5), (54.4, 1.2), (7.8, 2.7)),
    ("low", "agnostic"): ((25.9, 7.1), (27.6, 1.8), (38.3, 2.2), (8.1, 3.1)),
    ("high", "informed"): ((11.2, 3.7), (18.1, 0.1), (61.0, 0.3), (9.7, 3.3)),
    ("high", "agnostic"): ((23.9, 6.9), (25.2, 1.4), (40.4, 1.7), (10.5, 3.9)),
}
_TABLE_6 = {
    "informed": {"hadronic": 28, "hyperonic": 16, "quark": 56},
    "agnostic": {"hadronic": 50, "hyperonic": 14, "quark": 36},
}
_SEVERAL_BRANCHES, _AGNOSTIC_OVER_INFORMED = {"agnostic": 2.05, "informed": None}, 1.80
_BANDWIDTHS = {"low": 0.1247, "high": 0.0905}


def sections(folder: Path, summaries: Summaries) -> list[Table | Picture]:
    runs: Runs = {
        ("high" if "high_spin" in run["event"] else "low", run["eos_set"].removeprefix("gp_")): run | {"folder": path}
        for path, run in summaries.items()
        if run["status"] == "ok"
    }
    tables = {name: _intervals(runs, name, rows) for name, rows in published("nonparametric_eos").groupby("table")}
    tables |= {"2": _progenitors(runs), "6": _composition(runs), "bandwidth": _bandwidths(runs)}
    order = ["1", "2", "3", "4", "5", "6", "8", "9", "10", "ejecta", "bandwidth"]
    draws = {prior: load_draws(run["folder"] / "draws.npz") for (spin, prior), run in runs.items() if spin == "low"}
    return [*(tables[name] for name in order), *figures(folder, draws)]


def _intervals(runs: Runs, name: str, paper: pd.DataFrame) -> Table:
    def ours(row: Any) -> dict[str, float] | None:
        run = runs.get(("low", row.prior), {})
        group = run if row.composition == "all" else run.get("compositions", {}).get(row.composition, {})
        interval = group.get("parameters", {}).get(row.parameter)
        unit = next((unit for prefix, unit in _UNITS.items() if row.parameter.startswith(prefix)), 1.0)
        return {key: value / unit for key, value in interval.items()} if interval else None

    index = ["prior"] if set(paper.composition) == {"all"} else ["prior", "composition"]
    found = list(map(ours, paper.itertuples()))
    return beside(f"table_{name}", _CAPTIONS[name], paper.drop(columns="table"), found, index)


def _table(name: str, caption: str, rows: list[dict[str, Any]], decimals: int) -> Table:
    numbers = pd.DataFrame(rows)
    shown = numbers.map(lambda cell: "" if pd.isna(cell) else cell if isinstance(cell, str) else f"{cell:.{decimals}f}")
    labels = [key for key, cell in (rows[0] if rows else {}).items() if isinstance(cell, str)]
    return Table(f"table_{name}", caption, shown[[*labels, *shown.columns.drop(labels)]], len(labels), numbers)


def _progenitors(runs: Runs) -> Table:
    rows = []
    for key, values in _TABLE_2.items():
        run = runs.get(key, {})
        for source, (value, error) in zip(_SOURCES, values, strict=True):
            reflected = 100 * run["sources"][source]["probability"] if run else np.nan
            plain = 100 * run.get("bandwidth_study", {}).get("no reflection", {}).get(source, np.nan)
            ours = {"npexp": reflected, "no reflection": plain, "mean of both": (reflected + plain) / 2}
            rows.append(
                {"spins": key[0], "prior": key[1], "source": source, **ours, "paper": value, "paper error": error}
            )
    caption = (
        "Table 2. Probabilities (%) of the progenitor types, at equal odds. The paper's BHNS is nsbh, and its NSBH is "
        "light_bh. Its values and errors behave as the mean and half the difference of densities with and without "
        "reflection at Λ = 0."
    )
    return _table("2", caption, rows, 1)


def _composition(runs: Runs) -> Table:
    rows = []
    for prior, shares in _TABLE_6.items():
        run = runs.get(("low", prior), {})
        for name, share in shares.items():
            found = run.get("compositions", {}).get(name, {}).get("probability", np.nan)
            rows.append({"prior": prior, "quantity": f"P({name}), %", "npexp": 100 * found, "paper": share})
        branches = run.get("branches", {})
        ours = {"npexp": branches.get("bayes_factor"), "Monte Carlo error": branches.get("bayes_factor_error")}
        rows.append(
            {"prior": prior, "quantity": "B(several branches / one)", **ours, "paper": _SEVERAL_BRANCHES[prior]}
        )
    pair = [runs.get(("low", prior), {}) for prior in ("agnostic", "informed")]
    if all(pair):
        factor = np.exp(pair[0]["ln_evidence"] - pair[1]["ln_evidence"])
        ours = {"npexp": factor, "Monte Carlo error": factor * np.hypot(*(run["ln_evidence_error"] for run in pair))}
        rows.append({"prior": "both", "quantity": "B(agnostic / informed)", **ours, "paper": _AGNOSTIC_OVER_INFORMED})
    return _table(
        "6", "Table 6. Composition, stable branches and the two priors. An empty Bayes factor is unresolved.", rows, 2
    )


def _bandwidths(runs: Runs) -> Table:
    rows = [
        {
            "spins": spins,
            "prior": prior,
            "best bandwidth": run["bandwidth"],
            "paper's": _BANDWIDTHS[spins],
            "kernel": kernel,
            **shares,
        }
        for (spins, prior), run in runs.items()
        for kernel, shares in run.get("bandwidth_study", {}).items()
    ]
    return _table(
        "bandwidth",
        "Appendix B. The cross-validated bandwidth, and each source's probability under other kernels.",
        rows,
        4,
    )
