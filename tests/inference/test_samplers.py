import re
from dataclasses import replace

import bilby
import numpy as np
import pytest
from cases import INJECTION, NO_SPINS, TRIGGER, deaf_event, noise_event, small_event, toy_set
from scipy import stats

from npexp.arrays import one_row
from npexp.cosmology import redshift_at
from npexp.errors import InputError
from npexp.gw import nodes
from npexp.gw.bilby_likelihoods import exact_ln_likelihood
from npexp.gw.simulation import inject
from npexp.inference.exploration import exploration_space, explore
from npexp.inference.fast import run_fast
from npexp.inference.nested import BilbySettings, run_bilby
from npexp.inference.problem import Problem
from npexp.inference.settings import FastSettings
from npexp.inference.target import binaries
from npexp.priors.binary import chirp_mass_of, lambda_tilde
from npexp.priors.common import CommonPriors
from npexp.priors.direct import DirectPrior
from npexp.priors.populations import UNIFORM
from npexp.priors.sources import Source
from npexp.priors.uninformed import UninformedPrior

pytestmark = pytest.mark.xdist_group("flows")
QUICK = FastSettings(target_error=0.05, effective_samples=600)
BNS = Source("bns")
KNOWN_GEOMETRY = NO_SPINS | {name: INJECTION[name] for name in ("theta_jn", "ra", "dec", "psi")}
SMALL_DYNESTY = {"nlive": 150, "sample": "unif", "bound": "multi", "print_progress": False}


def problem(event, prior, direct=None, **overrides):
    return Problem(
        event, prior, CommonPriors.build(prior.source, TRIGGER, event.luminosity_distance, overrides), direct
    )


def same_law(result, name, expected):
    """A Kolmogorov-Smirnov test at the run's effective size, whose samples are resampled once more."""
    distance = stats.ks_2samp(result.samples[name], expected).statistic
    return distance * np.sqrt(result.effective_sample_size / 2) < 1.95


@pytest.mark.parametrize("source", ["bns", "nsbh"])
def test_a_flat_likelihood_returns_the_neural_prior(flows, direct, source):
    flat = problem(deaf_event((0.8, 3.5)), flows[source], direct[source])
    result = run_fast(flat)
    assert result.ln_bayes_factor == pytest.approx(0, abs=4 * result.ln_bayes_factor_error)
    bilby.core.utils.random.seed(0)
    expected = flows[source].sample(50_000, np.random.default_rng(0)) | bilby.core.prior.PriorDict(
        flat.common.priors
    ).sample(50_000)
    assert [name for name, values in expected.items() if values.any() and not same_law(result, name, values)] == []


@pytest.mark.slow
def test_a_flat_likelihood_returns_the_prior_under_dynesty(direct):
    flat = problem(deaf_event((0.8, 3.5)), direct["nsbh"], **KNOWN_GEOMETRY, geocent_time=TRIGGER)
    result = run_bilby(flat, BilbySettings(options=SMALL_DYNESTY | {"nlive": 300}))
    assert result.ln_bayes_factor == pytest.approx(0, abs=4 * result.ln_bayes_factor_error)
    expected = direct["nsbh"].sample(50_000, np.random.default_rng(0))
    assert all(same_law(result, name, expected[name]) for name in ("mass_1_source", "mass_2_source", "lambda_2"))


def test_the_uninformed_prior_is_bilbys_and_replaced_priors_are_followed():
    overrides = {
        "neutron_star_spin": [0, 0.8],
        "tilt_1": {"distribution": "Uniform", "minimum": 0, "maximum": 1},
        "dec": {"distribution": "Gaussian", "mu": 0.3, "sigma": 0.05},
        "geocent_time": {"distribution": "Gaussian", "mu": TRIGGER + 0.02, "sigma": 0.01},
        "phase": [0, 1],
        "psi": 0.4,
    }
    flat = problem(deaf_event((1.0, 1.6)), UninformedPrior(BNS, (1.0, 1.6)), **overrides)
    result = run_fast(flat)
    assert result.ln_bayes_factor == pytest.approx(0, abs=4 * result.ln_bayes_factor_error)
    assert (result.samples["psi"] == 0.4).all()
    bilby.core.utils.random.seed(0)
    laws = {name: law for name, law in flat.common.priors.items() if not law.is_fixed} | {
        "chirp_mass": bilby.gw.prior.UniformInComponentsChirpMass(1.0, 1.6),
        "mass_ratio": bilby.gw.prior.UniformInComponentsMassRatio(0.125, 1),
        "lambda_1": bilby.core.prior.Uniform(0, 5000),
    }
    assert [name for name, law in laws.items() if not same_law(result, name, law.sample(50_000))] == []


@pytest.mark.slow
def test_fast_and_dynesty_agree(flows, direct):
    event = replace(small_event(luminosity_distance=170.0), chirp_mass=(1.2, 1.208))
    small = problem(
        event, flows["bns"], direct["bns"], **KNOWN_GEOMETRY, geocent_time=[TRIGGER - 0.003, TRIGGER + 0.003]
    )
    fast, nested = (
        run_fast(small),
        run_bilby(small, BilbySettings(options={"nlive": 100, "naccept": 5, "dlogz": 0.5, "print_progress": False})),
    )
    assert fast.ln_bayes_factor > 20
    assert nested.ln_bayes_factor == pytest.approx(fast.ln_bayes_factor, abs=3 * nested.ln_bayes_factor_error)
    assert set(nested.samples) == set(fast.samples) and len(nested.samples["phase"]) >= 1000
    for name in ("chirp_mass", "mass_ratio", "lambda_tilde", "luminosity_distance", "geocent_time", "phase"):
        assert same_law(nested, name, fast.samples[name]), name


@pytest.mark.slow
def test_a_wrong_flow_is_corrected_for_or_refused(flows):
    event = small_event(luminosity_distance=60.0)

    def under(factor):
        """The flow was trained with a factor of one."""
        shifted = toy_set()
        shifted.stars["lambda"][:] *= factor
        truth = DirectPrior(BNS, UNIFORM, shifted)
        return (run_fast(problem(event, *priors, **NO_SPINS), QUICK) for priors in ((flows["bns"], truth), (truth,)))

    corrected, exact = under(0.7)
    error = np.hypot(corrected.ln_bayes_factor_error, exact.ln_bayes_factor_error)
    assert abs(corrected.diagnostics["flow_shift"]) > 2 * error
    assert corrected.ln_bayes_factor == pytest.approx(exact.ln_bayes_factor, abs=3 * error)
    refused = next(under(6.0))
    assert refused.status == "unconverged" and "prior=direct" in refused.reason


def test_results_depend_on_the_seed_but_not_on_workers(event, direct, monkeypatch):
    monkeypatch.setattr("npexp.parallel._starts", {2: []})  # so that the second process works from the start
    first, second, other = (
        run_fast(problem(event, direct["bns"]), QUICK, seed, workers=workers)
        for seed, workers in ((0, 1), (0, 2), (1, 1))
    )
    for name, values in first.samples.items():
        np.testing.assert_allclose(second.samples[name], values, rtol=1e-10)
    assert first.ln_bayes_factor == second.ln_bayes_factor != other.ln_bayes_factor
    converted = bilby.gw.conversion.generate_all_bns_parameters(
        {name: first.samples[name][0] for name in INJECTION} | {"reference_frequency": 110.0}
    )
    for name in ("mass_1_source", "chirp_mass_source", "chi_eff", "chi_p", "lambda_tilde", "delta_lambda_tilde"):
        assert first.samples[name][0] == pytest.approx(converted[name], rel=1e-5), name


def test_redshift_is_bilbys():
    for distance in (0.5, 40.0, 5000.0):
        assert redshift_at(np.array(distance)) == pytest.approx(
            bilby.gw.conversion.luminosity_distance_to_redshift(distance), rel=1e-4
        )


@pytest.mark.slow
def test_a_hypothesis_that_is_ruled_out_is_sampled_roughly_and_rightly():
    """Its stars are 25 times too easily deformed."""
    event, stiff = small_event(luminosity_distance=60.0), toy_set()
    stiff.stars["lambda"][:] *= 25
    posed = problem(event, DirectPrior(BNS, UNIFORM, stiff), **KNOWN_GEOMETRY)
    explored = explore(event, BNS, posed.common)
    rough, fine = (run_fast(posed, FastSettings(max_calls=calls), 0, explored) for calls in (None, 300_000))
    assert rough.diagnostics["ruled_out"] and 500 <= rough.effective_sample_size < 3000 <= fine.effective_sample_size
    error = np.hypot(rough.ln_bayes_factor_error, fine.ln_bayes_factor_error)
    assert rough.ln_bayes_factor == pytest.approx(fine.ln_bayes_factor, abs=4 * error)


def test_noise_alone_gives_no_detection(direct):
    result = run_fast(problem(noise_event(), direct["bns"]), QUICK)
    assert result.ln_bayes_factor < 0


@pytest.mark.parametrize("late", [0.11, 0.13, -0.8])
@pytest.mark.slow
def test_a_merger_outside_the_time_prior_gives_no_number(direct, late):
    result = run_fast(problem(small_event(geocent_time=TRIGGER + late), direct["bns"]), QUICK)
    assert result.status == "unconverged" and "correct event.trigger_time" in result.reason
    assert float(re.findall(r"GPS (?:[\d.]+ to )?([\d.]+)", result.reason)[0]) - TRIGGER == pytest.approx(
        late, abs=0.05
    )


@pytest.mark.parametrize("late", [0.0995, -0.0995])
def test_a_merger_just_inside_the_time_prior_is_noted_and_not_refused(direct, late):
    result = run_fast(problem(small_event(geocent_time=TRIGGER + late), direct["bns"]), QUICK)
    assert result.status == "ok" and "geocent_time" in [limit["parameter"] for limit in result.rails]


def test_a_loud_precessing_binary_is_as_likely_seen_from_below():
    """To one detector, exactly so. The run starts from an exploration that saw only one side."""
    binary = {"mass_1": 3.7, "mass_2": 1.42, "lambda_1": 0.0, "lambda_2": 0.0, "a_1": 0.7, "tilt_1": 1.4}
    event = inject(noise_event(("L1",), chirp_mass=(1.94, 1.97)), INJECTION | binary | {"luminosity_distance": 40.0})
    posed = problem(event, UninformedPrior(Source("bbh"), event.chirp_mass), a_2=0.0, tilt_2=0.0, phi_12=0.0)
    explored = explore(event, Source("bbh"), posed.common)
    space = exploration_space(event, Source("bbh"), posed.common)
    above = space.common_parameters(explored.points, ["theta_jn"])["theta_jn"] < np.pi / 2
    one_sided = replace(explored, ln_weight=np.where(above, explored.ln_weight, -np.inf))
    first = one_sided.fit_for(space, np.random.default_rng(0)).proposal
    turned = first.draw(20_000, np.random.default_rng(0))[:, space.columns["theta_jn"]]
    assert np.mean(turned > -np.median(turned)) > 0.03  # the base alone gives less than 0.01
    result = run_fast(posed, QUICK, exploration=one_sided)
    assert np.mean(result.samples["theta_jn"] > np.pi / 2) == pytest.approx(0.5, abs=0.09)


def test_a_loud_binary_that_is_not_located_keeps_its_nearer_distances(direct):
    """One detector measures only distance over projection, so distances follow the projections, weighed by volume."""
    event = replace(small_event(("L1",), luminosity_distance=15.0), luminosity_distance=(1, 300))
    found = run_fast(problem(event, direct["bns"], **NO_SPINS), FastSettings()).samples["luminosity_distance"]
    sky, azimuth, psi, cosine = np.random.default_rng(0).random((4, 10**6)) * [[1], [np.pi], [np.pi], [1]]
    pattern = ((1 + sky**2) / 2 * np.cos(2 * azimuth) + 1j * sky * np.sin(2 * azimuth)) * np.exp(2j * psi)
    projection = np.hypot(pattern.real * (1 + cosine**2) / 2, pattern.imag * cosine)
    low, median = np.quantile(projection, [0.03, 0.5], weights=projection**3, method="inverted_cdf")
    assert np.mean(found < np.median(found) * low / median) == pytest.approx(0.03, abs=0.012)


@pytest.mark.slow
@pytest.mark.long
def test_an_snr_of_100_gives_the_truth_and_an_error_that_holds(direct):
    loud = problem(small_event(luminosity_distance=16.0), direct["bns"])
    first, second = (run_fast(loud, QUICK, seed) for seed in (0, 1))
    assert first.ln_bayes_factor > 100**2 / 2
    error = np.hypot(first.ln_bayes_factor_error, second.ln_bayes_factor_error)
    assert first.ln_bayes_factor == pytest.approx(second.ln_bayes_factor, abs=3.5 * error)
    # Wilks: twice the log likelihood of posterior draws lies below the truth's by less than a χ² of their freedom.
    truth = INJECTION | {"luminosity_distance": 16.0, "geocent_time": TRIGGER}
    at_truth = exact_ln_likelihood(loud.event, one_row(truth))[0]
    assert abs(first.samples["log_likelihood"].mean() - at_truth) < stats.chi2.isf(1e-3, 12) / 2 - 4
    # The truth lies within the posterior's widths, which are a small part of the prior's.
    widest = {"chirp_mass": 2e-3, "lambda_tilde": 200, "luminosity_distance": 3, "ra": 0.02, "dec": 0.02}
    truth |= {"chirp_mass": chirp_mass_of(1.45, 1.32), "lambda_tilde": lambda_tilde(1.32 / 1.45, 350, 620)}
    for name, limit in widest.items():
        values = first.samples[name]
        assert abs(values.mean() - truth[name]) < 3.5 * values.std() < 3.5 * limit, name


def test_a_hypothesis_outside_the_window_has_no_support(event, direct):
    for run in (run_fast, run_bilby):
        result = run(problem(replace(event, chirp_mass=(1.1, 1.15)), direct["nsbh"]))
        assert (result.status, result.ln_bayes_factor, result.samples) == ("no_support", None, {})


def test_a_hypothesis_that_reaches_the_window_only_nearby_has_its_share_of_the_prior():
    """Its lightest binary is in the window up to a redshift of 0.004, so one draw in a million is."""
    one_eos = toy_set(1)
    prior, m_tov = DirectPrior(Source("nsbh"), UNIFORM, one_eos), one_eos.m_tov[0]
    top = 1.004 * chirp_mass_of(m_tov, 1.0)
    flat = problem(replace(deaf_event((1.1, top)), luminosity_distance=(1, 2000)), prior)
    result = run_fast(flat, QUICK)

    # The allowed masses are a triangle in the corner of a uniform prior.
    distance = np.linspace(1, 30, 3000)
    room = np.maximum(np.log(1.004 / (1 + redshift_at(distance))), 0)
    slopes = 0.6 - 0.2 * np.array([m_tov, 1.0]) / (m_tov + 1)  # of ln chirp mass with each ln mass
    share = room**2 / 2 * m_tov / slopes.prod() / ((5 - m_tov) * (m_tov - 1))
    expected = np.log(np.trapezoid(share * flat.common.priors["luminosity_distance"].prob(distance), distance))
    assert result.ln_bayes_factor == pytest.approx(expected, abs=4 * result.ln_bayes_factor_error)


@pytest.mark.slow
@pytest.mark.long
def test_times_that_were_dropped_too_eagerly_are_summed_after_all(event, direct, monkeypatch):
    usual = run_fast(problem(event, direct["bns"]), QUICK)
    monkeypatch.setattr(binaries, "_IDLE_LN_WEIGHT", 1e-9)
    monkeypatch.setattr(binaries, "TIME_MARGIN", 1e-4)
    cut = run_fast(problem(event, direct["bns"]), QUICK)
    error = np.hypot(usual.ln_bayes_factor_error, cut.ln_bayes_factor_error)
    assert cut.ln_bayes_factor == pytest.approx(usual.ln_bayes_factor, abs=4 * error)


@pytest.mark.slow
def test_failed_checks_give_no_number(event, direct, monkeypatch):
    starved = run_fast(problem(event, direct["bns"]), FastSettings(max_calls=1000))
    assert (starved.status, starved.ln_bayes_factor, starved.parameters) == ("unconverged", None, {})
    assert "sampler.max_calls" in starved.reason and starved.reason_code == "not_converged"
    monkeypatch.setattr(nodes, "FIRST_NODES", 5)
    monkeypatch.setattr(nodes, "_MOST_NODES", 5)
    assert (
        "bilby's exact one"
        in run_fast(problem(event, direct["bns"], **KNOWN_GEOMETRY), FastSettings(max_calls=5000)).reason
    )


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"a_1": [0, 1.5]}, "a_1 must be"),
        ({"dec": 2.0}, "physical range"),
        ({"ra": "__import__('os')"}, "must be a number"),
        ({"ra": {"distribution": "PriorDict"}}, "name of a bilby prior"),
        ({"a_1": {"distribution": "Gaussian", "mu": 0.1, "sigma": 0.1}}, "TruncatedGaussian"),
        ({"geocent_time": [TRIGGER, TRIGGER + 0.9]}, "untapered"),
        ({"spin": 0}, "Unknown common prior"),
    ],
)
def test_bad_common_priors(event, direct, overrides, message):
    with pytest.raises(InputError, match=message):
        problem(event, direct["bns"], **overrides)
