"""The solver against exact stars, an independent integration, and LAL."""

import numpy as np
import pandas as pd
import pytest
from scipy.integrate import quad, solve_ivp

from npexp.eos import units
from npexp.eos.catalogue import IN_LALSUITE
from npexp.eos.files import read_eos_set
from npexp.eos.lal_tables import lal_table
from npexp.eos.matter import Matter
from npexp.eos.sequences import solve_tables, tabulated_set
from npexp.eos.structure import solve

FINE = 1280
DENSITY = 7e-4  # km⁻²
SCALE = 4e-5  # Buchdahl's p*, in km⁻²


def stars_of(pressure, energy, stars):
    """From a table in km⁻², in km."""
    p, e = pressure[None] * units.PER_KM2, energy[None] * units.PER_KM2
    found = {name: values[0] for name, values in solve(p, e, (e + p) / units.BARYON_MASS, stars)[0].items()}
    found["mass"], found["baryon_mass"] = (
        found["mass"] * units.SOLAR_MASS_KM,
        found["baryon_mass"] * units.SOLAR_MASS_KM,
    )
    found["moment_of_inertia"] = found["moment_of_inertia"] * 1e35 * units.SOLAR_MASS_KM / units.SOLAR_MASS_G
    return pd.DataFrame(found).assign(central_pressure=found["central_pressure"] / units.PER_KM2)


def buchdahl_error(stars):
    pressure = np.geomspace(1e-22, 0.9 * SCALE, 60_000)
    found = stars_of(pressure, 12 * np.sqrt(SCALE * pressure) - 5 * pressure, stars)
    compactness = np.sqrt(found.central_pressure / (36 * SCALE))
    radius = (1 - compactness) * np.sqrt(np.pi / (288 * SCALE * (1 - 2 * compactness)))
    return np.abs([found.radius / radius - 1, found.mass / (compactness * radius) - 1]).max()


def test_buchdahl():
    assert buchdahl_error(FINE) < 1e-5


def test_the_order_of_convergence_is_three():
    """Runge-Kutta's fourth order is lowered by the singular point at the centre."""
    errors = [buchdahl_error(stars) for stars in (40, 80, 160)]
    assert -np.polyfit(np.log([40, 80, 160]), np.log(errors), 1)[0] > 2.8


def test_uniform_density():
    pressure = np.geomspace(1e-16, DENSITY, 20_000)
    found = stars_of(pressure, np.full_like(pressure, DENSITY), FINE)
    ratio = found.central_pressure / DENSITY
    compactness = (1 - ((1 + ratio) / (1 + 3 * ratio)) ** 2) / 2
    radius = np.sqrt(3 * compactness / (4 * np.pi * DENSITY))
    np.testing.assert_allclose(found.radius, radius, rtol=1e-5)
    np.testing.assert_allclose(found.mass, compactness * radius, rtol=1e-5)
    for star in found.iloc[::300].itertuples():
        proper = quad(lambda r: 4 * np.pi * r**2 / np.sqrt(1 - 8 * np.pi * DENSITY * r**2 / 3), 0, star.radius)[0]
        rest_mass_density = star.central_density * units.G_PER_CM3 / units.PER_KM2
        assert star.baryon_mass == pytest.approx(rest_mass_density * proper, rel=1e-5)


def textbook_star(central_pressure, layers):
    """In the radius, with the sound speed and explicit jumps. A layer is (ε at p = 0, c_s², pressure at its top)."""
    base, speed, _ = layers[0]
    r, energy = 1e-4, base + central_pressure / speed
    state = [central_pressure, 4 * np.pi / 3 * energy * r**3, 2.0, 0.0]
    for (base, speed, top), outside in zip(layers, [*layers[1:], (0.0, 1.0, 0.0)], strict=True):

        def slopes(r, state, base=base, speed=speed):
            p, m, y, w = state
            e, f = base + p / speed, 1 - 2 * m / r
            g = (m + 4 * np.pi * r**3 * p) / (r**2 * f)
            q = 4 * np.pi * (5 * e + 9 * p + (e + p) / speed) / f - 6 / (r**2 * f) - 4 * g**2
            dy = -(y**2) - y * (1 - 4 * np.pi * r**2 * (e - p)) / f - r**2 * q
            return [
                -(e + p) * g,
                4 * np.pi * r**2 * e,
                dy / r,
                (4 * np.pi * r**2 * (e + p) * (w + 4) / f - w * (w + 3)) / r,
            ]

        def reaches_top(r, state, top=top):
            return state[0] - top

        reaches_top.terminal = True
        path = solve_ivp(slopes, (r, 100), state, events=reaches_top, rtol=1e-11, atol=1e-16)
        r, state = path.t[-1], list(path.y[:, -1])
        jump = base + top / speed - outside[0] - top / outside[1]
        state[2] -= 4 * np.pi * r**3 * jump / (state[1] + 4 * np.pi * r**3 * top)
    _, m, y, w = state
    c = m / r
    shared = (1 - 2 * c) ** 2 * (2 - y + 2 * c * (y - 1))
    d = 2 * c * (6 - 3 * y + 3 * c * (5 * y - 8)) + 4 * c**3 * (13 - 11 * y + c * (3 * y - 2) + 2 * c**2 * (1 + y))
    return m, r, 16 / 15 * shared / (d + 3 * shared * np.log(1 - 2 * c)), r**3 * w / (2 * (w + 3))


@pytest.mark.parametrize(("stars", "tolerance"), [(80, 5e-3), (FINE, 3e-5)])
def test_density_jumps_inside_and_at_the_surface(stars, tolerance):
    transition, core, mantle = 6e-5, (8e-4, 1.0), (3e-4, 1 / 3)
    below, above = np.geomspace(1e-16, transition, 5000), np.geomspace(transition, 5e-3, 5000)
    energy = np.r_[mantle[0] + below / mantle[1], core[0] + above / core[1]]
    found = stars_of(np.r_[below, above], energy, stars).dropna()
    hybrids = found[found.central_pressure > 2 * transition]
    for _, star in hybrids.iloc[:: len(hybrids) // 3].iterrows():
        expected = textbook_star(star.central_pressure, [(*core, transition), (*mantle, 0.0)])
        np.testing.assert_allclose(star[["mass", "radius", "lambda", "moment_of_inertia"]], expected, rtol=tolerance)


def canonical(eos_set):
    return np.column_stack([eos_set.m_tov, eos_set.at_mass("radius", 1.4), eos_set.at_mass("lambda", 1.4)])


def test_against_lal(data):
    table = pd.read_csv(data / "eos_tables/table7.csv").dropna(subset="lalsuite")
    assert sorted(table.lalsuite) == IN_LALSUITE
    miss = np.abs(
        canonical(tabulated_set(list(table.lalsuite))) / table.filter(like="check_").iloc[:, 1:].to_numpy() - 1
    )
    coarse = table.moniker.isin(["sly", "eng", "mpa1"]).to_numpy()
    assert (miss[~coarse] < [0.003, 0.005, 0.02]).all()
    assert (miss[coarse] < [0.01, 0.01, 0.08]).all()


def test_sly_inertia_and_baryon_mass(data):
    sly = read_eos_set(data / "eos_tables/crust/sly.csv")
    assert sly.at_mass("moment_of_inertia", 1.4) == pytest.approx(1.365, abs=1e-3)
    assert sly.at_mass("baryon_mass", 1.4) == pytest.approx(1.546, abs=1e-3)


def test_a_finer_or_noisier_copy_gives_the_same_stars():
    table = lal_table("BSK21")
    rows = np.linspace(0, len(table.pressure) - 1, 9000)
    p, e = (
        np.exp(np.interp(rows, np.arange(len(values)), np.log(values)))
        for values in (table.pressure, table.energy_density)
    )
    # Four digits leave the sound speed of so fine a table all noise.
    rounded = (np.array([float(f"{value:.3e}") for value in values]) for values in (p, e))
    found = canonical(solve_tables([table, Matter.checked("finer", p, e), Matter.checked("noisy", *rounded)]))
    np.testing.assert_allclose(found[1:], found[[0, 0]], rtol=5e-4)


@pytest.mark.parametrize("name", ["SKI5_2009.csv", "macro-SKI5_2009.csv"])
def test_twin_stars_have_exactly_two_branches(data, name):
    twin = read_eos_set(data / "formats/landry_csv" / name)
    ends = [twin.stars["mass"][twin.branch == branch][[0, -1]] for branch in range(twin.branch.max() + 1)]
    assert len(ends) == 2
    np.testing.assert_allclose([ends[0][1], *ends[1]], [1.357, 1.288, 2.084], atol=3e-3)
    first, second = (twin.at_mass("radius", 1.32, branch_choice=choice) for choice in (0.25, 0.75))
    assert first > second + 0.5
    assert np.isnan(twin.at_mass("lambda", 2.1))
