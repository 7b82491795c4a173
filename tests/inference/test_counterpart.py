"""Counterparts, against plain Monte Carlo over the fits' scatter and the binaries."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from cases import NO_SPINS, TRIGGER, small_event, toy_set
from scipy import stats

import npexp
from npexp.eos.fits import bns_disc, bns_ejecta, threshold_mass
from npexp.errors import InputError
from npexp.inference.counterpart import Counterpart
from npexp.inference.counterpart.ejecta import Ejecta
from npexp.inference.counterpart.viewing import Viewing
from npexp.inference.counterpart.weighing import with_counterpart
from npexp.inference.eos_likelihood import eos_likelihoods
from npexp.inference.exploration import explore
from npexp.inference.fast import run_fast
from npexp.inference.problem import Problem
from npexp.inference.settings import CounterpartSettings, FastSettings
from npexp.priors.common import CommonPriors
from npexp.priors.direct import DirectPrior
from npexp.priors.populations import UNIFORM
from npexp.priors.sources import Source

EOS_SET = toy_set(100)
KILONOVA = {"ejecta_mass": 0.05, "ejecta_mass_error": 0.01}
MASSES = stats.multivariate_normal([1.5, 1.25], 0.02**2)


def scattered(dynamical, disc, rng, count):
    thrown = np.maximum(dynamical + 0.004 * rng.standard_normal(count), 0)
    return thrown + rng.random(count) * disc * rng.lognormal(0, 0.5, count)


def kilonova(mass):
    return np.exp(-np.square((mass - 0.05) / 0.01) / 2)


def test_the_collapse_and_the_disc():
    assert threshold_mass(np.array(2.05), np.array(11.5)) == pytest.approx(2.93, abs=0.005)
    # At q = 0.886 and 0.958 of the threshold both steps vanish, and far above it is the floor.
    first = np.array([0.958 * 3, 4]) / 1.886
    np.testing.assert_allclose(bns_disc(first, first * [0.886, 1], 3.0), [10**-1.725, 1e-3])


@pytest.mark.parametrize(
    ("keys", "measurement"),
    [
        (KILONOVA, kilonova),
        ({"minimum_ejecta_mass": 0.03}, lambda mass: mass > 0.03),
        ({"maximum_ejecta_mass": 0.005}, lambda mass: mass < 0.005),
    ],
)
def test_the_scatter_and_the_unbound_share_are_marginalised(keys, measurement):
    ejecta, rng = Ejecta.of(CounterpartSettings(**keys)), np.random.default_rng(0)
    dynamical, disc = np.array([[0, 0.003, 0.01, 0.04, 0.002], [0.001, 0.03, 0.15, 0, 0.4]])
    truth = [measurement(scattered(*pair, rng, 400_000)).mean() for pair in zip(dynamical, disc, strict=True)]
    # The table's nodes blur a limit by about 0.0005 solar masses.
    np.testing.assert_allclose(ejecta.likelihood(dynamical, disc), truth, rtol=0.02, atol=0.005)
    assert ejecta.likelihood(np.zeros(1), np.zeros(1)) == ("maximum_ejecta_mass" in keys) != ejecta.detected


@pytest.mark.parametrize("column", ["ejecta_mass", "log10_mej"])
def test_samples_of_the_ejecta_give_their_density(tmp_path, column):
    in_logs = column.startswith("log")
    law = stats.norm(-1.3, 0.1) if in_logs else stats.norm(0.05, 0.01)
    pd.DataFrame({column: law.ppf(np.linspace(0, 1, 4002)[1:-1])}).to_csv(tmp_path / "ejecta.csv", index=False)
    found, rng = Ejecta.of(CounterpartSettings(), tmp_path / "ejecta.csv"), np.random.default_rng(0)
    mass = scattered(0.01, 0.1, rng, 200_000) + 1e-12
    truth = law.pdf(np.log10(mass) if in_logs else mass).mean() / law.pdf(law.mean())
    # The kernels widen the law by 2%.
    assert found.likelihood(np.array([0.01]), np.array([0.1])) == pytest.approx(truth, rel=0.03)


@pytest.mark.parametrize(
    ("column", "convert"),
    [("Inclination (deg)", np.degrees), ("theta_jn", lambda a: np.pi - a), ("cos_theta_jn", np.cos)],
)
def test_an_isotropic_counterpart_measures_only_the_distance(tmp_path, column, convert):
    levels = stats.qmc.Sobol(2, rng=0).random(4096)
    table = {"distance": stats.norm(40, 3).ppf(levels[:, 0]), column: convert(np.arccos(levels[:, 1]))}
    pd.DataFrame(table).to_csv(tmp_path / "seen.csv", index=False)
    points = {"luminosity_distance": np.array([40, 40, 40, 43, 90]), "theta_jn": np.array([0, 1.57, 2.5, 1, 1])}
    truth = [1, 1, 1, np.exp(-0.5 / (1 + 4096 ** (-1 / 3))), 0]  # with the kernels' own width
    np.testing.assert_allclose(Viewing.read(tmp_path / "seen.csv").likelihood(points), truth, atol=0.02)


@pytest.fixture(scope="module")
def event(tmp_path_factory):
    """Samples that measure the masses, and nothing else."""
    rng, path = np.random.default_rng(0), tmp_path_factory.mktemp("counterpart") / "pe.csv"
    table = pd.DataFrame(MASSES.rvs(4000, rng), columns=["mass_1_source", "mass_2_source"])
    table[["lambda_1", "lambda_2"]] = 5000 * stats.qmc.Sobol(2, rng=0).random(4096)[:4000]
    table.assign(luminosity_distance=rng.uniform(20, 60, 4000), cos_theta_jn=rng.uniform(-1, 1, 4000)).to_csv(path)
    return {"posterior": path, "sampling_prior": {"masses": "source_frame_components", "maximum_spin": [0.99, 0.99]}}


def by_eos(seen, count=4000):
    """Each EOS's mean of `seen(dynamical, disc, mass above the threshold)` over the binaries."""
    first, second = MASSES.rvs(count, np.random.default_rng(1)).T
    for radius, m_tov in zip(EOS_SET.at_mass("radius", 1.4), EOS_SET.m_tov, strict=True):
        threshold, radii = threshold_mass(m_tov, radius), np.full(count, radius)
        dynamical = bns_ejecta(first, second, radii, radii, extrapolate=True)[0]
        yield seen(dynamical, bns_disc(first, second, threshold), first + second - threshold).mean()


def test_a_kilonova_rules_out_two_holes_and_weighs_the_stars(event):
    rng = np.random.default_rng(2)
    truth = np.array(list(by_eos(lambda *fits: kilonova(scattered(*fits[:2], rng, len(fits[0]))))))
    settings = {"eos_set": EOS_SET, "population": "uniform"}
    before, after = (npexp.infer(event | own, "bns", **settings) for own in ({}, {"counterpart": KILONOVA}))
    weight = np.bincount(before.samples["eos_index"].astype(int), minlength=len(EOS_SET))
    change = after.ln_bayes_factor - before.ln_bayes_factor
    assert change == pytest.approx(np.log(np.average(truth, weights=weight)), abs=0.04)  # 4 errors of two resamplings
    assert after.ln_bayes_factor_error > before.ln_bayes_factor_error
    assert after.details["data_key"] != before.details["data_key"]
    holes = npexp.infer(event | {"counterpart": KILONOVA}, "bbh", **settings)
    assert holes.reason_code == "excluded_by_counterpart" and "source=bbh" in holes.reason


def test_a_prompt_collapse_weighs_each_eos(event):
    truth = np.array(list(by_eos(lambda *fits: stats.norm.cdf(fits[2] / 0.05))))
    settings = {"task": {"bandwidth": 0.2, "smallest_effective_size": 1}}
    before, after = (
        npexp.constrain(event | own, EOS_SET, **settings) for own in ({}, {"counterpart": {"prompt_collapse": True}})
    )
    assert truth.max() > 0.3
    np.testing.assert_allclose(after.posterior.likelihood / before.posterior.likelihood, truth, atol=0.03)
    hard = np.average(list(by_eos(lambda *fits: fits[2] > 0)), weights=before.posterior.weight)
    assert before.summary()["prompt_collapse_probability"] == pytest.approx(hard, abs=0.005)
    assert after.summary()["prompt_collapse_probability"] == 1


def test_a_counterparts_distance_becomes_the_posteriors(event, tmp_path):
    rng = np.random.default_rng(0)
    table = {"distance": rng.normal(40, 3, 2000), "cos_inclination": rng.uniform(0, 1, 2000)}
    pd.DataFrame(table).to_csv(tmp_path / "seen.csv", index=False)
    found = npexp.infer(event | {"counterpart": {"distance_inclination": tmp_path / "seen.csv"}}, eos_set=EOS_SET)
    interval = found.parameters["luminosity_distance"]
    assert [interval[key] for key in ("q05", "median", "q95")] == pytest.approx([34.9, 40, 45.1], abs=1.2)


@pytest.mark.parametrize(
    ("counterpart", "settings", "message"),
    [
        ({"ejecta_mass": 0.05}, {}, "both of ejecta_mass and"),
        (KILONOVA | {"minimum_ejecta_mass": 0.01}, {}, "one of a value, limits or samples"),
        ({"minimum_ejecta_mass": 5}, {}, "between 0 and 1 solar mass"),
        ({"ejecta_samples": "absent.csv"}, {}, "absent.csv does not exist"),
        (KILONOVA, {"source": "bbh"}, "source=bbh leaves no matter"),
        ({"prompt_collapse": False}, {"source": "nsbh"}, "has a black hole already"),
        (KILONOVA, {"source": "nsbh", "task": {"bandwidth": 0.2}}, "the hole's spin"),
    ],
)
def test_a_counterpart_that_cannot_be_is_named(event, counterpart, settings, message):
    with pytest.raises(InputError, match=message):
        npexp.constrain(event | {"counterpart": counterpart}, EOS_SET, **settings)


@pytest.mark.slow
@pytest.mark.long
def test_each_eos_gets_the_evidence_of_its_own_run_with_the_counterpart():
    event, source, quick = small_event(), Source("bns"), FastSettings(target_error=0.04, effective_samples=1500)
    common = CommonPriors.build(source, TRIGGER, event.luminosity_distance, NO_SPINS)
    problem, explored = Problem(event, DirectPrior(source, UNIFORM, EOS_SET), common), explore(event, source, common)
    counterpart = Counterpart(Ejecta.of(CounterpartSettings(maximum_ejecta_mass=0.02)))
    without, found = (
        eos_likelihoods(problem, quick, exploration=explored, counterpart=own) for own in (Counterpart(), counterpart)
    )
    resolved = np.flatnonzero(found.error < 0.2)
    change = (found.ln_likelihood - without.ln_likelihood)[resolved]
    assert np.ptp(change) > 1
    for eos in resolved[np.argsort(change)[[0, -1]]]:
        alone = replace(problem, prior=DirectPrior(source, UNIFORM, EOS_SET.subset(np.array([eos]))))
        truth = with_counterpart(run_fast(alone, quick, 1, explored), counterpart, alone, 0)
        error = np.hypot(found.error[eos], truth.ln_bayes_factor_error)
        assert found.ln_likelihood[eos] == pytest.approx(truth.ln_bayes_factor, abs=3.5 * error)
