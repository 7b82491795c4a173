"""Hypotheses that read an event likelihood, against the same ones with points of their own."""

from dataclasses import replace

import numpy as np
import pytest
from cases import INJECTION, TRIGGER, small_event, toy_set
from scipy import stats

from npexp.arrays import select
from npexp.gw.bilby_likelihoods import exact_ln_likelihood
from npexp.inference import event_likelihood
from npexp.inference.covariance import combined_error
from npexp.inference.exploration import explore
from npexp.inference.fast import run_fast
from npexp.inference.odds import classify
from npexp.inference.problem import Problem
from npexp.inference.settings import FastSettings
from npexp.priors.common import CommonPriors
from npexp.priors.direct import DirectPrior
from npexp.priors.populations import UNIFORM, Population
from npexp.priors.sources import Source
from npexp.workflow.jobs.cache import Cache

pytestmark = pytest.mark.xdist_group("event likelihood")
BNS, SETTINGS = Source("bns"), FastSettings(effective_samples=1500)


@pytest.fixture(scope="module")
def posed():
    event = small_event(("H1", "L1"), luminosity_distance=150.0)
    common = CommonPriors.build(BNS, TRIGGER, event.luminosity_distance)

    def under(stiffness=1.0, population=UNIFORM):
        eos_set = toy_set()
        eos_set.stars["lambda"][:] *= stiffness
        return Problem(event, DirectPrior(BNS, population, eos_set), common)

    return under, explore(event, BNS, common)


@pytest.mark.parametrize("changes", [(0.6,), (1.2, replace(UNIFORM, pairing_exponent=3.0))])
def test_shared_points_give_what_a_hypothesis_finds_alone(posed, changes, monkeypatch):
    problem, explored = posed[0](*changes), posed[1]
    shared = run_fast(problem, SETTINGS, exploration=explored)
    monkeypatch.setattr("npexp.inference.fast.covering", lambda *_: None)
    alone = run_fast(problem, SETTINGS, exploration=explored)
    assert "shared_points" in shared.diagnostics and "shared_points" not in alone.diagnostics
    error = np.hypot(shared.ln_bayes_factor_error, alone.ln_bayes_factor_error)
    assert shared.ln_bayes_factor == pytest.approx(alone.ln_bayes_factor, abs=3.5 * error)
    # Each is resampled once, which halves its effective size.
    size = 1 / (2 / shared.effective_sample_size + 2 / alone.effective_sample_size)
    for name in ("mass_ratio", "lambda_tilde", "luminosity_distance", "chi_eff", "geocent_time"):
        assert stats.ks_2samp(shared.samples[name], alone.samples[name]).statistic * np.sqrt(size) < 1.95, name
    # The samples have the hypothesis's own tides, with the time and phase that go with those.
    draws = select(shared.samples, slice(20))
    exact = exact_ln_likelihood(problem.event, {name: draws[name] for name in (*INJECTION, "geocent_time")})
    np.testing.assert_allclose(draws["log_likelihood"], exact, atol=0.15)


def test_the_numbers_depend_neither_on_the_order_nor_on_the_cache(posed, tmp_path, monkeypatch):
    under, explored = posed

    def in_a_new_process(*stiffnesses, memory=None):
        monkeypatch.setattr(event_likelihood, "_held", type(event_likelihood._held)())
        return {own: run_fast(under(own), SETTINGS, 0, explored, 1, memory) for own in stiffnesses}

    first, turned = in_a_new_process(0.6, 1.0), in_a_new_process(1.0, 0.6, memory=Cache(tmp_path))
    monkeypatch.setattr(event_likelihood.SourceLikelihood, "_draw", None)
    cached = in_a_new_process(0.6, memory=Cache(tmp_path))
    for other in (turned, cached):
        for stiffness, result in other.items():
            assert result.summary() == first[stiffness].summary()


@pytest.mark.parametrize("changes", [(9.0,), (1.0, Population((1.2, 1.5), (0.004, 0.004), (0.5, 0.5)))])
def test_a_hypothesis_that_the_points_do_not_cover_draws_its_own(posed, changes):
    result = run_fast(posed[0](*changes), FastSettings(0.1, 300), exploration=posed[1])
    assert result.status == "ok" and "shared_points" not in result.diagnostics


def test_shared_errors_cancel_in_a_ratio_and_add_up_in_a_class(posed):
    runs = [run_fast(posed[0](own), SETTINGS, exploration=posed[1]).summary() for own in (1.0, 1.05)]
    runs = [run | {"source": "bns"} for run in runs]
    independent = np.hypot(*(run["ln_bayes_factor_error"] for run in runs))
    assert combined_error(runs, [1, -1]) < 0.85 * independent and combined_error(runs, [1, 1]) > 1.15 * independent
    assert combined_error(runs[:1], [1]) == pytest.approx(runs[0]["ln_bayes_factor_error"], rel=1e-3)
    rival = runs[0] | {"source": "nsbh", "ln_bayes_factor": runs[0]["ln_bayes_factor"] + 1e-6, "diagnostics": {}}
    apart = [run | {"diagnostics": {}} for run in runs]
    shared, unshared = (classify([*own, rival], limits_are_natures=True).classes["bns"] for own in (runs, apart))
    assert shared[0] == unshared[0] and shared[1] > unshared[1]


def test_a_hypothesis_that_all_but_misses_the_window_is_ruled_out_by_its_ceiling():
    """One EOS in 1e14 lets a hole be light enough."""
    event, eos_set = small_event(luminosity_distance=60.0), toy_set(20)
    eos_set.stars["mass"][0] = np.linspace(0.8, 1.7, 40)
    eos_set.weight[0] = 1e-14
    nsbh = Source("nsbh")
    common = CommonPriors.build(nsbh, TRIGGER, event.luminosity_distance)
    explored = explore(event, nsbh, common)
    result = run_fast(Problem(event, DirectPrior(nsbh, UNIFORM, eos_set), common), exploration=explored)
    found = result.ln_bayes_factor or result.diagnostics["untrusted_ln_bayes_factor"]
    assert result.diagnostics["ruled_out"] and found < explored.ln_evidence - 12
    assert result.diagnostics.get("likelihood_calls", 0) < 20_000
