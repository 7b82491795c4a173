import numpy as np
import pandas as pd
import pytest
from cases import QUICK, npexp, summary

pytestmark = pytest.mark.slow


def test_part_of_the_experiment_writes_the_papers_tables_and_figures(tmp_path):
    """A simulated signal stands in for GW170817."""
    part = ["event=simulated_bns", "event.name=gw170817", "source=bns", "hypothesis=uniform_psrs,gaussian_psrs,control"]
    npexp(tmp_path, "-m", "experiment=neural_priors", *part, *QUICK, "prior=direct", "hydra.sweep.dir=paper")
    runs = {(run["population"], run["eos_set"]): run for run in map(summary, tmp_path.glob("paper/[0-9]"))}
    table = pd.read_csv(tmp_path / "paper/table_2.csv").set_index(["event", "source", "population", "eos_set"])
    assert len(table) == 54 and (table.status == "ok").sum() == 2
    ours = table.log10_bayes_factor.sort_index()["gw170817", "bns"]
    difference = runs["uniform", "psrs"]["ln_bayes_factor"] - runs["gaussian", "psrs"]["ln_bayes_factor"]
    assert ours["uniform", "psrs"] - ours["gaussian", "psrs"] == pytest.approx(difference / np.log(10))
    # Without an EOS the tides are free, so they reach higher.
    tides = [runs["gaussian", name]["parameters"]["lambda_2"]["q95"] for name in ("psrs", "uninformed")]
    assert tides[0] < tides[1]
    names = {path.name for path in (tmp_path / "paper").iterdir()}
    assert {
        "table_2.tex",
        "table_4.csv",
        "figure_2_bns_uniform.png",
        "figure_3.png",
        "figure_4.png",
        "figure_7.png",
    } <= names
