import numpy as np
import pytest

from npexp.inference.coverage import pp_p_values, reliability
from npexp.inference.odds import classify


def run(source, evidence, population="uniform", **more):
    measured = {"status": "ok", "ln_bayes_factor": 300 + np.log(evidence), "ln_bayes_factor_error": 0.02}
    return {"source": source, "population": population, **measured, **more}


RUNS = [run("bns", 8), run("bns", 4, "gaussian"), run("nsbh", 1), run("light_bh", 2), run("bbh", 3), run("bbh", 3)]


def test_a_source_keeps_its_odds_however_many_hypotheses_it_has():
    expected = {"bns": 6 / 12, "nsbh": 3 / 12, "bbh": 3 / 12, "neutron_star": 9 / 12}
    assert {name: pair[0] for name, pair in classify(RUNS).classes.items()} == pytest.approx(expected)
    assert classify(RUNS, {"gaussian": 3, "bbh": 0, "nsbh": 3}).sources == pytest.approx(
        {"bns": 0.5, "nsbh": 0.3, "light_bh": 0.2, "bbh": 0}
    )


def test_errors_follow_from_those_of_the_evidences():
    rng, found = np.random.default_rng(0), []
    for shifts in 0.02 * rng.normal(size=(2000, 5))[:, [0, 1, 2, 3, 4, 4]]:
        shifted = [own | {"ln_bayes_factor": own["ln_bayes_factor"] + s} for own, s in zip(RUNS, shifts, strict=True)]
        found.append(classify(shifted).classes["bbh"][0])
    assert classify(RUNS).classes["bbh"][1] == pytest.approx(np.std(found), rel=0.06)


@pytest.mark.parametrize(("rough", "blocks"), [(299, True), (None, True), (250, False)])
def test_an_unconverged_hypothesis_is_never_just_left_out(rough, blocks):
    doubtful = run("nsbh", 1, status="unconverged", diagnostics={"untrusted_ln_bayes_factor": rough})
    found = classify([run("bns", 1), doubtful, run("bbh", 1, status="no_support")])
    assert found.sources == ({} if blocks else {"bns": 1, "nsbh": 0, "bbh": 0}) and bool(found.reason) == blocks


def test_the_calibration_checks_can_fail():
    uniform = np.random.default_rng(0).random((3, 2000))
    assert pp_p_values({"ra": uniform[0, :100], "dec": uniform[1, :100]})[0] > 0.05
    assert pp_p_values({"ra": uniform[0, :100], "dec": uniform[1, :100] ** 2})[0] < 1e-3
    for power, honest in ((1, True), (2, False)):
        bins = reliability(uniform[0], uniform[2] < uniform[0] ** power)
        assert all(abs(own["stated"] - own["observed"]) < own["high"] - own["low"] for own in bins) == honest
