"""The exact priors against brute force."""

import numpy as np
import pytest
from cases import toy_set
from scipy import stats

from npexp.eos.eos_set import EOSSet
from npexp.errors import InputError
from npexp.priors.binary import chirp_mass_per_mass_1, lambda_tilde
from npexp.priors.direct import DirectPrior
from npexp.priors.populations import DOUBLE_GAUSSIAN, GAUSSIAN, UNIFORM
from npexp.priors.sources import Source
from npexp.priors.uninformed import UninformedPrior

SET = toy_set(40)
LAWS = {
    UNIFORM: [(1.0, stats.uniform(1, 3))],
    GAUSSIAN: [(1.0, stats.norm(1.33, 0.09))],
    DOUBLE_GAUSSIAN: [(0.65, stats.norm(1.34, 0.07)), (0.35, stats.norm(1.8, 0.21))],
}
hypotheses = pytest.mark.parametrize(("source", "population"), [(s, p) for s in ("bns", "nsbh") for p in LAWS])


def star_by_rejection(population, m_tov, rng):
    mass = np.zeros(len(m_tov))
    while (bad := (mass < 1) | (mass > m_tov)).any():
        shares, laws = zip(*LAWS[population], strict=True)
        draws = np.array([law.rvs(bad.sum(), random_state=rng) for law in laws])
        mass[bad] = draws[rng.choice(len(laws), bad.sum(), p=shares), np.arange(bad.sum())]
    return mass


@hypotheses
def test_draws_follow_the_papers_recipe(source, population):
    rng = np.random.default_rng(0)
    eos = rng.choice(len(SET), 30_000, p=SET.weight)
    star = star_by_rejection(population, SET.m_tov[eos], rng)
    other = star_by_rejection(population, SET.m_tov[eos], rng) if source == "bns" else rng.uniform(SET.m_tov[eos], 5)
    mass_2, mass_1 = np.sort([star, other], axis=0)
    found = DirectPrior(Source(source), population, SET).sample(30_000, rng)
    pairs = [
        (found["mass_1_source"], mass_1),
        (found["mass_2_source"], mass_2),
        (found["mass_2_source"] / found["mass_1_source"], mass_2 / mass_1),
        (found["lambda_2"], SET.at_mass("lambda", mass_2, eos)),
        (SET.m_tov[found["eos_index"]] - found["mass_1_source"], SET.m_tov[eos] - mass_1),
    ]
    assert min(stats.ks_2samp(*pair).pvalue for pair in pairs) > 1e-3
    assert (found["lambda_1"] == 0).all() if source == "nsbh" else (found["lambda_1"] <= found["lambda_2"]).all()


@hypotheses
def test_the_mass_density_is_the_sum_over_the_set_even_in_its_tails(source, population):
    mass_2, mass_1 = np.sort(
        np.random.default_rng(0).uniform(0.9, [[2.6], [2.6 if source == "bns" else 5.2]], (2, 500)), axis=0
    )
    expected = np.zeros(500)
    for weight, top in zip(SET.weight, SET.m_tov, strict=True):
        held = sum(share * (law.cdf(top) - law.cdf(1)) for share, law in LAWS[population])
        first, second = (
            sum(s * law.pdf(m) for s, law in LAWS[population]) * ((m >= 1) & (m <= top)) / held
            for m in (mass_1, mass_2)
        )
        expected += weight * second * (2 * first if source == "bns" else stats.uniform(top, 5 - top).pdf(mass_1))
    found = DirectPrior(Source(source), population, SET).masses.ln_density(mass_1, mass_2)
    np.testing.assert_allclose(np.exp(found), expected, rtol=1e-9)


def test_twin_branches_are_picked_independently_with_equal_odds():
    stars = {"mass": np.array([[0.9, 1.6, 1.2, 2.1]]), "lambda": np.array([[900.0, 900, 100, 100]])}
    prior = DirectPrior(Source("bns"), UNIFORM, EOSSet.from_sequences(stars))
    tides = prior.tides(np.full(20_000, 1.5), np.full(20_000, 1.3), np.random.default_rng(0).normal(size=(20_000, 2)))
    counts = np.unique(2 * tides["lambda_1"] + tides["lambda_2"], return_counts=True)[1]
    assert len(counts) == 4 and stats.chisquare(counts).pvalue > 1e-3


def test_a_table_that_starts_above_the_lightest_star_is_refused():
    stars = {"mass": np.array([[1.2, 2.0]]), "lambda": np.array([[900.0, 10]])}
    with pytest.raises(InputError, match="EOS number 1 lacks stable stars"):
        DirectPrior(Source("bns"), UNIFORM, EOSSet.from_sequences(stars))


def test_the_uninformed_prior_is_normalised_and_flat():
    prior, rng = UninformedPrior(Source("bns"), (1.0, 1.5)), np.random.default_rng(0)
    mass_1, mass_2 = rng.uniform(0, [[6], [2]], (2, 400_000))
    latent = rng.normal(size=(400_000, 2))
    density = np.exp(prior.ln_weight(mass_1, mass_2, latent))
    assert 12 * density.mean() == pytest.approx(1, abs=4 * 12 * density.std() / np.sqrt(400_000))
    q = np.full(400_000, 0.7)
    tides = prior.tides(1.2 / chirp_mass_per_mass_1(q), 1.2 * q / chirp_mass_per_mass_1(q), latent)
    counts = np.histogram2d(tides["lambda_1"], tides["lambda_2"], 20, [[0, 5000]] * 2)[0]
    assert counts.sum() == 400_000 and stats.chisquare(counts.ravel()).pvalue > 1e-3
    assert stats.spearmanr(latent[:, 0], lambda_tilde(q, *tides.values())).statistic == pytest.approx(1)


def test_a_heavy_star_rests_on_few_eoss():
    prior, tops = DirectPrior(Source("bns"), GAUSSIAN, SET), np.sort(SET.m_tov)
    assert prior.supporting_size([1.4], [1.3]) == pytest.approx(SET.effective_size)
    assert prior.supporting_size([tops[-2:].mean()], [1.3]) == pytest.approx(1)
