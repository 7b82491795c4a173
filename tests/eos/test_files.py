import gzip

import numpy as np
import pytest
from cases import toy_set

from npexp.eos import units
from npexp.eos.eos_set import EOSSet
from npexp.eos.files import read_eos_set
from npexp.eos.polytropes import piecewise_polytrope
from npexp.eos.sequences import solve_tables
from npexp.errors import InputError

SLY_FIT = (34.384, (3.005, 2.988, 2.851))
MATTER = piecewise_polytrope("sly", *SLY_FIT)
P, E, N = MATTER.pressure, MATTER.energy_density, MATTER.number_density
GRAMS, DYNES = units.G_PER_CM3, units.DYN_PER_CM2
LANDRY_HEADER = "energy_densityc2,baryon_density,pressurec2"
LANDRY = np.column_stack([E, N * units.BARYON_MASS, P]) / GRAMS


def write(path, columns, header="", **options):
    path.parent.mkdir(exist_ok=True)
    np.savetxt(path, np.column_stack(columns), header=header, comments="", **options)
    return path


def write_landry(folder, rows=LANDRY):
    return write(folder / "eos.csv", rows.T, LANDRY_HEADER, delimiter=",")


def write_compose(folder):
    index, zero = np.arange(len(N)) + 1, np.zeros(len(N))
    write(folder / "eos/eos.nb", [N], f"1\n{len(N)}")
    write(
        folder / "eos/eos.thermo",
        [zero, index, zero, P / N, *[zero] * 5, E / N / 939.565 - 1, zero],
        "939.565 938.272 1",
    )
    return folder / "eos"


def write_polytrope(folder):
    (folder / "fit.csv").write_text("name,log10_p1,gamma1,gamma2,gamma3\nSLy,34.384,3.005,2.988,2.851\n")
    return folder / "fit.csv"


def write_jester(folder, stars):
    np.savez(folder / "set.npz", masses_EOS=[stars[0]], radii_EOS=[stars[1]], Lambdas_EOS=[stars[2]])
    return folder / "set.npz"


FORMATS = {
    "landry": lambda folder, _: write_landry(folder),
    "descending, with a repeated row": lambda folder, _: write_landry(
        folder, np.insert(LANDRY, 300, LANDRY[300], 0)[::-1]
    ),
    "lal": lambda folder, _: write(folder / "eos.dat", [P / units.PER_M2, E / units.PER_M2]),
    "lal, nine columns": lambda folder, _: write(
        folder / "eos.dat.gz", [np.arange(len(N)), N, E / GRAMS, P / DYNES, *[N] * 5]
    ),
    "rns": lambda folder, _: write(folder / "eosSLY", [E / GRAMS, P / DYNES, 1e20 * N, 1e39 * N], str(len(N))),
    "nuclear units": lambda folder, _: write(folder / "eos.dat", [N, P, E]),
    "compose": lambda folder, _: write_compose(folder),
    "polytrope": lambda folder, _: write_polytrope(folder),
    "nmma": lambda folder, stars: write(folder / "eos/1.dat", [stars[1], stars[0], stars[2]]).parent,
    "landry stars": lambda folder, stars: write(folder / "macro.csv", stars, "M,R,Lambda", delimiter=","),
    "jester": write_jester,
}


@pytest.fixture(scope="module")
def solved():
    return solve_tables([MATTER])


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_gives_the_same_stars(tmp_path, solved, name):
    stars = [solved.stars[quantity][solved.branch >= 0] for quantity in ("mass", "radius", "lambda")]
    found = read_eos_set(FORMATS[name](tmp_path, stars))
    assert found.m_tov == pytest.approx(solved.m_tov, rel=1e-5)
    for quantity in ("radius", "lambda"):
        assert found.at_mass(quantity, 1.4) == pytest.approx(solved.at_mass(quantity, 1.4), rel=1e-4)


def test_a_polytrope_matches_its_published_stars(solved):
    """Table III of Read et al. 2009."""
    assert solved.m_tov == pytest.approx(2.049, abs=2e-3)
    assert solved.at_mass("radius", 1.4) == pytest.approx(11.736, rel=5e-3)


@pytest.mark.parametrize(
    ("name", "m_tov"),
    [
        ("compose/qhc19b", 2.068),
        ("rns/eosFPS", 1.80),
        ("lalsimulation/LALSimNeutronStarEOS_SLY.dat", 2.049),
        ("lalsimulation/LALSimNeutronStarEOS_GPPVA_DD2_BSK24.dat.gz", 2.418),
        ("jester/single_eos.npz", 2.141),
        ("landry_csv", 2.084),
    ],
)
def test_real_files(data, name, m_tov):
    assert read_eos_set(data / "formats" / name).m_tov == pytest.approx([m_tov], abs=2e-3)


def test_nmma_files_pair_with_their_weights(data):
    found, whole = read_eos_set(data / "eos_sets/nmma_example"), read_eos_set(data / "eos_sets/dietrich2020.npz")
    same = whole.subset(np.arange(249, 5000, 250))
    np.testing.assert_allclose(found.m_tov, same.m_tov, rtol=1e-5)
    np.testing.assert_allclose(found.weight, same.weight, rtol=1e-4)
    assert whole.effective_size == pytest.approx(1922, abs=1)
    assert read_eos_set(data / "eos_sets/dietrich2020.npz", "weight_nicer").effective_size == pytest.approx(1280, abs=1)


def test_a_table_without_a_crust_gets_one(data):
    found = read_eos_set(data / "eos_tables/tables/ddme2.csv")
    assert found.labels["crust_added"].tolist() == [True]
    assert found.at_mass("radius", 1.4) == pytest.approx(13.23, rel=5e-3)


@pytest.fixture
def folder(tmp_path):
    stars = toy_set(12).stars
    for i in range(12):
        write(tmp_path / f"set/{i + 1}.dat", [stars[name][i] for name in ("radius", "mass", "lambda")])
    return tmp_path / "set"


def test_stray_files_are_skipped_and_numbers_sort_as_numbers(folder):
    (folder / ".DS_Store").write_bytes(b"\0\1")
    (folder / "README.txt").write_text("Twelve EOSs")
    (folder / "weights.txt.gz").write_bytes(gzip.compress("\n".join(map(str, range(1, 13))).encode()))
    found = read_eos_set(folder)
    np.testing.assert_allclose(found.m_tov, toy_set(12).m_tov)
    np.testing.assert_allclose(found.weight, np.arange(1, 13) / 78)


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1] * 11 + [-1], "line 12"),
        ([np.nan] + [1] * 11, "line 1"),
        ([1] * 11, "12 EOSs but"),
        ([0] * 12, "every weight is zero"),
    ],
)
def test_bad_weights(folder, weights, message):
    with pytest.raises(InputError, match=message):
        read_eos_set(folder, write(folder.parent / "w.dat", [weights]))


def swapped(rows):
    rows = rows.copy()
    rows[[200, 220]] = rows[[220, 200]]
    return rows


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (swapped(LANDRY), "eos.csv, line 203: the pressure is negative or not monotonic"),
        (LANDRY * GRAMS, "eos.csv is in unrecognisable units"),
        (LANDRY * [1, 1, GRAMS / DYNES], "eos.csv is in unrecognisable units"),
        (LANDRY * 1000, "eos.csv .* units"),
        (LANDRY[LANDRY[:, 0] < 1.2e15], "eos.csv never reaches a maximum mass"),
    ],
    ids=["order", "nuclear units", "dynes", "SI", "short"],
)
def test_bad_tables(tmp_path, rows, message):
    with pytest.raises(InputError, match=message):
        read_eos_set(write_landry(tmp_path, rows))


def test_empty_sets(tmp_path):
    with pytest.raises(InputError, match="empty"):
        read_eos_set(tmp_path)
    np.savez(tmp_path / "set.npz", **{"mass": np.empty((0, 80)), "lambda": np.empty((0, 80))})
    with pytest.raises(InputError, match="empty"):
        read_eos_set(tmp_path / "set.npz")


def test_unstable_stars_are_left_out_and_never_bridged():
    mass = np.array([[0.9, 1.2, 1.5, 1.45, 1.4, 1.6, 2.0, 1.9]])
    found = EOSSet.from_sequences({"mass": mass, "lambda": np.array([[8.0, 7, 6, 5, 4, 3, 2, 1]])})
    assert found.branch.tolist() == [[0, 0, 0, 1, 1, 1, -1, -1]]
    assert found.at_mass("lambda", 1.5, branch_choice=0.2) == pytest.approx(6)
    assert found.at_mass("lambda", 1.5, branch_choice=0.7) == pytest.approx(np.sqrt(12))
    assert found.at_mass("lambda", 1.95) == pytest.approx(3 * (2 / 3) ** (7 / 8))


def test_a_saved_set_reads_back_whole(tmp_path, solved):
    solved.save(tmp_path / "set.npz")
    np.testing.assert_equal(read_eos_set(tmp_path / "set.npz").packed(), solved.packed())
