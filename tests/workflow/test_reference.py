"""Real strain through the command, with default settings, against an independent calculation."""

import numpy as np
import pandas as pd
import pytest
from cases import SEED, npexp, summary

pytestmark = pytest.mark.slow

WAVEFORM = "waveform=IMRPhenomXP_NRTidalv3"
POPULATIONS = "population=uniform,gaussian,double_gaussian"
WITHDRAWN = ("ref_gw230529", "uninformed", "mass_1_source_q95")  # by the reference itself
SWEEPS = {
    "ref_gw170817": [["source=bns", f"{POPULATIONS},uninformed"]],
    "ref_gw190425": [["source=bns,nsbh", POPULATIONS], ["source=bns", "population=uninformed"]],
    "ref_gw230529": [["source=nsbh", f"{POPULATIONS},uninformed"]],
}


def assert_same_posterior(run, row):
    assert run["status"] == "ok", run["reason"]
    for column in row.filter(regex="_(q05|median|q95)$").index:
        if (row.get("event"), row.get("population"), column) == WITHDRAWN:
            continue
        parameter, quantile = column.rsplit("_", 1)
        width = row[f"{parameter}_q95"] - row[f"{parameter}_q05"]
        assert run["parameters"][parameter][quantile] == pytest.approx(row[column], abs=0.1 * width), column


@pytest.mark.xdist_group("reference")
@pytest.mark.parametrize("name", SWEEPS)
def test_reference_values(shared, tmp_path_factory, name):
    folder = tmp_path_factory.getbasetemp()  # one cache for all three events
    common = [
        "-m",
        "--config-dir",
        shared / "reference/conf",
        f"data_dir={shared / 'data'}",
        "eos_set=dietrich2020",
        WAVEFORM,
        f"seed={SEED}",
    ]
    for number, sweep in enumerate(SWEEPS[name]):
        npexp(folder, *common, f"event={name}", *sweep, f"hydra.sweep.dir={name}/{number}")
    runs = {(run["source"], run["population"]): run for run in map(summary, (folder / name).glob("*/[0-9]"))}

    rows = pd.read_csv(shared / "reference/values.csv").query("event == @name")
    assert len(rows) >= 4
    for _, row in rows.iterrows():
        run = runs.pop((row.source, row.population))
        assert_same_posterior(run, row)
        assert run["prior"] != "direct"
        assert run["ln_bayes_factor"] == pytest.approx(row.ln_bayes_factor, abs=0.3 if row["tail"] else 0.15)
    assert not runs


@pytest.mark.xdist_group("reference")
@pytest.mark.long
def test_a_hypothesis_that_barely_reaches_its_event_gives_one_evidence_by_two_routes(shared, tmp_path_factory):
    """GW170817 as an NSBH has no independent value. Its far tail of masses and spins is reached from two windows."""
    folder, found = tmp_path_factory.getbasetemp(), []
    common = ["-cd", shared / "reference/conf", f"data_dir={shared / 'data'}", "event=ref_gw170817", WAVEFORM]
    hypothesis = ["source=nsbh", "population=uniform", "eos_set=dietrich2020", "prior=direct"]
    rough = ["sampler.effective_samples=300", "sampler.target_error=0.08"]
    for number, other in enumerate(([], ["event.chirp_mass=[1.19,1.22]"])):
        npexp(folder, *common, *hypothesis, *rough, *other, f"seed={SEED + number}", f"hydra.run.dir=barely/{number}")
        found.append(summary(folder / f"barely/{number}"))
    error = np.hypot(*(run["ln_bayes_factor_error"] for run in found))
    assert found[0]["ln_bayes_factor"] == pytest.approx(found[1]["ln_bayes_factor"], abs=4 * error)


@pytest.mark.xdist_group("reference")
def test_eos_weights_from_the_strain(shared, tmp_path_factory):
    folder, rows = tmp_path_factory.getbasetemp(), pd.read_csv(shared / "reference/values.csv")
    common = ["-cd", shared / "reference/conf", f"data_dir={shared / 'data'}", "task=constrain", "event=ref_gw170817"]
    npexp(
        folder,
        "-m",
        *common,
        WAVEFORM,
        "population=uniform",
        "eos_set=dietrich2020",
        "hydra.sweep.dir=weights",
    )
    named = ["eos_set=tabulated", "eos_set.names=[SLY,APR4_EPP,H4,XMLSLZ_NL3_BSK24]", "sampler.effective_samples=1000"]
    npexp(folder, *common, WAVEFORM, "population=uniform", *named, "hydra.run.dir=weights/1")
    truth = rows.query("event == 'ref_gw170817' and population == 'uniform'").iloc[0]
    table, run = pd.read_csv(folder / "weights/0/eos_weights.csv"), summary(folder / "weights/0")
    mean = np.log(table.prior_weight @ np.exp(table.ln_likelihood))
    assert mean == pytest.approx(truth.ln_bayes_factor, abs=4 * np.hypot(run["ln_bayes_factor_error"], 0.015))
    for key in ("q05", "median", "q95"):
        width = truth.lambda_tilde_q95 - truth.lambda_tilde_q05
        assert run["parameters"]["lambda_tilde"][key] == pytest.approx(truth[f"lambda_tilde_{key}"], abs=0.1 * width)
    # GW170817 is known to favour soft EOSs, and to rule out the stiffest (arXiv:1908.01012).
    ranked = {row["name"]: row["log10_bayes_factor"] for row in summary(folder / "weights/1")["ranking"]}
    assert ranked["SLY"] > -0.3 and ranked["XMLSLZ_NL3_BSK24"] < ranked["H4"] < -0.5


@pytest.mark.xdist_group("reference")
@pytest.mark.long
def test_a_hypothesis_that_fits_only_noise_converges(data, tmp_path_factory):
    """Its stars merge in band, where the rough likelihood finds peaks that the final one does not have."""
    folder, event = tmp_path_factory.getbasetemp(), ["event=gw230529", "event.duration=16", "event.local_only=true"]
    hypothesis = [
        WAVEFORM,
        "event.chirp_mass=[2.02,2.04]",
        "population=double_gaussian",
        "prior=direct",
        "eos_set=tabulated",
    ]
    npexp(folder, *event, f"data_dir={data}", *hypothesis, "hydra.run.dir=noise")
    assert summary(folder / "noise")["status"] == "ok" and summary(folder / "noise")["ln_bayes_factor"] < 10


@pytest.mark.xdist_group("reference")
@pytest.mark.long
def test_gw170817_from_the_raw_files(shared, tmp_path_factory):
    """Under the default waveform, whose harmonics are weak here."""
    folder, data = tmp_path_factory.getbasetemp(), shared / "data"
    event = ["event=gw170817", "event.duration=16", "event.local_only=true", f"data_dir={data}"]
    spectra = [f"event.detectors.{name}.asd=strain/GW170817/{name}_ASD_thinned.txt" for name in ("H1", "L1", "V1")]
    hypotheses = ["-cd", shared / "reference/conf", "eos_set=dietrich2020", "population=uninformed"]
    npexp(folder, *hypotheses, *event, *spectra, "hydra.run.dir=raw")
    rows = pd.read_csv(shared / "reference/values.csv").query("event == 'ref_gw170817'").set_index("population")
    assert_same_posterior(summary(folder / "raw"), rows.loc["uninformed"])
