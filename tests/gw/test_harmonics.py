"""Higher harmonics: the waveform against LAL's own calls, and the fast likelihood against bilby's."""

from dataclasses import replace

import bilby
import lal
import lalsimulation
import numpy as np
import pytest
from cases import INJECTION, NO_SPINS, TRIGGER, noise_event
from scipy.special import logsumexp

from npexp.arrays import one_row, select
from npexp.errors import InputError
from npexp.gw import model
from npexp.gw.bilby_likelihoods import exact_ln_likelihood, exact_signal, interferometers, multiband_likelihood
from npexp.gw.calibration import NODES
from npexp.gw.fast_likelihood import DistancePrior, FastLikelihood, TimePrior
from npexp.gw.model_ranges import shares_outside
from npexp.gw.segment import time_to_merger
from npexp.gw.simulation import INJECTION_PARAMETERS, inject
from npexp.gw.waveform import Waveform
from npexp.inference.fast import check_waveform, run_fast
from npexp.inference.findings.checks import Checks
from npexp.inference.problem import Problem
from npexp.inference.settings import FastSettings
from npexp.priors.binary import chirp_mass_of
from npexp.priors.common import CommonPriors
from npexp.priors.sources import Source
from npexp.priors.uninformed import UninformedPrior
from npexp.weights import ln_mean_and_error

TIME_PRIOR = TimePrior(-0.1, 0.1, np.full(2, 5.0))
SPINS = {"a_1": 0.4, "a_2": 0.1, "tilt_1": 1.2, "tilt_2": 2.0, "phi_12": 1.5, "phi_jl": 0.7, "theta_jn": 1.1}
HOLES = (
    INJECTION | SPINS | {"mass_1": 24.0, "mass_2": 2.7, "lambda_1": 0.0, "lambda_2": 0.0, "luminosity_distance": 250.0}
)
NSBH = HOLES | {"mass_1": 7.0, "mass_2": 1.3, "lambda_2": 900.0, "luminosity_distance": 120.0}
STARS = (
    INJECTION
    | SPINS
    | {"mass_1": 2.0, "mass_2": 1.1, "lambda_1": 100.0, "lambda_2": 4000.0, "luminosity_distance": 60.0}
)
SUMMED = ("ra", "dec", "psi", "phase", "geocent_time")


def silence(binary, waveform="XPHM_matter", band=(70, 800), duration=8, **keys):
    window = chirp_mass_of(binary["mass_1"], binary["mass_2"]) * np.array([0.99, 1.01])
    return replace(noise_event(duration=duration, band=band, chirp_mass=tuple(window), **keys), waveform=waveform)


def copies(binary, count, given=()):
    values = {"geocent_time": TRIGGER, "chirp_mass": 1.0, **binary}
    return {name: np.full(count, value) for name, value in values.items() if name in given or name not in SUMMED}


def lal_call(approximant, binary, frequencies, modes=(), tides=True):
    """Aligned models get the aligned spins."""
    masses, options = [binary[f"mass_{body}"] * lal.MSUN_SI for body in (1, 2)], lal.CreateDict()
    angles = [binary[name] for name in ("theta_jn", "phi_jl", "tilt_1", "tilt_2", "phi_12", "a_1", "a_2")]
    inclination, *spins = lalsimulation.SimInspiralTransformPrecessingNewInitialConditions(
        *angles, *masses, 70.0, binary["phase"]
    )
    if modes:
        array = lalsimulation.SimInspiralCreateModeArray()
        for degree, order in modes:
            lalsimulation.SimInspiralModeArrayActivateMode(array, degree, order)
            lalsimulation.SimInspiralModeArrayActivateMode(array, degree, -order)
        lalsimulation.SimInspiralWaveformParamsInsertModeArray(options, array)
    else:
        spins = [0, 0, spins[2], 0, 0, spins[5]]
    lalsimulation.SimInspiralWaveformParamsInsertTidalLambda1(options, binary["lambda_1"] * tides)
    lalsimulation.SimInspiralWaveformParamsInsertTidalLambda2(options, binary["lambda_2"] * tides)
    sequence = lal.CreateREAL8Vector(len(frequencies))
    sequence.data = frequencies
    place = (70.0, binary["luminosity_distance"] * 1e6 * lal.PC_SI, inclination)
    number = lalsimulation.GetApproximantFromString(approximant)
    return lalsimulation.SimInspiralChooseFDWaveformSequence(
        binary["phase"], *masses, *spins, *place, options, number, sequence
    )[0].data.data


@pytest.mark.parametrize("waveform", ["XPHM_matter", "IMRPhenomXPHM", "IMRPhenomXHM", "IMRPhenomHM"])
def test_where_all_harmonics_fit_two_holes_have_bilbys_own_likelihood(waveform):
    binary = HOLES | {"geocent_time": TRIGGER} | ({} if "XP" in waveform else NO_SPINS | {"a_1": 0.4})
    event = inject(silence(binary, waveform), binary)
    arguments = {"waveform_approximant": waveform.replace("XPHM_matter", "IMRPhenomXPHM"), "reference_frequency": 70.0}
    arguments |= {"minimum_frequency": 70.0, "PhenomXHMThresholdMband": 0.0, "PhenomXPHMThresholdMband": 0.0}
    generator = bilby.gw.WaveformGenerator(
        8, 4096, frequency_domain_source_model=bilby.gw.source.lal_binary_black_hole, waveform_arguments=arguments
    )
    theirs = bilby.gw.GravitationalWaveTransient(interferometers(event), generator)
    for point in (binary, binary | {"phase": binary["phase"] + np.pi}):
        assert exact_ln_likelihood(event, one_row(point))[0] == pytest.approx(
            theirs.log_likelihood_ratio(point), abs=0.01
        )
    assert theirs.log_likelihood_ratio(binary) > theirs.log_likelihood_ratio(point) + 10


@pytest.mark.parametrize(
    ("binary", "tidal", "plain"),
    [
        (NSBH | {"a_2": 0.0}, "IMRPhenomNSBH", "IMRPhenomNSBH"),
        (STARS, "IMRPhenomXAS_NRTidalv3", "IMRPhenomXAS"),
        (STARS | {"a_1": 0.9, "a_2": 0.9, "tilt_1": 0.1, "tilt_2": 0.1}, "IMRPhenomXAS_NRTidalv3", "IMRPhenomXAS"),
    ],
)
def test_a_harmonic_takes_the_factor_for_matter_from_where_the_main_one_was(binary, tidal, plain):
    waveform, dense = Waveform.of(silence(binary)), np.linspace(2, 2048, 2**16)
    factor = lal_call(tidal, binary, dense) / lal_call(plain, binary, dense, tides=False)
    phase = np.unwrap(np.angle(factor))
    phase -= 2 * np.pi * np.rint(np.interp(70, dense, phase) / (2 * np.pi))
    for number, (degree, order) in enumerate([(3, 2), (2, 1), (3, 3), (4, 4)], 1):
        frequencies = np.geomspace(70, 300 * order, 9)
        ours = waveform.each(one_row(binary), [frequencies] * 5)[number][0, 0]
        size, turn = (np.interp(2 * frequencies / order, dense, values) for values in (abs(factor), phase))
        expected = lal_call("IMRPhenomXPHM", binary, frequencies, [(degree, order)], tides=False)
        np.testing.assert_allclose(ours, expected * size * np.exp(0.5j * order * turn), rtol=0.01)
    main = Waveform.of(silence(binary, "XP_matter")).polarisations(one_row(binary), frequencies)
    np.testing.assert_allclose(waveform.each(one_row(binary), [frequencies] * 5)[0], main, rtol=1e-9)


def test_a_higher_harmonic_starts_where_it_fits_and_the_band_stays():
    event = silence(STARS, band=(70, 800))
    for harmonic in Waveform.of(event).harmonics[-2:]:
        length = time_to_merger(event.chirp_mass[0], 2 * harmonic.start / harmonic.order)
        assert harmonic.start > 70 and length == pytest.approx(TRIGGER - event.segment.untapered[0])
    # Nothing wraps around to after the merger.
    spectrum, binary = np.zeros(8 * 1024 + 1, complex), STARS | {"geocent_time": TRIGGER}
    higher = exact_signal(event, binary)[0] - exact_signal(replace(event, waveform="XP_matter"), binary)[0]
    spectrum[event.segment.bins] = higher / np.sqrt(event.psd[0])
    power = np.fft.irfft(spectrum) ** 2
    assert power[-1800:-200].mean() < 0.02 * power[1000:3000].mean()
    assert [own.order for own in Waveform.of(silence(STARS, band=(70, 90))).harmonics] == [2, 2, 1]


@pytest.mark.parametrize("given", [(), ("phase", "psi")])
@pytest.mark.parametrize(
    ("waveform", "binary", "calibrated"),
    [
        ("XPHM_matter", HOLES, False),
        ("XPHM_matter", NSBH, True),
        ("XPHM_matter", STARS, False),
        ("XPHM_matter", STARS | NO_SPINS | {"mass_1": 1.3, "mass_2": 1.3}, False),
        ("IMRPhenomXHM", HOLES, False),
        ("IMRPhenomHM", HOLES, False),
    ],
)
def test_drawn_points_have_the_exact_likelihood(waveform, binary, calibrated, given):
    event, points = inject(silence(binary, waveform, band=(90, 800)), binary), copies(binary, 4, given)
    if calibrated:
        event = replace(event, calibration=np.full((3, 2, 2, NODES), 0.05))
    points["mass_1"] *= 1 + 1e-4 * np.arange(4)
    likelihood = FastLikelihood.around(event, points, TIME_PRIOR)
    found = points | likelihood(points, np.random.default_rng(1).random((4, likelihood.random_numbers)))
    exact = exact_ln_likelihood(event, {n: found[n] for n in found if n in INJECTION_PARAMETERS or "recalib" in n})
    np.testing.assert_allclose(found["log_likelihood"], exact, atol=0.08)


@pytest.mark.parametrize("distance", [250.0, 1e5])
def test_the_sum_over_phase_and_distance_is_the_quadrature_of_bilbys_likelihood(distance):
    binary, law = HOLES | {"luminosity_distance": distance}, bilby.core.prior.PowerLaw(2, 100, 2000)
    # At an SNR of 20 the peak is 0.024 wide in the phase, and this grid sums it to 1e-4.
    event, phases = inject(silence(binary, duration=4), binary), np.linspace(0, 2 * np.pi, 192, endpoint=False)
    unit = binary | {"geocent_time": TRIGGER, "luminosity_distance": 1.0}
    signals, scale = np.array([exact_signal(event, unit | {"phase": phase}) for phase in phases]), 1 / event.psd
    overlap, norm = ((scale * other.conj() * signals).real.sum(axis=(1, 2)) for other in (event.strain, signals))
    edges = np.geomspace(100, 2000, 2001)
    gain = 1 / np.sqrt(edges[1:] * edges[:-1])[:, None]
    terms = gain * overlap - gain**2 * norm / 2 + np.log(np.diff(law.cdf(edges)))[:, None]

    points = copies(binary | {"luminosity_distance": 250.0}, 600, ("ra", "dec", "psi", "geocent_time"))
    likelihood = FastLikelihood.around(event, select(points, slice(4)), TIME_PRIOR)
    likelihood = replace(likelihood, draws=16, distance_prior=DistancePrior.of(law.cdf, 100, 2000))
    del points["luminosity_distance"]
    found = likelihood(points, np.random.default_rng(0).random((600, likelihood.random_numbers)))
    ratios = np.exp(found["ln_marginal"] - logsumexp(terms) + np.log(len(phases)))
    assert ratios.mean() == pytest.approx(1, abs=0.04 + 4 * ratios.std() / np.sqrt(600)) and ratios.std() < 1
    expected = np.exp(logsumexp(terms, axis=0) - logsumexp(terms)) @ np.exp(1j * phases)
    assert np.average(np.exp(1j * found["phase"]), weights=ratios) == pytest.approx(expected, abs=0.15)


def test_the_likelihood_of_bilbys_samplers_is_the_exact_one():
    event, point = inject(silence(NSBH, band=(50, 800)), NSBH), NSBH | {"geocent_time": TRIGGER}
    multiband = multiband_likelihood(event, bilby.core.prior.Uniform(TRIGGER - 0.1, TRIGGER + 0.1), False)
    assert multiband.log_likelihood_ratio(point) == pytest.approx(
        exact_ln_likelihood(event, one_row(point))[0], abs=0.1
    )


@pytest.mark.slow
def test_the_evidence_is_the_main_harmonics_reweighted_by_bilbys_likelihood():
    binary, holes = HOLES | NO_SPINS | {"mass_1": 16.0, "mass_2": 4.0, "luminosity_distance": 550.0}, Source("bbh")
    event, settings = inject(silence(binary, duration=2), binary), FastSettings(0.03, 1500)
    common = CommonPriors.build(holes, TRIGGER, (100, 1500), NO_SPINS)
    main, whole = (
        run_fast(Problem(own, UninformedPrior(holes, event.chirp_mass), common), settings)
        for own in (replace(event, waveform="XP_matter"), event)
    )
    draws = {name: main.samples[name][:1500] for name in INJECTION_PARAMETERS}
    shift, error = ln_mean_and_error(np.exp(exact_ln_likelihood(event, draws) - main.samples["log_likelihood"][:1500]))
    error = np.linalg.norm([error, main.ln_bayes_factor_error, whole.ln_bayes_factor_error])
    assert whole.ln_bayes_factor == pytest.approx(main.ln_bayes_factor + shift, abs=4 * error) and error < 0.25
    assert whole.network_snr**2 / 2 == pytest.approx(np.median(whole.samples["log_likelihood"]), abs=1)


@pytest.mark.parametrize("waveform", ["IMRPhenomXO4a", "IMRPhenomXPNR"])
def test_a_model_that_needs_an_even_grid_is_sent_to_dynesty(waveform):
    with pytest.raises(InputError, match="sampler=dynesty"):
        check_waveform(silence(HOLES, waveform))


def test_a_model_that_cannot_be_split_is_sent_to_dynesty(monkeypatch):
    plain = model.Model.polarisations

    def bent(self, binaries, frequencies):
        return plain(self, binaries, frequencies) * np.exp(3j * np.sin(binaries["phase"]))[:, None, None]

    monkeypatch.setattr(model.Model, "polarisations", bent)
    monkeypatch.setattr(model, "_tried", model._tried.__wrapped__)
    event = silence(HOLES, "IMRPhenomD")
    with pytest.raises(InputError, match=r"cannot be split.*sampler=dynesty"):
        check_waveform(event)
    assert not Waveform.of(event).simple_phase


def test_binaries_beyond_a_models_calibration_are_counted():
    samples = {"mass_ratio": np.array([0.04, 0.06, 0.5, 0.9]), "lambda_2": np.array([0, 0, 100, 6000.0])}
    samples |= {"lambda_1": np.zeros(4), "spin_1z": np.array([0, 0, -0.995, 0]), "spin_2z": np.zeros(4)}
    assert list(shares_outside("XPHM_matter", samples, True).values()) == [0.25, 0.25, 0.25]
    assert shares_outside("IMRPhenomNSBH", samples, True)["a mass ratio beyond 1:15"] == 0.5


@pytest.mark.slow
def test_a_heterodyne_that_misses_bilbys_likelihood_is_made_finer(monkeypatch):
    binary, holes = HOLES | NO_SPINS | {"luminosity_distance": 400.0}, Source("bbh")
    event, sizes, check = inject(silence(binary, duration=2), binary), [], Checks.against_exact_likelihood

    def off_at_first(self, event, samples):
        sizes.append(check(self, event, samples | {"log_likelihood": samples["log_likelihood"] + 0.2 * (not sizes)}))
        return sizes[-1]

    monkeypatch.setattr(Checks, "against_exact_likelihood", off_at_first)
    common = CommonPriors.build(holes, TRIGGER, (100, 1500), NO_SPINS | {"theta_jn": binary["theta_jn"]})
    result = run_fast(Problem(event, UninformedPrior(holes, event.chirp_mass, 0.08), common), FastSettings(0.1, 300))
    assert result.status == "ok" and len(sizes) == 2 and result.diagnostics["likelihood_error_rms"] < 0.02
