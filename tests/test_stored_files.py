"""Files of each released format, made by npexp, which every later release must open. They are never made again."""

from pathlib import Path

import numpy as np
import pytest
from cases import npexp, summary

from npexp.eos.files import read_eos_set
from npexp.priors.flow import PARAMETERS, load_flow

STORED = Path(__file__).parent / "stored/version_1"


def test_an_eos_set():
    eos_set = read_eos_set(STORED / "eos_set.npz")
    assert list(eos_set.labels["name"]) == ["SLY", "H4", "MPA1"]
    np.testing.assert_allclose(eos_set.m_tov, [2.05, 2.03, 2.46], atol=0.01)
    assert (eos_set.pressure_at(0.32) > 10).all() and len(eos_set.stars) == 6


def test_a_flow_keeps_its_density():
    point = {name: np.array([value]) for name, value in zip(PARAMETERS, (1.5, 1.3, 500.0, 1200.0), strict=True)}
    assert load_flow(STORED / "flow.npz").ln_prob(point) == pytest.approx(-13.118473, abs=1e-5)


def test_a_run_is_run_again(tmp_path):
    npexp(tmp_path, "rerun", STORED, "hydra.run.dir=again")
    expected = summary(STORED)["parameters"]["radius_1.4"]
    assert summary(tmp_path / "again")["parameters"]["radius_1.4"] == pytest.approx(expected, rel=1e-3)
