"""The fast likelihood against bilby's exact one."""

from dataclasses import replace

import numpy as np
import pytest
from bilby.core.prior import PowerLaw, Uniform
from cases import INJECTION, TRIGGER, noise_event, small_event
from scipy.special import i0e, logsumexp

from npexp.gw.bilby_likelihoods import exact_likelihood, exact_ln_likelihood, interferometers
from npexp.gw.extrinsic import scaled_bessel
from npexp.gw.fast_likelihood import DistancePrior, FastLikelihood, TimePrior
from npexp.gw.simulation import INJECTION_PARAMETERS, inject
from npexp.weights import effective_size

TIME_PRIOR = TimePrior(-0.1, 0.1, np.full(2, 5.0))
PRECESSING = {
    "mass_1": 3.7,
    "mass_2": 1.42,
    "lambda_1": 0.0,
    "a_1": 0.8,
    "a_2": 0.04,
    "tilt_1": 1.2,
    "tilt_2": 2.0,
    "theta_jn": 1.1,
}


def binaries(injection, count, given=(), scatter=0.0):
    rng = np.random.default_rng(0)
    values = {"geocent_time": TRIGGER, **injection}
    columns = {name: np.full(count, value) for name, value in values.items() if name in given or name not in SUMMED}
    for name, width in (("mass_1", 1e-4), ("lambda_2", 0.3), ("phi_jl", 0.1)):
        columns[name] *= 1 + scatter * width * rng.uniform(-1, 1, count)
    return columns | {"chirp_mass": columns["mass_1"]}


SUMMED = ("ra", "dec", "psi", "phase", "geocent_time")


def test_bilby_keeps_the_bins_at_the_edges_of_any_band():
    for lowest in np.arange(110.05, 111, 0.1):
        event = noise_event(("H1",), duration=10, band=(lowest, 2 * lowest))
        (detector,) = interferometers(event)
        np.testing.assert_allclose(detector.power_spectral_density_array[detector.frequency_mask], event.psd[0])


def test_bessel():
    points = np.r_[0, np.geomspace(1e-3, 3000, 200)]
    np.testing.assert_allclose([scaled_bessel(x) for x in points], i0e(points), rtol=1e-6)


@pytest.mark.parametrize("given", [(), ("ra", "dec"), ("phase", "psi"), SUMMED])
@pytest.mark.parametrize(("changes", "duration", "lowest"), [({}, 4, 110), (PRECESSING, 16, 40), ({}, 128, 23)])
def test_drawn_points_have_the_exact_likelihood(changes, duration, lowest, given):
    injection = INJECTION | changes
    event = inject(
        noise_event(duration=duration, band=(lowest, 1600), chirp_mass=(1.95, 2) if changes else (1.19, 1.22)),
        injection,
    )
    points = binaries(injection, 4, given, scatter=1.0)
    likelihood = FastLikelihood.around(event, points, TIME_PRIOR)
    outputs = likelihood(points, np.random.default_rng(1).random((4, likelihood.random_numbers)))
    exact = exact_ln_likelihood(event, {name: (points | outputs)[name] for name in INJECTION_PARAMETERS})
    np.testing.assert_allclose(outputs["log_likelihood"], exact, atol=0.05)


@pytest.mark.parametrize("detectors", [("L1",), ("H1", "L1"), ("H1", "L1", "V1")])
def test_the_sum_is_the_prior_mean_of_bilbys_likelihood(detectors):
    """On a weak signal, where plain Monte Carlo over sky and polarisation converges."""
    event = small_event(detectors, luminosity_distance=350.0)
    injection, rng = INJECTION | {"luminosity_distance": 350.0, "phase": 0.0}, np.random.default_rng(0)
    exact = exact_likelihood(event)
    polarisations = exact.waveform_generator.frequency_domain_strain(injection)
    bins, rate = event.segment.bins, 8192
    terms = []
    for _ in range(2500):
        angles = {"ra": rng.uniform(0, 2 * np.pi), "dec": np.arcsin(rng.uniform(-1, 1)), "psi": rng.uniform(0, np.pi)}
        signals = np.array([
            detector.get_detector_response(polarisations, angles | {"geocent_time": TRIGGER})[bins]
            for detector in exact.interferometers
        ])  # fmt: skip
        spectrum = np.zeros(4 * rate, complex)
        spectrum[bins] = (event.strain.conj() * signals / event.psd).sum(axis=0)
        overlap = np.abs(np.fft.fft(spectrum)[np.arange(-819, 820)])
        terms.append(
            logsumexp(overlap + np.log(i0e(overlap))) - np.log(1639) - np.sum(np.abs(signals) ** 2 / event.psd) / 2
        )
    brute = np.exp(terms)

    points = binaries(injection, 300)
    likelihood = FastLikelihood.around(event, points, TIME_PRIOR)
    plain = likelihood(points, rng.random((300, likelihood.random_numbers)))
    guided = likelihood.guided_by(plain, np.full(300, 1 / 300))(points, rng.random((300, likelihood.random_numbers)))
    error = brute.std() / 50
    assert error < 0.2 * brute.mean()
    for outputs in (plain, guided):
        fast = np.exp(outputs["ln_marginal"])
        assert fast.mean() == pytest.approx(brute.mean(), abs=4 * np.hypot(error, fast.std() / np.sqrt(300)))


def test_a_binary_that_merges_below_the_band_still_has_a_likelihood():
    """LAL would crash the process if it were asked for these frequencies alone."""
    event, points = noise_event(band=(300, 800)), binaries(INJECTION | {"lambda_1": 1e5, "lambda_2": 1e5}, 2)
    likelihood = FastLikelihood.around(event, binaries(INJECTION, 2), TIME_PRIOR)
    outputs = likelihood(points, np.random.default_rng(0).random((2, likelihood.random_numbers)))
    assert np.isfinite(outputs["log_likelihood"]).all()


@pytest.mark.parametrize("given", [(), SUMMED])
@pytest.mark.parametrize(
    ("true", "law"),
    [(15.0, PowerLaw(2, 1, 300)), (250.0, PowerLaw(2, 10, 260)), (1e4, PowerLaw(2, 10, 900)), (99.0, Uniform(90, 92))],
)
def test_the_marginal_over_distance_is_the_quadrature(true, law, given):
    event, rng = small_event(luminosity_distance=true), np.random.default_rng(0)
    points = binaries(INJECTION | {"luminosity_distance": min(true, 300)}, 400, given)
    likelihood = FastLikelihood.around(event, points, TIME_PRIOR)
    prior = DistancePrior.of(law.cdf, law.minimum, law.maximum)
    likelihood, random = replace(likelihood, distance_prior=prior), rng.random((400, likelihood.random_numbers))
    without = {name: values for name, values in points.items() if name != "luminosity_distance"}
    likelihood = likelihood.guided_by(points | likelihood(without, random), np.full(400, 1 / 400))
    found = likelihood(without, random)

    grid = np.geomspace(law.minimum, min(law.maximum, 3 * true), 801)
    middles = np.sqrt(grid[1:] * grid[:-1])
    fixed = {name: np.tile(values, 2) for name, values in without.items()} | {"luminosity_distance": middles}
    terms = replace(likelihood, draws=4000)(fixed, np.tile(random, (2, 1)))["ln_marginal"] + np.log(
        np.diff(law.cdf(grid))
    )
    ratios, weight = np.exp(found["ln_marginal"] - logsumexp(terms)), np.exp(terms - logsumexp(terms))
    assert ratios.mean() == pytest.approx(1, abs=0.02 + 4 * ratios.std() / 20) and ratios.std() < 2
    width = np.sqrt(weight @ (middles - weight @ middles) ** 2)
    drawn = np.average(found["luminosity_distance"], weights=ratios)
    assert drawn == pytest.approx(weight @ middles, abs=4 * width / np.sqrt(effective_size(ratios)))
