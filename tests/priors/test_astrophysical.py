"""One population of stars and holes, against its published formula."""

import numpy as np
import pytest
from cases import toy_set
from scipy import stats

from npexp.errors import InputError
from npexp.priors.direct import DirectPrior
from npexp.priors.flow import PARAMETERS, load_flow
from npexp.priors.flow_settings import FlowSettings
from npexp.priors.populations import ASTROPHYSICAL
from npexp.priors.sources import Source

SET = toy_set(40)
SOURCES = ("bns", "nsbh", "bbh")


def joint(first, second):
    def low(mass, edge, sharpness):
        return 1 / (1 + (mass / edge) ** sharpness)

    def single(m):
        dip = 1 - 0.97 * (1 - low(m, 2.72, 50)) * low(m, 6.13, 50)
        return (m / 6.13) ** np.where(m < 6.13, -2.16, -1.46) * dip * (1 - low(m, 1.16, 50)) * low(m, 54.38, 4.91)

    return single(first) * single(second) * (second / first) ** 1.89 * ~((first > 60) & (second < 2.5))


@pytest.fixture(scope="module")
def priors():
    return {name: DirectPrior(Source(name), ASTROPHYSICAL, SET) for name in SOURCES}


@pytest.fixture(scope="module")
def draws():
    """Masses that are flat in ln m, each pair with an EOS, and their weights under the joint density."""
    unit = stats.qmc.Sobol(3, rng=0).random(2**21)
    second, first = np.sort(100 ** unit[:, :2].T, axis=0)
    m_tov = SET.m_tov[np.searchsorted(np.cumsum(SET.weight), unit[:, 2])]
    return first, second, m_tov, joint(first, second) * first * second * np.log(100) ** 2 / 2


def test_odds_times_each_sources_prior_give_the_joint_population(priors, draws):
    first, second = (values[:2000] for values in draws[:2])
    summed = sum(prior.masses.odds * np.exp(prior.masses.ln_density(first, second)) for prior in priors.values())
    np.testing.assert_allclose(summed, joint(first, second) / draws[3].mean(), rtol=2e-3)
    assert sum(prior.masses.odds for prior in priors.values()) == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize(("source", "stars"), [("bns", 2), ("nsbh", 1), ("bbh", 0)])
def test_a_source_is_a_region_of_the_joint_prior_of_eos_and_masses(priors, draws, source, stars):
    first, second, m_tov, weight = draws
    inside = weight * ((first < m_tov).astype(int) + (second < m_tov) == stars)
    assert priors[source].masses.odds == pytest.approx(inside.sum() / weight.sum(), rel=0.01)
    found = priors[source].sample(100_000, np.random.default_rng(0))
    ours = (np.log(found["mass_1_source"]), np.log(found["mass_2_source"]), SET.m_tov[found["eos_index"]])
    for values, expected in zip(ours, (np.log(first), np.log(second), m_tov), strict=True):
        assert values.mean() == pytest.approx(np.average(expected, weights=inside), abs=0.015 * values.std())
    assert priors[source].eos_probability @ SET.m_tov == pytest.approx(np.average(m_tov, weights=inside), abs=2e-3)


def test_stated_limits_cut_the_population_and_leave_the_rest_as_it_was(priors):
    masses = np.array([8.0, 30.0]), np.array([1.5, 1.5])
    whole, cut = priors["nsbh"].masses, DirectPrior(Source("nsbh", 20.0), ASTROPHYSICAL, SET).masses
    densities = [own.odds * np.exp(own.ln_density(*masses)) for own in (whole, cut)]
    np.testing.assert_allclose(densities[1], densities[0] * [1, 0], rtol=1e-3)
    with pytest.raises(InputError, match="no black hole is lighter"):
        DirectPrior(Source("light_bh"), ASTROPHYSICAL, SET)


def test_its_flow_is_stored_whole(priors, tmp_path):
    from npexp.priors.training import train_flow

    flow = train_flow(priors["nsbh"], FlowSettings(draws=20_000))
    flow.save(tmp_path / "flow.npz")
    loaded, points = load_flow(tmp_path / "flow.npz"), flow.sample(100, np.random.default_rng(0))
    np.testing.assert_array_equal(loaded.ln_prob(points), flow.ln_prob(points))
    assert points[PARAMETERS[0]].max() > 10 and loaded.masses.odds == priors["nsbh"].masses.odds
