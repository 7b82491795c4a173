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


@pytest.mark.parametrize(
    ("rough", "error", "blocks"), [(299, None, True), (None, None, True), (294, 2.0, True), (294, 0.04, False)]
)
def test_an_unconverged_hypothesis_blocks_the_answer_only_if_it_could_matter(rough, error, blocks):
    diagnostics = {"untrusted_ln_bayes_factor": rough, "untrusted_error": error}
    doubtful = run("nsbh", 1, status="unconverged", diagnostics=diagnostics)
    found = classify([run("bns", 1), doubtful, run("bbh", 1, status="no_support")])
    light = 1 / (1 + np.exp(6))
    assert found.sources == pytest.approx({} if blocks else {"bns": 1 - light, "nsbh": light, "bbh": 0})
    assert bool(found.reason) == blocks and (blocks or found.classes["nsbh"][1] > light / 2)


def test_there_is_no_answer_without_a_signal_or_a_rival():
    faint = [own | {"ln_bayes_factor": own["ln_bayes_factor"] - 297} for own in RUNS]
    for runs, odds, words in ((faint, {}, "No signal"), (RUNS[:2], {}, "one source"), (RUNS[:3], {"nsbh": 0}, "one")):
        found = classify(runs, odds)
        assert words in found.reason and not found.classes and not found.sources
    assert "neutron_star" not in classify(RUNS[:4]).classes


def test_each_population_has_its_own_odds_of_the_sources():
    own = [run(name, 1, "own", population_odds=odds) for name, odds in (("bns", 0.6), ("nsbh", 0.2), ("light_bh", 0))]
    assert classify(own).sources == pytest.approx({"bns": 0.75, "nsbh": 0.25, "light_bh": 0})
    assert classify(own, {"nsbh": 3}).prior == pytest.approx({"bns": 0.5, "nsbh": 0.5, "light_bh": 0})
    assert classify([*own[:2], run("bns", 1), run("nsbh", 1)]).sources["bns"] == pytest.approx((0.75 + 0.5) / 2)


def test_odds_go_by_kind_and_not_by_name():
    pairs = [(population, eos_set) for population in ("file", "bbh") for eos_set in ("file", "psrs")]
    runs = [run(source, 1, population, eos_set=eos_set) for source in ("bns", "bbh") for population, eos_set in pairs]
    assert "+odds.population.file" in classify(runs, {"file": 3}).reason
    found = classify(runs, {"population": {"file": 3}, "bbh": 0.25})
    assert found.hypotheses[:4] == pytest.approx(0.8 * np.array([3, 3, 1, 1]) / 8)


def test_the_calibration_checks_can_fail():
    uniform = np.random.default_rng(0).random((3, 2000))
    assert pp_p_values({"ra": uniform[0, :100], "dec": uniform[1, :100]})[0] > 0.05
    assert pp_p_values({"ra": uniform[0, :100], "dec": uniform[1, :100] ** 2})[0] < 1e-3
    for power, honest in ((1, True), (2, False)):
        bins = reliability(uniform[0], uniform[2] < uniform[0] ** power)
        assert all(abs(own["stated"] - own["observed"]) < own["high"] - own["low"] for own in bins) == honest
