import numpy as np
import pytest

from npexp.eos import metamodel
from npexp.eos.constraints import MaximumMassBound, PulsarMass, constrained
from npexp.eos.drawing import draw_eos_set
from npexp.eos.metamodel_sets import BATCH, draw_metamodel_set, load_draws, save_draws
from npexp.errors import InputError
from npexp.weights import credible_interval

SATURATION, SYMMETRY = (-16.0, 0.0, 230.0, 300.0, -500.0), (32.0, 60.0, -100.0, 0.0, -500.0)
PULSAR = PulsarMass("pulsar", 2.08, 0.14)


def test_the_empirical_parameters_are_the_derivatives_at_saturation():
    x = np.linspace(-0.01, 0.01, 21)
    with metamodel.jax.enable_x64(True):
        symmetric, neutrons = (
            np.array(metamodel._energy_per_nucleon(0.16 * (1 + 3 * x), d, SATURATION, SYMMETRY)) for d in (0, 1)
        )
    for energy, expected in ((symmetric, SATURATION), (neutrons - symmetric, SYMMETRY)):
        np.testing.assert_allclose(
            np.polynomial.polynomial.polyfit(x, energy, 5)[:3] * [1, 1, 2], expected[:3], atol=1e-2
        )


def test_the_proton_fraction_is_in_beta_equilibrium():
    with metamodel.jax.enable_x64(True):
        protons = float(metamodel._proton_fraction(np.array(0.16), SATURATION, SYMMETRY, False))
    electrons = 197.32698 * (3 * np.pi**2 * 0.16 * protons) ** (1 / 3)
    assert electrons == pytest.approx(4 * 32 * (1 - 2 * protons) + 1.29333, rel=1e-6)


def test_draws_are_causal_stable_and_obey_the_first_law():
    pressure, energy, density = metamodel.tables(metamodel.draw_parameters(200, np.random.default_rng(0)))
    speed = np.diff(pressure) / np.diff(energy)
    # The trapezoid rule's error in a step of 3% in density.
    assert (speed > 0).all() and speed.max() < 1 + 1e-3
    potential = (pressure + energy) / density
    middle = (potential[:, 1:] + potential[:, :-1]) / 2
    np.testing.assert_allclose((np.diff(energy) / np.diff(density))[:, -140:], middle[:, -140:], rtol=1e-2)


def test_thinning_keeps_the_posterior_and_the_evidence():
    thinned, plain = draw_metamodel_set([PULSAR], 3000), constrained(draw_metamodel_set([], 8000, seed=1), [PULSAR])
    assert 3000 <= thinned.effective_size < 3003
    error = np.hypot(thinned.diagnostics["ln_evidence_error"], plain.diagnostics["ln_evidence_error"])
    assert thinned.diagnostics["ln_evidence"] == pytest.approx(plain.diagnostics["ln_evidence"], abs=4 * error)
    medians = [credible_interval(found.m_tov, found.weight)["median"] for found in (thinned, plain)]
    assert medians[0] == pytest.approx(medians[1], abs=0.035)  # four standard errors


def test_failed_draws_are_counted():
    parameters = metamodel.draw_parameters(BATCH, np.random.default_rng(0))
    stars, matter = metamodel.solve_parameters(parameters)
    clean = draw_eos_set(lambda _: (stars, matter, parameters), [], 100, 0).diagnostics
    broken = stars | {"lambda": np.where(np.arange(BATCH)[:, None] < 7, np.nan, stars["lambda"])}
    found = draw_eos_set(lambda _: (broken, matter, parameters), [], 100, 0)
    assert found.diagnostics["failed_draws"]["no_stable_stars"] == clean["failed_draws"]["no_stable_stars"] + 7
    assert np.isfinite(found.at_mass("lambda", found.m_tov)).all()


def test_a_constraint_that_no_draw_meets():
    with pytest.raises(InputError, match="meets the constraint impossible"):
        draw_metamodel_set([PULSAR, MaximumMassBound("impossible", minimum=4.9)], 100)


def test_saved_parameters_give_the_same_set(tmp_path):
    drawn = draw_metamodel_set([PULSAR], 600, "paper")
    assert drawn.m_tov.min() >= 2
    save_draws(drawn, tmp_path / "draws.npz", {"variant": "paper"})
    again = load_draws(tmp_path / "draws.npz", 600)
    np.testing.assert_allclose(again.stars["lambda"], drawn.stars["lambda"], rtol=1e-6)
    np.testing.assert_allclose(again.weight, drawn.weight)
