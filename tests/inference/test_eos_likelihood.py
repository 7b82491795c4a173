"""EOS weights and matter from the strain."""

from dataclasses import replace

import lal
import numpy as np
import pytest
from cases import INJECTION, NO_SPINS, TRIGGER, noise_event, small_event, toy_set
from scipy import stats

from npexp.eos.fits import innermost_stable_orbit, nsbh_outflow
from npexp.gw.noise import design_psd
from npexp.gw.segment import Segment
from npexp.gw.simulation import inject
from npexp.inference.eos_likelihood import eos_likelihoods
from npexp.inference.exploration import explore
from npexp.inference.fast import run_fast
from npexp.inference.problem import Problem
from npexp.inference.selection import detectable_volume, relative_detection
from npexp.inference.settings import FastSettings
from npexp.priors.common import CommonPriors
from npexp.priors.direct import DirectPrior
from npexp.priors.populations import UNIFORM
from npexp.priors.sources import Source

pytestmark = [pytest.mark.xdist_group("flows"), pytest.mark.slow]
QUICK = FastSettings(target_error=0.04, effective_samples=1000)


def posed(event, prior, direct=None):
    return Problem(event, prior, CommonPriors.build(prior.source, TRIGGER, event.luminosity_distance, NO_SPINS), direct)


@pytest.mark.parametrize(
    ("source", "binary"),
    [("bns", {}), ("nsbh", {"mass_1": 2.75, "mass_2": 1.1, "lambda_1": 0.0, "lambda_2": 1500.0})],
)
def test_each_eos_gets_the_evidence_of_its_own_run(direct, source, binary):
    silence = replace(noise_event(), waveform="XP_matter" if binary else "XPHM_matter")
    event = inject(silence, INJECTION | {"luminosity_distance": 45.0} | binary)
    problem = posed(replace(event, chirp_mass=(1.47, 1.51)) if binary else event, direct[source])
    explored = explore(problem.event, Source(source), problem.common)
    found = eos_likelihoods(problem, QUICK, exploration=explored)
    assert np.ptp(found.ln_likelihood) > 2
    resolved = np.flatnonzero(found.error < 0.15)
    for eos in resolved[np.argsort(found.ln_likelihood[resolved])[[0, -1]]]:
        alone = DirectPrior(Source(source), UNIFORM, toy_set().subset(np.array([eos])))
        truth = run_fast(replace(problem, prior=alone), QUICK, 1, explored)
        error = np.hypot(found.error[eos], truth.ln_bayes_factor_error)
        assert found.ln_likelihood[eos] == pytest.approx(truth.ln_bayes_factor, abs=3.5 * error)


def test_both_stars_lie_on_one_eos_under_a_flow_as_under_the_direct_prior(flows, direct):
    event, eos_set = small_event(luminosity_distance=45.0), direct["bns"].eos_set
    steady = FastSettings(effective_samples=8000)  # which gives an interval's width to 1.5%
    neural, exact = (
        run_fast(posed(event, *priors), steady) for priors in ((flows["bns"], direct["bns"]), (direct["bns"],))
    )
    for body in (1, 2):
        own = eos_set.at_mass("radius", neural.samples[f"mass_{body}_source"], neural.samples["eos_index"])
        np.testing.assert_array_equal(neural.samples[f"radius_{body}"], own)
    prior_width = np.ptp(np.quantile(eos_set.at_mass("radius", 1.4), [0.05, 0.95]))
    width = exact.parameters["radius_1"]["q95"] - exact.parameters["radius_1"]["q05"]
    assert width < 0.85 * prior_width and neural.matter_outside_probability == 1
    for key in ("q05", "median", "q95"):
        assert neural.parameters["radius_1"][key] == pytest.approx(exact.parameters["radius_1"][key], abs=0.12 * width)


def test_what_a_black_hole_leaves():
    np.testing.assert_allclose(innermost_stable_orbit(np.array([-1.0, 0, 1])), [9, 6, 1])
    spin = np.linspace(-0.9, 0.9, 7)
    outside, unbound, _ = nsbh_outflow(np.full(7, 4.2), spin, np.full(7, 1.4), np.full(7, 12.0))
    assert outside[0] == 0 and (np.diff(outside) >= 0).all() and (unbound[3:] <= outside[3:]).all()
    # Equation 4 of arXiv:1807.00011 with its rounded coefficients, at Q = 3, C = 0.1723 and χ = 0.
    fit = 0.406 * (1 - 2 * 0.1723) / 0.1875 ** (1 / 3) - 0.139 * 6 * 0.1723 / 0.1875 + 0.255
    assert outside[3] == 0 and fit < 0
    fit = 0.406 * (1 - 2 * 0.1723) / 0.1875 ** (1 / 3) - 0.139 * 2.3209 * 0.1723 / 0.1875 + 0.255
    assert outside[-1] / 1.558 == pytest.approx(fit**1.761, rel=0.01)


def test_the_detectable_volume_is_the_usual_range_and_favours_stiff_eoss(direct):
    segment = Segment(0, 4, 20, 1600)
    psd = design_psd("aLIGO_O4_high_asd", segment)[None]
    volume = detectable_volume(segment.frequencies, psd, 800)  # so near that space is Euclidean
    # Finn and Chernoff 1993: the range is the horizon over 2.264.
    integral = np.trapezoid(segment.frequencies ** (-7 / 3) / psd[0], segment.frequencies)
    horizon = np.sqrt(5 / 6 * integral) * np.pi ** (-2 / 3) * (1.2 * lal.MTSUN_SI) ** (5 / 6) * lal.C_SI / 800
    assert volume(np.array(1.2)) == pytest.approx(4 / 3 * np.pi * (horizon / 2.264e6 / lal.PC_SI) ** 3, rel=0.01)
    m_tov, unit = direct["bns"].eos_set.m_tov, stats.qmc.Sobol(2, rng=0).random(4096).T[..., None]
    first, second = 1 + unit * (m_tov - 1)
    expected = ((first * second) ** 1.5 / np.sqrt(first + second)).mean(axis=0)
    found = relative_detection(direct["bns"], segment.frequencies, psd, 800)
    np.testing.assert_allclose(found, expected / (direct["bns"].eos_set.weight @ expected), rtol=2e-3)
