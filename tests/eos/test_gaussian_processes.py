import numpy as np
import pytest
from scipy import stats
from scipy.linalg import block_diag

from npexp.eos import units
from npexp.eos.catalogue import CATALOGUE, catalogue_table
from npexp.eos.gp import families, hyperparameters, tables
from npexp.eos.gp.conditioning import Ensemble, Hyperparameters
from npexp.eos.gp.process import Process
from npexp.eos.gp.sets import composition_mixture, draw_gp_set
from npexp.eos.lal_tables import lal_table
from npexp.eos.matter import Matter
from npexp.eos.polytropes import piecewise_polytrope
from npexp.errors import InputError

SETTINGS = Hyperparameters(sigma=1.5, length=0.6, sigma_obs=0.4, multiplier=2.0)


def kernel(x, other, sigma, length):
    return sigma**2 * np.exp(-((x[:, None] - other) ** 2) / (2 * length**2))


def member(x, seed):
    mean = 24 - 0.7 * x + 0.3 * np.random.default_rng(seed).normal() * np.sin(x + seed)
    return Process(x, mean, kernel(x, x, 0.1, 0.5) + 1e-3 * np.eye(len(x)))


MEMBERS = [member(np.linspace(25.5 + seed / 3, 34 + seed / 2, 30 + 3 * seed), seed) for seed in range(3)]


def dense(data, noise, x, degree=3):
    """Equations 2.22 to 2.24 of Rasmussen and Williams, around a polynomial fit."""
    known, values = (np.concatenate(part) for part in zip(*data, strict=True))
    trend = np.polynomial.Polynomial.fit(known, values, degree)
    cross = kernel(x, known, *SETTINGS[:2])
    gain = np.linalg.solve(kernel(known, known, *SETTINGS[:2]) + block_diag(*noise), cross.T).T
    return trend(x) + gain @ (values - trend(known)), kernel(x, x, *SETTINGS[:2]) - gain @ cross.T


def test_conditioning_and_cross_validation_against_dense_algebra():
    ensemble, anchor = Ensemble(MEMBERS, anchored=True), np.linspace(np.log(1e9), np.log(1e11), 100)
    data = [*((process.x, process.mean) for process in MEMBERS), (anchor, np.full(100, 6.0))]
    noise = [p.covariance + 4 * s + 0.16 * np.eye(len(s)) for p, s in zip(MEMBERS, ensemble.scatter, strict=True)]
    noise.append(np.diag((np.exp(anchor) / 6e10) ** 5))

    mean, factor = ensemble.conditioned(SETTINGS, tables.X)
    expected_mean, expected_covariance = dense(data, noise, tables.X)
    np.testing.assert_allclose(mean, expected_mean, atol=1e-4)
    np.testing.assert_allclose(factor @ factor.T, expected_covariance, atol=1e-5)

    expected = 0.0
    for i, left_out in enumerate(MEMBERS):
        mean, covariance = dense(data[:i] + data[i + 1 :], noise[:i] + noise[i + 1 :], left_out.x)
        expected += stats.multivariate_normal(mean, covariance + left_out.covariance).logpdf(left_out.mean)
    assert ensemble.ln_cross_validation(SETTINGS) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("shared_points", [False, True])
def test_the_scatter_on_a_common_grid_is_equation_5(shared_points):
    members = [member(MEMBERS[0].x, seed) for seed in range(4)]
    expected = members[0].covariance + np.cov([process.mean for process in members], rowvar=False, bias=True)
    np.testing.assert_allclose(
        Ensemble(members, scatter_on_shared_points=shared_points).scatter[2], expected, atol=1e-12
    )


@pytest.mark.parametrize(("composition", "floor"), [("hadronic", 54.920), ("hyperonic", 29.639), ("quark", 0.010)])
def test_the_scatter_on_shared_points_is_that_of_the_authors_code(data, composition, floor):
    """Its smallest variance, as benchmarks/gp_authors.py finds it there."""
    members = list(families.read_families(data / "eos_tables/gp")[composition].values())
    scatter = Ensemble(members, scatter_on_shared_points=True).scatter
    assert min(own.diagonal().min() for own in scatter) == pytest.approx(floor, abs=1e-3)


@pytest.mark.parametrize("beta", [0.25, 1.0])
def test_hyperparameters_follow_the_tempered_likelihood(beta):
    class Peaked:
        def ln_cross_validation(self, settings):
            return -(((settings.length - 0.7) / 0.02) ** 2) / 2 - (np.log(settings.sigma / 2) / 0.1) ** 2 / 2

    draws = [
        hyperparameters.draw_hyperparameters(Peaked(), hyperparameters.WIDE, beta, np.random.default_rng(s))
        for s in range(12)
    ]
    lengths = np.concatenate(draws)[:, 1]
    assert lengths.mean() == pytest.approx(0.7, abs=0.3 * 0.02 / np.sqrt(beta))
    assert lengths.std() == pytest.approx(0.02 / np.sqrt(beta), rel=0.2)


def test_a_smooth_table_gives_its_own_phi():
    pressure = np.geomspace(1e9, 1e16, 200)
    process = Process.from_table(
        Matter.checked("", pressure * units.G_PER_CM3, (2e7 * pressure**0.5 + pressure) * units.G_PER_CM3)
    )
    miss = process.mean - np.log(1e7 * np.exp(-process.x / 2))
    assert np.abs(miss[5:-5]).max() < 0.02
    assert (np.abs(miss) < 4 * np.sqrt(np.diag(process.safe_covariance))).all()


def difference(ours, theirs):
    """Where stars are made: p/c² from 3e12 to 5e14 g/cm³."""
    x = np.linspace(np.log(3e12), np.log(5e14), 60)
    return np.sqrt(np.mean((np.interp(x, ours.x, ours.mean) - np.interp(x, theirs.x, theirs.mean)) ** 2))


@pytest.mark.parametrize("name", ["ski2", "sly"])
def test_single_processes_against_the_authors(data, name):
    theirs = Process.read(data / f"eos_tables/gp/single/gpr_phi-{name}.hdf5")
    assert difference(Process.from_table(lal_table(name)), theirs) < np.median(np.sqrt(np.diag(theirs.covariance))) * 2


@pytest.mark.parametrize(("composition", "family"), [("hadronic", "kde"), ("hadronic", "sly"), ("quark", "alf")])
def test_family_processes_against_the_authors(data, composition, family):
    theirs = families.read_families(data / "eos_tables/gp")[composition][family]
    ours = families.family_process([catalogue_table(name) for name in CATALOGUE[composition][family]])
    assert difference(ours, theirs) < np.median(np.sqrt(np.diag(theirs.covariance))) * 2


def test_the_authors_hyperparameters_lie_in_the_agnostic_hyperprior(data):
    files = families.hyperparameter_files(data / "eos_tables/gp/families")
    settings, degree = hyperparameters.read_hyperparameters(files["quark"])
    rng = np.random.default_rng(0)
    ours = np.array([hyperparameters.AGNOSTIC.at(unit) for unit in hyperparameters.AGNOSTIC.draw(3000, rng)])
    assert (len(settings), degree) == (380, 5)
    np.testing.assert_allclose(np.median(ours, axis=0), np.median(settings, axis=0), rtol=0.3)


def test_every_draw_is_causal_and_stable():
    rng = np.random.default_rng(0)
    mixture = composition_mixture("any", {"any": dict(enumerate(MEMBERS))}, 0.0, rng, None, False)[0]
    pressure, energy, density = mixture.draw_tables(500, rng)
    assert (np.diff(pressure) > 0).all() and (np.diff(density) >= -1e-12 * density[:, 1:]).all()
    assert (np.diff(energy) >= np.diff(pressure) * (1 - 1e-6)).all()


def test_a_constant_phi_integrates_to_a_constant_sound_speed():
    pressure, energy, _ = tables.integrate(np.full((1, len(tables.X)), np.log(2)), np.array([0]), np.array([3e11]))
    above = pressure[0] > 3.1e11 * units.G_PER_CM3
    np.testing.assert_allclose(np.diff(energy[0, above]) / np.diff(pressure[0, above]), 3)
    sly = lal_table("SLY")
    assert np.interp(0.1, pressure[0], energy[0]) == pytest.approx(
        np.interp(0.1, sly.pressure, sly.energy_density), rel=0.03
    )


def test_a_set_from_a_users_own_tables(tmp_path):
    for name, (p1, gamma) in {
        "stiff/a": (34.6, 3.0),
        "stiff/b": (34.7, 2.8),
        "soft/c": (34.4, 3.0),
        "soft/d": (34.35, 3.2),
    }.items():
        matter = piecewise_polytrope(name, p1, (gamma,) * 3)
        (tmp_path / name).parent.mkdir(exist_ok=True)
        np.savetxt(tmp_path / f"{name}.dat", np.column_stack([matter.pressure, matter.energy_density]) / units.PER_M2)
    drawn = draw_gp_set(families.families_from_tables(tmp_path), beta=1.0, size=400)
    stiff, radius = drawn.labels["composition"] == "stiff", drawn.at_mass("radius", 1.4)
    assert len(drawn) == 400 and drawn.weight[stiff].sum() == pytest.approx(0.5)
    assert drawn.m_tov.min() >= 1.93 and np.median(radius[stiff]) > np.median(radius[~stiff]) + 1
    assert (drawn.stars["mass"][:, 0] < 1).all() and np.nanmin(drawn.stars["central_density"]) > 0.79 * 2.8e14


def test_bad_family_folders(tmp_path):
    with pytest.raises(InputError, match="has none"):
        families.read_families(tmp_path)
    (tmp_path / "gpr_gpr_quark-x.hdf5").write_text("text")
    with pytest.raises(InputError, match=r"quark-x\.hdf5 is not a process"):
        families.read_families(tmp_path)
