"""Classification from samples of a known likelihood, against that likelihood's mean over each hypothesis."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from cases import toy_set

import npexp
from npexp.errors import InputError
from npexp.priors.binary import chirp_mass_of, chirp_mass_per_mass_1, lambda_tilde
from npexp.priors.direct import DirectPrior
from npexp.priors.populations import ASTROPHYSICAL
from npexp.priors.sources import Source
from npexp.weights import ln_mean_and_error, resample

EOS_SET, SOURCES = toy_set(), ("bns", "nsbh", "bbh")
CHIRP_MASSES = (1.9, 2.1)


def likelihood(binaries, tidal):
    """The mass ratio trades off against the spin, as in a real inspiral."""
    q = binaries["mass_2_source"] / binaries["mass_1_source"]
    chirp_mass = chirp_mass_of(binaries["mass_1_source"], binaries["mass_2_source"])
    chi_eff = (binaries["a_1"] * binaries["cos_tilt_1"] + q * binaries["a_2"] * binaries["cos_tilt_2"]) / (1 + q)
    tides = lambda_tilde(q, binaries["lambda_1"], binaries["lambda_2"])
    scores = [(chirp_mass - 2) / 0.025, (q - 0.6) / 0.2, (chi_eff + 0.4 * (q - 0.6)) / 0.1, tidal * (tides - 100) / 300]
    return np.exp(-np.square(scores).sum(axis=0) / 2), chi_eff


def spins(rng, count, largest):
    sizes = {f"a_{body}": rng.uniform(0, limit, count) for body, limit in enumerate(largest, 1)}
    return sizes | {f"cos_tilt_{body}": rng.uniform(-1, 1, count) for body in (1, 2)}


def posterior(tidal=False, largest=(0.99, 0.99), size=8000, count=2_000_000):
    """Under a prior that is flat in the source-frame masses."""
    rng = np.random.default_rng(0)
    q, chirp_mass = rng.uniform(0.05, 1, count), rng.uniform(*CHIRP_MASSES, count)
    mass_1 = chirp_mass / chirp_mass_per_mass_1(q)
    draws = {"mass_1_source": mass_1, "mass_2_source": q * mass_1, **spins(rng, count, largest)}
    draws |= {f"lambda_{body}": tidal * rng.uniform(0, 5000, count) for body in (1, 2)}
    weight, draws["chi_eff"] = likelihood(draws, tidal)
    table = pd.DataFrame(draws).iloc[resample(weight * mass_1**2 / chirp_mass, size, rng)]
    return table if tidal else table.drop(columns=["lambda_1", "lambda_2"])


@cache
def truth(tidal):
    rng, terms = np.random.default_rng(1), {}
    for name in SOURCES:
        prior = DirectPrior(Source(name), ASTROPHYSICAL, EOS_SET)
        q, chirp_mass = rng.uniform(0.05, 1, 400_000), rng.uniform(*CHIRP_MASSES, 400_000)
        mass_1 = chirp_mass / chirp_mass_per_mass_1(q)
        weight = np.exp(prior.masses.ln_density(mass_1, q * mass_1)) * mass_1**2 / chirp_mass
        draws = {"mass_1_source": mass_1, "mass_2_source": q * mass_1}
        draws |= prior.tides(mass_1, q * mass_1, rng.standard_normal((len(q), 2)))
        draws |= spins(rng, len(q), [0.4 if star else 0.99 for star in prior.source.neutron_stars])
        terms[name] = ln_mean_and_error(np.nan_to_num(weight * likelihood(draws, tidal)[0]))[0] + np.log(
            prior.masses.odds
        )
    return {name: np.exp(term) / np.exp(list(terms.values())).sum() for name, term in terms.items()}


def classified(table, tmp_path, keys=None, **settings):
    table.to_csv(tmp_path / "pe.csv", index=False)
    return npexp.classify({"posterior": tmp_path / "pe.csv", **(keys or {})}, eos_set=EOS_SET, **settings)


@pytest.mark.parametrize(
    ("tidal", "by_chi_eff", "lighter_spin"),
    [(False, False, 0.99), (False, True, 0.99), (True, False, 0.99), (False, False, 0.05)],
)
def test_probabilities_are_those_of_the_likelihood(tmp_path, tidal, by_chi_eff, lighter_spin):
    table = posterior(tidal, (0.99, lighter_spin))
    verdict = classified(table.drop(columns=table.filter(regex="^a_|tilt")) if by_chi_eff else table, tmp_path)
    for name, chance in truth(tidal).items():
        found, error = verdict.classes[name]
        assert found == pytest.approx(chance, abs=4 * np.hypot(error, 0.003)) and error < 0.04
    assert verdict.results["nsbh"].summary()["event"] == "pe" and "against a flat prior" in repr(
        verdict.results["nsbh"]
    )


@pytest.fixture(scope="module")
def table():
    return posterior()


def test_a_source_that_the_samples_exclude_counts_as_zero(tmp_path, table):
    heavier = table.assign(mass_1_source=2.5 * table.mass_1_source, mass_2_source=2.5 * table.mass_2_source)
    verdict = classified(heavier, tmp_path)
    assert verdict.classes["bbh"][0] > 0.9 and verdict.classes["bns"] == (0, 0)
    assert verdict.results["bns"].reason_code == "excluded_by_samples"
    in_gap = heavier[["mass_1_source", "mass_2_source"]].map(lambda mass: 3 < mass < 5).any(axis=1).mean()
    assert 0 < verdict.mass_gap_probability < in_gap  # the mass function has a dip there


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ("mass_2_source / mass_1_source > 0.75", "the mass ratio below 0.75"),
        ("mass_1_source < 2.8", "the mass ratio below"),
        ("mass_2_source < 1.6", "the mass ratio above"),
    ],
)
def test_a_prior_that_cuts_off_what_could_matter_is_refused(tmp_path, table, query, words):
    verdict = classified(table.query(query), tmp_path, population="uniform")
    assert not verdict.classes and words in verdict.reason


def test_a_cut_where_the_population_has_little_is_harmless(tmp_path, table):
    whole, cut = (classified(own, tmp_path).classes["nsbh"][0] for own in (table, table.query("mass_1_source < 3")))
    assert cut == pytest.approx(whole, abs=0.05)


def test_low_spins_serve_only_hypotheses_of_low_spins(tmp_path):
    slow = posterior(largest=(0.05, 0.05), count=300_000)
    assert "spin above 0.05" in classified(slow, tmp_path).reason
    assert classified(slow, tmp_path, common_priors=dict.fromkeys(("a_1", "a_2"), (0, 0.05))).classes


def test_two_stars_without_spins_may_have_had_low_ones(data):
    def verdict(name, **prior):
        event = {"posterior": data / f"posteriors/gw190425/{name}.csv", "sampling_prior": prior}
        return npexp.classify(event, eos_set=EOS_SET)

    assert "state event.sampling_prior.maximum_spin" in verdict("low_spin_PhenomPNRT").reason
    assert "spin above 0.05" in verdict("low_spin_PhenomPNRT", maximum_spin=[0.05, 0.05]).reason
    assert 0.5 < verdict("high_spin_PhenomPNRT_gwtc2p1").classes["bns"][0] < 0.99


def test_few_samples_and_a_missed_signal_give_no_answer(tmp_path, table):
    assert "effective samples" in classified(table[:110], tmp_path).reason
    heavier = table.assign(mass_1_source=4 * table.mass_1_source, mass_2_source=2 * table.mass_2_source)
    assert "maximum_black_hole_mass" in classified(heavier, tmp_path, population="uniform").reason


@pytest.mark.parametrize(
    ("keys", "settings", "words"),
    [
        ({}, {"population": "uninformed"}, "uninformed"),
        ({}, {"common_priors": {"ra": 1.0}}, "their own priors on ra"),
        ({}, {"common_priors": {"a_1": 0.0}}, "fixed spin"),
        ({"sampling_prior": {"maximum_spin": [0.5, 0.5]}}, {}, "spins above"),
    ],
)
def test_what_samples_cannot_serve_is_refused(tmp_path, table, keys, settings, words):
    with pytest.raises(InputError, match=words):
        classified(table, tmp_path, keys, **settings)
