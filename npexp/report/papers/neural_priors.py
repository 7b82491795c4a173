"""The tables of Wouters et al., arXiv:2511.22987."""

from pathlib import Path
from typing import Any

import pandas as pd

from npexp.report.cells import with_error
from npexp.report.hypothesis_draws import load_draws
from npexp.report.jobs import HYPOTHESIS, Summaries
from npexp.report.names import GROUP_HEADERS
from npexp.report.papers.neural_priors_figures import Hypothesis, figures
from npexp.report.papers.sections import beside, published
from npexp.report.parts import Picture, Table
from npexp.report.tables import JEFFREYS, bayes_factors

# Section III.2.1: GW170817's mass ratio under the Gaussian population with uniform tides.
_CONTROL = {
    "event": "gw170817", "source": "bns", "population": "gaussian", "eos_set": "uninformed", "parameter": "mass_ratio",
    "median": "0.95", "plus": "0.03", "minus": "0.03",
}  # fmt: skip


def _key(run: dict[str, Any]) -> Hypothesis:
    event, source, population, eos_set = (run[name] if isinstance(run[name], str) else "" for name in HYPOTHESIS)
    return event, source, population, eos_set


def sections(folder: Path, summaries: Summaries) -> list[Table | Picture]:
    factors = {_key(row): row for row in bayes_factors(summaries).to_dict("records")}
    draws = {
        _key(run): load_draws(path / "draws.npz") for path, run in summaries.items() if (path / "draws.npz").exists()
    }
    best = [key for key, row in factors.items() if row["jeffreys"] == "reference"]
    return [_table_2(factors), _table_4({_key(run): run for run in summaries.values()}), *figures(folder, draws, best)]


def _table_2(factors: dict[Hypothesis, dict[str, Any]]) -> Table:
    paper = published("neural_priors_table_2")
    numbers, classes = [], {}
    lines: dict[tuple[str, ...], dict[str, str]] = {}
    for row in paper.to_dict("records"):
        key, ours = _key(row), factors.get(_key(row), {"status": "not run"})
        kept = {
            name: ours.get(name) for name in ("status", "log10_bayes_factor", "log10_bayes_factor_error", "jeffreys")
        }
        numbers.append(
            {
                **dict(zip(HYPOTHESIS, key, strict=True)),
                **kept,
                "paper_log10_bayes_factor": float(row["log10_bayes_factor"]),
            }
        )
        line = lines.setdefault(key[1:], dict(zip(list(GROUP_HEADERS.values())[1:], key[1:], strict=True)))
        text = with_error(kept["log10_bayes_factor"], ours.get("log10_bayes_factor_error", 0.0)) or ours[
            "status"
        ].replace("_", " ")
        line[key[0]] = "best" if kept["jeffreys"] == "reference" else text
        line[f"{key[0]}, paper"] = "best" if row["log10_bayes_factor"] == "0" else row["log10_bayes_factor"]
        number = list(lines).index(key[1:])
        classes[number, f"{key[0]}, paper"] = "published"
        if kept["jeffreys"] in JEFFREYS:
            classes[number, key[0]] = f"jeffreys-{JEFFREYS.index(kept['jeffreys'])}"
    caption = (
        "Table 2. log₁₀ Bayes factors against each event's best hypothesis, greyer for stronger evidence against. "
        "The paper's −224.7 and −18.8 are the noise evidence, and its −24.31 is a run that found no signal."
    )
    return Table("table_2", caption, pd.DataFrame(lines.values()), 3, pd.DataFrame(numbers), classes)


def _table_4(runs: dict[Hypothesis, dict[str, Any]]) -> Table:
    paper = pd.concat([published("neural_priors_table_4"), pd.DataFrame([_CONTROL])], ignore_index=True)
    ours = [runs.get(_key(row), {}).get("parameters", {}).get(row["parameter"]) for row in paper.to_dict("records")]
    caption = (
        "Table 4. Medians and 90% highest-density intervals, with masses in M☉ and distances in Mpc. The last rows are "
        "the control of Section III.2.1."
    )
    return beside("table_4", caption, paper, ours, HYPOTHESIS)
