import json

import bilby
import h5py
import numpy as np
import pandas as pd
import pytest
from cases import toy_set
from scipy import stats

from npexp.eos.fits import bns_ejecta, maximum_spin_frequency, nsbh_outflow, spin_per_frequency
from npexp.errors import InputError
from npexp.inference.constrain import constrain
from npexp.inference.constrain.mass_integral import MassIntegral
from npexp.inference.density import KernelDensity
from npexp.inference.event_samples import EventSamples
from npexp.inference.findings.components import known_intervals, shares_outside_fits
from npexp.inference.settings import SamplingPrior
from npexp.priors.direct import DirectPrior
from npexp.priors.populations import GAUSSIAN
from npexp.priors.sources import Source

SET = toy_set(2000)


def samples_around(tides, widths, count=4000, seed=0):
    rng = np.random.default_rng(seed)
    masses = rng.normal([1.5, 1.25], 0.01, (count, 2))
    return EventSamples(masses, np.abs(rng.normal(tides, widths, (count, 2))), np.full(count, 1 / count))


def flat_tides(count=20_000):
    rng = np.random.default_rng(0)
    masses, tides = rng.normal([1.5, 1.25], 0.01, (count, 2)), rng.uniform(0, 5000, (count, 2))
    return EventSamples(masses, tides, np.full(count, 1 / count), (5000, 5000))


def test_the_density_integrates_to_one_and_is_unbiased_at_its_boundaries():
    density, tides = KernelDensity.of(flat_tides()), np.linspace(0, 5000, 501)
    for body in (0, 1):
        marginal = density.tide_kernels(body, tides) @ density.weight
        assert np.trapezoid(marginal, tides) == pytest.approx(1, abs=1e-5)
        error = density.tide_kernels(body, tides[:1]).std() / np.sqrt(20_000)
        np.testing.assert_allclose(marginal[[0, -1]], 1 / 5000, atol=4 * error)
        masses = np.linspace(1.1, 1.7, 601)
        assert np.trapezoid(density.mass_kernels(body, masses) @ density.weight, masses) == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize(("spin", "published"), [("low", 0.1247), ("high", 0.0905)])
def test_the_bandwidth_is_the_papers(data, spin, published):
    samples = EventSamples.read(data / f"posteriors/gw170817/{spin}_spin_PhenomPNRT_posterior_samples.dat.gz")
    assert KernelDensity.of(samples).bandwidth == pytest.approx(published, rel=0.05)


def test_repeated_samples_do_not_shrink_the_bandwidth():
    once = samples_around([300, 800], [100, 200], 500)
    twice = EventSamples(np.tile(once.masses, (2, 1)), np.tile(once.tides, (2, 1)), np.full(1000, 1e-3))
    assert KernelDensity.of(twice).bandwidth == pytest.approx(KernelDensity.of(once).bandwidth)


@pytest.mark.parametrize("population", [False, True])
def test_the_integral_over_masses_against_monte_carlo(population):
    eos_set, density = toy_set(3), KernelDensity.of(samples_around([200, 500], [250, 500], 500))
    hypothesis = DirectPrior(Source("bns"), GAUSSIAN, eos_set) if population else None
    found = MassIntegral(density, eos_set, hypothesis).likelihoods()
    masses = stats.qmc.scale(stats.qmc.Sobol(2, rng=0).random(4096), [1.44, 1.19], [1.56, 1.31])
    law = stats.norm(1.33, 0.09)
    prior = 2 * law.pdf(masses).prod(axis=1) / law.sf(1) ** 2 if population else 1
    assert list(found) == (["bns"] if population else ["bns", "nsbh", "light_bh", "bbh"])
    for eos in range(3):
        tides = np.column_stack([eos_set.at_mass("lambda", values, np.full(4096, eos)) for values in masses.T])
        for source, stars in zip(found, ([1, 1], [0, 1], [1, 0], [0, 0]), strict=False):
            expected = 0.12**2 * np.mean(prior * density(np.hstack([masses, tides * stars])))
            assert found[source][eos] == pytest.approx(expected, rel=0.01)


def test_samples_from_a_known_eos_recover_it():
    eos = np.argsort(SET.at_mass("lambda", 1.4))[[1700]]
    truth = np.array([SET.at_mass("lambda", mass, eos)[0] for mass in (1.5, 1.25)])
    found = constrain(SET, KernelDensity.of(samples_around(truth, 0.08 * truth))).summary()["parameters"]
    for name, value in (
        ("lambda_1.4", SET.at_mass("lambda", 1.4, eos)[0]),
        ("lambda_2", truth[1]),
        ("mass_1_source", 1.5),
    ):
        assert found[name]["hdi_low"] < value < found[name]["hdi_high"] < 1.35 * found[name]["hdi_low"]


def test_samples_from_the_prior_alone_return_the_prior():
    posterior = constrain(SET, KernelDensity.of(flat_tides()))
    # About 600 samples lie under each point's kernel, so the density is flat to 4%.
    np.testing.assert_allclose(posterior.likelihood * 5000**2, 1, rtol=0.16)
    assert all(
        source["probability"] == pytest.approx(0.25, rel=0.16) for source in posterior.summary()["sources"].values()
    )


def test_too_few_effective_eoss_give_no_intervals_and_no_event_counts_twice():
    density = KernelDensity.of(samples_around([265, 790], [3, 10]))
    posterior = constrain(toy_set(200), density, "event")
    assert (posterior.summary()["status"], posterior.summary()["parameters"]) == ("unconverged", {})
    with pytest.raises(InputError, match="twice on event"):
        constrain(posterior.eos_set, density, "event")


def test_a_neutron_star_cannot_exceed_its_maximum_mass():
    rng = np.random.default_rng(0)
    samples = EventSamples(
        rng.normal([2.3, 1.25], 0.003, (2000, 2)), rng.uniform(0, 3000, (2000, 2)), np.full(2000, 5e-4)
    )
    found = MassIntegral(KernelDensity.of(samples), SET).likelihoods()
    assert not found["bns"][SET.m_tov < 2.28].any() and found["bns"][SET.m_tov > 2.32].all() and found["nsbh"].all()


def test_fits_at_the_papers_medians():
    mass, speed = bns_ejecta(*np.array([[1.49, 1.46], [1.25, 1.28], [10.88, 12.50], [10.82, 12.51]]), "coughlin")
    np.testing.assert_allclose([*mass, *speed], [6.5e-3, 3.9e-3, 0.257, 0.231], rtol=0.03)
    assert maximum_spin_frequency(1.0, np.array(10.0)) == pytest.approx(1063, abs=1)
    assert 44.05 * spin_per_frequency(1.34, np.array(1.4)) == pytest.approx(
        2 * np.pi * 2.998e10 * 1.4e45 * 44.05 / 6.674e-8 / (1.34 * 1.9884e33) ** 2, rel=1e-3
    )


def test_ejecta_stay_physical_and_inside_their_fits():
    """The first two are the second paper's medians, where Krüger and Foucart's fit gives 6.0e-3 and 6.7e-3 M☉."""
    mass, _ = bns_ejecta(*np.array([[1.49, 1.46, 2.3], [1.25, 1.28, 1.12], [10.88, 12.50, 12], [10.82, 12.51, 12]]))
    np.testing.assert_allclose(mass, [6.0e-3, 6.7e-3, np.nan], rtol=0.03)
    unit = np.random.default_rng(0).random((3, 20_000))
    (second, first), radius = np.sort(0.8 + 2.7 * unit[:2], axis=0), 9 + 7 * unit[2]
    assert np.nanmax(bns_ejecta(first, second, radius, radius)[0]) < 0.2

    # Plunging inside the range and far outside it; disrupted outside it, and inside one fit's range alone.
    holes, spins = np.array([[7.0, 30.0, 1.2, 3.0], [0.0, -0.8, 0.5, 0.5]])
    remnant, ejecta, speed = nsbh_outflow(holes, spins, np.full(4, 1.4), np.full(4, 12.0))
    assert list(remnant[:2]) == list(ejecta[:2]) == [0, 0] and np.isnan([remnant[2], *ejecta[2:], *speed]).all()
    assert 0 < remnant[3] < 0.5
    found = {"remnant_mass": remnant, "ejecta_mass": ejecta[1:]}
    assert shares_outside_fits(found) == pytest.approx({"remnant_mass": 1 / 4, "ejecta_mass": 2 / 3})
    assert {name: own["share"] for name, own in known_intervals(found).items()} == {"remnant_mass": 0.75}


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    drawn = {
        "mass_1": rng.uniform(1.4, 1.6, 200),
        "mass_2": rng.uniform(1.2, 1.4, 200),
        "luminosity_distance": rng.uniform(30, 300, 200),
    }
    drawn |= {"lambda_1": rng.uniform(0, 1000, 200), "lambda_2": rng.uniform(0, 2000, 200)}
    conversion = bilby.gw.conversion
    return pd.DataFrame(
        conversion.generate_source_frame_parameters(
            conversion.generate_tidal_parameters(conversion.generate_mass_parameters(drawn))
        )
    )


DETECTOR = ["mass_1", "mass_2", "luminosity_distance", "lambda_1", "lambda_2"]


def write_bilby(table, path, law=bilby.gw.prior.UniformInComponentsChirpMass):
    ratio = bilby.gw.prior.UniformInComponentsMassRatio if law is not bilby.core.prior.Uniform else law
    priors = {"chirp_mass": law(1, 2), "mass_ratio": ratio(0.125, 1), "lambda_2": bilby.core.prior.Uniform(0, 5000)}
    result = bilby.core.result.Result(
        posterior=table, priors=priors, search_parameter_keys=list(priors), outdir=str(path.parent)
    )
    result.save_to_file(str(path))


def write_pesummary(table, path):
    with h5py.File(path, "w") as file:
        file["C01:Low/posterior_samples"], file["version/pesummary"] = table.to_records(index=False), "1.0"


SWAPPED = ["mass_2", "mass_1", DETECTOR[2], "lambda_2", "lambda_1"]
EFFECTIVE = ["chirp_mass", "mass_ratio", "redshift", "luminosity_distance", "lambda_tilde", "delta_lambda_tilde"]
WRITERS = {
    "detector.csv": lambda table, path: table[DETECTOR].to_csv(path, index=False),
    "swapped.csv": lambda table, path: table[DETECTOR].set_axis(SWAPPED, axis=1).to_csv(path, index=False),
    "effective.csv": lambda table, path: table[EFFECTIVE].to_csv(path, index=False),
    "lvk.dat.gz": lambda table, path: table[DETECTOR].set_axis(
        ["m1_detector_frame_Msun", "m2_detector_frame_Msun", "luminosity_distance_Mpc", "lambda1", "lambda2"], axis=1
    ).to_csv(path, sep=" ", index=False),
    "bilby.hdf5": write_bilby,
    "bilby.json": write_bilby,
    "pesummary.h5": write_pesummary,
    "pesummary.json": lambda table, path: path.write_text(
        json.dumps({"Low": {"posterior_samples": {"parameter_names": list(table), "samples": table.values.tolist()}}})
    ),
}  # fmt: skip


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_source_frame_likelihood(tmp_path, table, name):
    WRITERS[name](table, tmp_path / name)
    found = EventSamples.read(tmp_path / name)
    np.testing.assert_allclose(found.masses, table[["mass_1_source", "mass_2_source"]], rtol=1e-5)
    np.testing.assert_allclose(found.tides, table[["lambda_1", "lambda_2"]], rtol=1e-6)
    np.testing.assert_allclose(found.weight, (1 + table.redshift) ** -2 / ((1 + table.redshift) ** -2).sum(), rtol=1e-5)


def test_the_sampling_prior_is_divided_out(tmp_path):
    """Draws that are flat in chirp mass and mass ratio become flat in the masses."""
    rng = np.random.default_rng(0)
    drawn = {
        "chirp_mass": rng.uniform(1, 2, 50_000),
        "mass_ratio": rng.uniform(0.125, 1, 50_000),
        "luminosity_distance": 1e-3,
    }
    table = pd.DataFrame(drawn | {"lambda_1": 1.0, "lambda_2": 2.0})
    write_bilby(table, tmp_path / "result.hdf5", bilby.core.prior.Uniform)
    table.to_csv(tmp_path / "result.csv")
    for found in (
        EventSamples.read(tmp_path / "result.hdf5"),
        EventSamples.read(tmp_path / "result.csv", SamplingPrior("chirp_mass_and_ratio")),
    ):
        low = found.weight[table.mass_ratio < 0.4].sum()
        assert low == pytest.approx(bilby.gw.prior.UniformInComponentsMassRatio(0.125, 1).cdf(0.4), abs=0.01)


def test_weighted_samples_keep_their_weights(tmp_path, table):
    table[["mass_1_source", "mass_2_source", "lambda_1", "lambda_2"]].assign(Weight=np.arange(200)).to_csv(
        tmp_path / "a.csv", index=False
    )
    np.testing.assert_allclose(EventSamples.read(tmp_path / "a.csv").weight, np.arange(200) / 19900)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        (["mass_1_source", "mass_2_source", "lambda_1"], "needs lambda_1 and lambda_2.*columns are .*mass_1_source"),
        (["mass_1", "mass_2", "lambda_1", "lambda_2"], "frame can be told.*columns are .*mass_1"),
        (["mass_1_source", "lambda_1", "lambda_2"], "needs mass_1_source and mass_2_source"),
    ],
)
def test_missing_columns_are_named(tmp_path, table, columns, message):
    table[columns].to_csv(tmp_path / "a.csv", index=False)
    with pytest.raises(InputError, match=message):
        EventSamples.read(tmp_path / "a.csv")
