from dataclasses import replace

import bilby
import numpy as np
import pytest
from cases import INJECTION, NO_SPINS, TRIGGER, small_event
from scipy.special import logsumexp

from npexp.errors import InputError
from npexp.gw.bilby_likelihoods import exact_likelihood
from npexp.gw.calibration import NODES, Calibration, read_envelope
from npexp.gw.event import Segment
from npexp.inference.fast import run_fast
from npexp.inference.nested import BilbySettings, run_bilby
from npexp.inference.nested.likelihood import UnitLikelihood
from npexp.inference.problem import Problem
from npexp.priors.common import CommonPriors
from npexp.priors.sources import Source
from npexp.priors.uninformed import UninformedPrior

GEOMETRY = NO_SPINS | {name: INJECTION[name] for name in ("theta_jn", "ra", "dec", "psi")} | {"geocent_time": TRIGGER}


@pytest.mark.parametrize(("detector", "corrects"), [("L1", "data"), ("V1", "template")])
def test_envelopes_give_bilbys_priors(data, detector, corrects):
    path, segment = data / f"strain/GW170817/{detector}_CalEnv.txt", Segment(0, 16, 54, 1600)
    theirs = bilby.gw.prior.CalibrationPriorDict.from_envelope_file(
        str(path), 54, 1600, NODES, detector, correction_type=corrects
    )
    expected = [
        [
            [getattr(theirs[f"recalib_{detector}_{kind}_{node}"], moment) for node in range(NODES)]
            for kind in ("amplitude", "phase")
        ]
        for moment in ("mu", "sigma")
    ]
    np.testing.assert_allclose(read_envelope(path, segment, corrects == "data"), expected, atol=1e-6)
    with pytest.raises(InputError, match="short of the band"):
        read_envelope(path, Segment(0, 16, 3, 1600), True)


@pytest.fixture(scope="module")
def problem():
    """One detector reads 20% high and 0.2 rad late, give or take 8%."""
    event = replace(small_event(("H1", "L1"), luminosity_distance=130.0), chirp_mass=(1.203, 1.205))
    envelope = np.zeros((2, 2, 2, NODES))
    envelope[1, 0], envelope[1, 1] = 0.2, 0.08
    event, source = replace(event, calibration=envelope), Source("bns")
    common = CommonPriors.build(source, TRIGGER, (100, 200), GEOMETRY)
    return Problem(event, UninformedPrior(source, event.chirp_mass, 0.7, 1000), common)


@pytest.mark.slow
def test_both_samplers_marginalise_over_bilbys_splines(problem):
    """Each run checks itself against bilby's exact likelihood at the calibration errors that it drew."""
    fast = run_fast(problem)
    nested = run_bilby(
        problem, BilbySettings(options={"nlive": 100, "naccept": 10, "dlogz": 0.5, "print_progress": False})
    )
    assert (fast.status, nested.status) == ("ok", "ok")
    assert nested.ln_bayes_factor == pytest.approx(fast.ln_bayes_factor, abs=3 * nested.ln_bayes_factor_error)

    # Reweighting a run without errors by bilby's likelihood under them gives the same evidence.
    plain = run_fast(replace(problem, event=replace(problem.event, calibration=np.zeros(0))))
    exact, rng, ratios = exact_likelihood(problem.event), np.random.default_rng(0), []
    for i in range(1000):
        point = {name: plain.samples[name][i] for name in (*INJECTION, "geocent_time")}
        errors = {name: rng.normal(*law) for name, law in Calibration(problem.event).priors.items()}
        ratios.append(exact.log_likelihood_ratio(point | errors) - plain.samples["log_likelihood"][i])
    shift, error = logsumexp(ratios) - np.log(1000), np.std(np.exp(ratios)) / np.mean(np.exp(ratios)) / np.sqrt(1000)
    assert abs(shift) > 4 * error
    assert fast.ln_bayes_factor - plain.ln_bayes_factor == pytest.approx(shift, abs=3 * np.hypot(error, 0.03))


@pytest.mark.slow
def test_a_stopped_nested_run_goes_on_to_the_same_numbers(problem, tmp_path, monkeypatch):
    problem = replace(problem, event=replace(problem.event, calibration=np.zeros(0)))
    settings = BilbySettings(options={"nlive": 60, "naccept": 3, "dlogz": 1, "print_progress": False})
    calls, original = [], UnitLikelihood.ln_ratios

    def counted(*arguments):
        calls.append(None)
        if len(calls) == stop:
            raise KeyboardInterrupt
        return original(*arguments)

    monkeypatch.setattr(UnitLikelihood, "ln_ratios", counted)
    monkeypatch.setattr("npexp.inference.nested.call_log._SECONDS_BETWEEN_WRITES", 0)
    stop = None
    whole, needed = run_bilby(problem, settings), len(calls)
    stop = needed + needed // 2
    with pytest.raises(KeyboardInterrupt):
        run_bilby(problem, settings, checkpoint_dir=tmp_path)
    resumed = run_bilby(problem, settings, checkpoint_dir=tmp_path)
    assert resumed.diagnostics == whole.diagnostics
    np.testing.assert_array_equal(resumed.samples["chirp_mass"], whole.samples["chirp_mass"])
    assert len(calls) <= 2 * needed + 10
