"""Files of each released format, made by npexp, which every later release must open. They are never made again."""

import json
from pathlib import Path

import bilby
import numpy as np
import pandas as pd
import pytest
from cases import npexp, summary

from npexp.eos.files import read_eos_set
from npexp.gw.event import Event
from npexp.inference.samples.posterior_files import read_posterior_file
from npexp.priors.flow import PARAMETERS, load_flow
from npexp.report.page import write_report
from npexp.workflow.jobs.summaries import read_summaries

STORED = Path(__file__).parent / "stored/version_1"


def test_an_eos_set():
    eos_set = read_eos_set(STORED / "eos_set.npz")
    assert list(eos_set.labels["name"]) == ["SLY", "H4", "MPA1"]
    np.testing.assert_allclose(eos_set.m_tov, [2.05, 2.03, 2.46], atol=0.01)
    assert (eos_set.pressure_at(0.32) > 10).all() and len(eos_set.stars) == 6


def test_a_flow_keeps_its_density():
    point = {name: np.array([value]) for name, value in zip(PARAMETERS, (1.5, 1.3, 500.0, 1200.0), strict=True)}
    assert load_flow(STORED / "flow.npz").ln_prob(point) == pytest.approx(-13.118473, abs=1e-5)


def test_a_flow_with_a_table_of_masses_keeps_its_density():
    point = {name: np.array([value]) for name, value in zip(PARAMETERS, (1.5, 1.3, 500.0, 0.0), strict=True)}
    assert load_flow(STORED.with_name("version_2") / "flow.npz").ln_prob(point) == pytest.approx(-5.431997, abs=1e-5)


def test_a_sweep_is_reported_again(tmp_path):
    """From its job's summary and draws."""
    write_report(tmp_path, read_summaries(STORED / "infer"))
    stored = summary(STORED / "infer")
    assert pd.read_csv(tmp_path / "bayes_factors.csv").ln_bayes_factor[0] == pytest.approx(stored["ln_bayes_factor"])
    averaged = pd.read_csv(tmp_path / "averaged_intervals.csv").set_index("parameter")["median"]
    assert averaged["chirp_mass"] == pytest.approx(stored["parameters"]["chirp_mass"]["median"], abs=1e-4)


def test_a_result_opens_in_bilby_and_as_samples():
    stored = summary(STORED / "infer")
    assert bilby.read_in_result(str(STORED / "infer/result.hdf5")).log_bayes_factor == stored["ln_bayes_factor"]
    masses = read_posterior_file(STORED / "infer/result.hdf5", {"chirp_mass"}).columns["chirp_mass"]
    assert np.median(masses) == pytest.approx(stored["parameters"]["chirp_mass"]["median"], abs=1e-4)


def test_an_event():
    event = Event.load(STORED / "event.npz")
    assert event.detectors == ("H1", "L1", "V1") and event.digest == "42a9c7678be0bb050098e91f"


def test_a_run_is_run_again(tmp_path):
    npexp(tmp_path, "rerun", STORED, "hydra.run.dir=again")
    expected = summary(STORED)["parameters"]["radius_1.4"]
    assert summary(tmp_path / "again")["parameters"]["radius_1.4"] == pytest.approx(expected, rel=1e-3)


@pytest.mark.slow
def test_a_run_under_earlier_defaults_keeps_its_hypothesis_and_its_fits(tmp_path):
    npexp(tmp_path, "rerun", STORED / "infer", "hydra.run.dir=again")
    before, again = summary(STORED / "infer"), summary(tmp_path / "again")
    assert again["analysed"] == before["analysed"] | {"trigger_time": 1.4e9} and again["population"] == "uniform"
    error = np.hypot(before["ln_bayes_factor_error"], again["ln_bayes_factor_error"])
    assert again["ln_bayes_factor"] == pytest.approx(before["ln_bayes_factor"], abs=3.5 * error)
    assert json.loads((tmp_path / "again/config.json").read_text())["ejecta_fit"] == "coughlin"
