import numpy as np
import pytest
from cases import toy_set
from scipy import stats
from scipy.integrate import quad

from npexp.eos.constraints import MassRadius, MassRadiusSamples, MaximumMassBound, PressureBand, PulsarMass, constrained
from npexp.eos.files import read_eos_set
from npexp.eos.polytropes import piecewise_polytrope
from npexp.eos.sequences import solve_tables
from npexp.errors import InputError

SET = toy_set(5)


def test_pulsar_mass_against_quadrature():
    expected = [quad(stats.norm(2.2, 0.1).pdf, 1, top)[0] / (top - 1) for top in SET.m_tov]
    np.testing.assert_allclose(np.exp(PulsarMass("p", 2.2, 0.1).ln_likelihood(SET)), expected, rtol=1e-8)


def test_soft_bounds_give_the_published_weights(data):
    published = read_eos_set(data / "eos_sets/dietrich2020.npz")
    bounds = [
        MaximumMassBound(str(mass), mass, error=error) for mass, error in ((2.14, 0.1), (2.01, 0.04), (1.908, 0.016))
    ]
    bounds.append(MaximumMassBound("remnant", minimum=-np.inf, maximum=2.16, error=0.17))
    ours = constrained(published.subset(slice(None), weighted=False), bounds)
    np.testing.assert_allclose(ours.weight, published.weight, rtol=1e-3, atol=1e-9)


def test_mass_radius_against_scipy():
    rng = np.random.default_rng(0)
    groups = [rng.multivariate_normal([1.5, radius], [[0.02, 0.1], [0.1, 1.0]], 3000).T for radius in (12, 13)]
    constraint = MassRadius("star", [MassRadiusSamples(*group, np.full(3000, 1 / 3000)) for group in groups])
    kernels = [stats.gaussian_kde(group) for group in groups]
    expected = [
        np.mean([kernel([np.linspace(1, top, 1000), np.full(1000, radius)]).mean() for kernel in kernels])
        for top, radius in zip(SET.m_tov, SET.stars["radius"][:, 0], strict=True)
    ]
    np.testing.assert_allclose(np.exp(constraint.ln_likelihood(SET)), expected, rtol=0.01)


@pytest.mark.parametrize(("low", "high", "expected"), [(0.5, 2.0, 0.0), (2.0, 3.0, -6.0), (0.25, 0.5, -12.0)])
def test_pressure_band(low, high, expected):
    matter = piecewise_polytrope("one power law", 34.4, (3.0, 3.0, 3.0))
    rows = (matter.number_density > 0.15) & (matter.number_density < 0.5)
    curve = np.column_stack([matter.number_density[rows], matter.pressure[rows]])
    band = PressureBand("band", curve * [1, low], curve * [1, high])
    assert band.ln_likelihood(solve_tables([matter])) == pytest.approx(expected, abs=1e-3)


def test_the_evidence_is_the_mean_likelihood():
    found = constrained(SET, [MaximumMassBound("heavy", minimum=np.median(SET.m_tov))])
    assert found.diagnostics["ln_evidence"] == pytest.approx(
        np.log(SET.weight[SET.m_tov >= np.median(SET.m_tov)].sum())
    )
    assert found.conditioned_on == ("heavy",)
    with pytest.raises(InputError, match="twice on heavy"):
        constrained(found, [MaximumMassBound("heavy", minimum=2)])


def test_constraints_that_cannot_be_met_or_applied():
    with pytest.raises(InputError, match="meets the constraint too heavy"):
        constrained(SET, [PulsarMass("fine", 2, 0.1), MaximumMassBound("too heavy", minimum=4)])
    with pytest.raises(InputError, match="needs the pressure"):
        constrained(SET, [PressureBand("band", np.array([[0.1, 1], [0.3, 2]]), np.array([[0.1, 2], [0.3, 9]]))])
