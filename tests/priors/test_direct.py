"""The exact priors against brute force."""

from dataclasses import replace

import numpy as np
import pytest
from cases import toy_set
from scipy import stats

from npexp.eos.eos_set import EOSSet
from npexp.errors import InputError
from npexp.inference.population_samples import PopulationSamples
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


OTHERS = {
    "light_bh": (Source("light_bh"), DOUBLE_GAUSSIAN, 0),
    "bbh": (Source("bbh"), UNIFORM, 0),
    "overlap": (Source("nsbh", 8.0, 1.5), DOUBLE_GAUSSIAN, 0),
    "paired bns": (Source("bns"), DOUBLE_GAUSSIAN, 4),
    "paired nsbh": (Source("nsbh"), UNIFORM, 2),
}


@pytest.mark.parametrize("name", OTHERS)
def test_other_sources_and_pairings_against_rejection_sampling(name):
    (source, population, exponent), rng = OTHERS[name], np.random.default_rng(0)
    eos = rng.choice(len(SET), 10_000, p=SET.weight)
    masses, bad = np.zeros((2, len(eos))), np.ones(len(eos), bool)
    while bad.any():
        m_tov = SET.m_tov[eos[bad]]
        holes = (
            m_tov if name == "paired nsbh" else source.minimum_black_hole_mass or 1,
            source.maximum_black_hole_mass or 5,
        )
        masses[:, bad] = [
            star_by_rejection(population, m_tov, rng) if star else rng.uniform(*holes, len(m_tov))
            for star in source.neutron_stars
        ]
        q = masses[1, bad] / masses[0, bad]
        bad[bad] = (q > 1) | (rng.random(len(q)) > q**exponent)
    prior = DirectPrior(source, replace(population, pairing_exponent=exponent), SET)
    found = prior.sample(20_000, rng)
    ours = np.array([found["mass_1_source"], found["mass_2_source"]])
    pairs = [*zip(ours, masses, strict=True), (ours[1] / ours[0], masses[1] / masses[0])]
    pairs.append((SET.m_tov[found["eos_index"]] - ours[0], SET.m_tov[eos] - masses[0]))
    assert min(stats.ks_2samp(*pair).pvalue for pair in pairs) > 1e-3
    assert [bool(found[f"lambda_{body}"].any()) for body in (1, 2)] == list(source.neutron_stars)
    assert np.isfinite(found["lambda_1"] + found["lambda_2"] + prior.masses.ln_density(*ours)).all()
    low, high = np.transpose(prior.bounds)
    trials = stats.qmc.Sobol(2, rng=0).random(2**17) * (high - low) + low
    assert np.exp(prior.masses.ln_density(*trials.T)).mean() * np.prod(high - low) == pytest.approx(1, abs=3e-3)


@pytest.mark.parametrize("columns", [1, 2])
def test_a_population_from_weighted_samples_is_the_one_they_came_from(tmp_path, columns):
    truth, rng = DirectPrior(Source("bns"), DOUBLE_GAUSSIAN, SET), np.random.default_rng(0)
    masses = rng.uniform(1, 2, (40_000, columns))
    weight = np.prod(sum(share * law.pdf(masses) for share, law in LAWS[DOUBLE_GAUSSIAN]), axis=1)
    header = ("Mass", "M1,M2")[columns - 1] + ",Weight"
    np.savetxt(tmp_path / "masses.csv", np.c_[masses, weight], delimiter=",", header=header, comments="")
    population = PopulationSamples.read(tmp_path / "masses.csv").population(Source("bns"), SET.m_tov.max())
    points = np.array([[1.36, 1.32], [1.4, 1.28], [1.8, 1.34], [1.85, 1.7]]).T
    found, expected = (p.masses.ln_density(*points) for p in (DirectPrior(Source("bns"), population, SET), truth))
    # The samples end at 2, which leaves out 5% of each star's law. A kernel holds about 1000 of them, or 100 pairs.
    np.testing.assert_allclose(found - expected, 0.1, atol=3 * (2 / np.sqrt(1000), 1 / np.sqrt(100))[columns - 1])


@pytest.mark.parametrize(
    ("text", "source", "message"),
    [
        ("m1 m2\n" + "1.5 1.3\n" * 40 + "1.4 0.8\n", "bns", "Sample 41 has a neutron star of 0.8"),
        ("m1 m2\n" + "3.5 1.3\n" * 40, "bns", "40 of its samples lie outside"),
        ("m1 m2\n" + "7.5 1.3\n" * 40, "nsbh", "maximum_black_hole_mass"),
        ("mass_1 mass_2 redshift\n" + "1.5 1.3 0.1\n" * 40, "bns", "population.mass_frame"),
        ("1.4\n" * 5, "bns", "needs 30"),
    ],
)
def test_unusable_mass_samples(tmp_path, text, source, message):
    (tmp_path / "masses.txt").write_text(text)
    with pytest.raises(InputError, match=message):
        PopulationSamples.read(tmp_path / "masses.txt").population(Source(source), SET.m_tov.max())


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
