import gzip

import numpy as np
import pytest
from cases import toy_set

from npexp.eos import units
from npexp.eos.eos_set import EOSSet
from npexp.eos.files import read_eos_set
from npexp.eos.lal_tables import _files, lal_table
from npexp.eos.polytropes import piecewise_polytrope
from npexp.eos.sequences import solve_tables
from npexp.eos.table_formats import read_eos_file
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


def love_numbers(mass, radius, tide):
    return 1.5 * tide * (1.476625 * mass.astype(float) / radius) ** 5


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
    "n, e, p": lambda folder, _: write(folder / "eos.csv", [N, E, P], "n,e,p", delimiter=","),
    "n, e, p, unnamed": lambda folder, _: write(folder / "eos.dat", [N, E, P]),
    "g/cm3, unnamed": lambda folder, _: write(folder / "eos.dat", LANDRY.T[[1, 2, 0]]),
    "nmma matter": lambda folder, _: write(
        folder / "eos.dat", [N, E, P, P / E], "# density  energy_density  pressure  cs2  [All in nuclear units]"
    ),
    "greek with units": lambda folder, _: write(
        folder / "eos.dat", [E / GRAMS, P / DYNES], "ε (g/cm³)  P (dyn cm⁻²)", encoding="utf-16"
    ),
    "SI in a row of units": lambda folder, _: write(
        folder / "eos.dat", [P / DYNES / 10, E / GRAMS * 1e3], "pressure energy_density\n[Pa] [kg/m^3]"
    ),
    "names that leave out the row number": lambda folder, _: write(
        folder / "eos.dat",
        [np.arange(len(N)), N, E / GRAMS, P / DYNES, (E + P) / N],
        "# n_B [1/fm^3] eps[g/cm^3] P[dyn/cm^2] chemical potential [MeV]",
    ),
    "nmma stars": lambda folder, stars: write(
        folder / "1.dat",
        [stars[1], stars[0], stars[2], 20 * stars[0] ** 4],
        "# Radius[km]  Mass[Solar Mass] Lambda Pc[MeV fm-3]",
    ),
    "stars in another order, unnamed": lambda folder, stars: write(folder / "1.dat", [stars[2], *stars[:2]]),
    "stars in metres": lambda folder, stars: write(
        folder / "1.dat", [stars[0], 1e3 * stars[1], stars[2]], "M [M☉]\tR [m]\tΛ", encoding="utf-8"
    ),
    "love numbers": lambda folder, stars: write(folder / "1.dat", [*stars[:2], love_numbers(*stars)], "M R k2"),
}


@pytest.fixture(scope="module")
def solved():
    return solve_tables([MATTER])


@pytest.fixture(scope="module")
def stars(solved):
    return [solved.stars[quantity][solved.branch >= 0] for quantity in ("mass", "radius", "lambda")]


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_gives_the_same_stars(tmp_path, solved, stars, name):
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


def scaled(row, factor):
    rows = LANDRY.copy()
    rows[row, 2] *= factor
    return rows


def swapped(rows):
    rows = rows.copy()
    rows[[400, 420]] = rows[[420, 400]]
    return rows


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (swapped(LANDRY), "eos.csv, line 403: the pressure is not monotonic, by enough to change the stars"),
        (LANDRY * GRAMS, "eos.csv is in unrecognisable units"),
        (LANDRY * [1, 1, GRAMS / DYNES], "eos.csv is in unrecognisable units"),
        (LANDRY * 1000, "eos.csv .* units"),
        (LANDRY[LANDRY[:, 0] < 1.2e15], "eos.csv never reaches a maximum mass"),
        (LANDRY[LANDRY[:, 0] < 1e14], "or holds only a crust"),
        (LANDRY[:, [1, 0, 2]], "first law: the energy per baryon falls with density"),
        (LANDRY[:, [2, 1, 0]], "the order of its columns"),
        (LANDRY * [1, 1, 1.6], "first law: the baryon density is"),
        (scaled(400, 0.3), "line 402: the pressure is not monotonic"),
        (scaled(100, 100), "line 103: the pressure is not monotonic"),
        (scaled(400, 1e4), "line 403: the pressure is not monotonic"),
        (scaled(30, -1), "line 32: the pressure is negative"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_tables(tmp_path, rows, message):
    with pytest.raises(InputError, match=message):
        read_eos_set(write_landry(tmp_path, rows))


@pytest.mark.parametrize(
    ("columns", "header", "message"),
    [
        (lambda m, r, tide: [r, m, love_numbers(m, r, tide)], "", "does not fit the compactness.*k2"),
        (lambda m, r, tide: [r, m, np.log(tide)], "R M Lambda", "does not fit the compactness"),
        (lambda m, r, tide: [m, tide * m**5 / 1e3], "M lambda", "is not possible for a star"),
        (lambda m, r, tide: [1e3 * r, m, tide], "R M Lambda", "radius of 11682.*give km"),
        (lambda m, r, tide: [1e5 * r, m, tide], "", "give km"),
        (lambda m, r, tide: [r, 2e30 * m, tide], "R M Lambda", "maximum mass is 4.1e.30"),
        (lambda m, r, tide: [r, m], "", "no tides"),
        (lambda m, r, tide: [m, r], "M R", "no tides"),
        (lambda m, r, tide: [m, 1.1 * m, r, tide], "", "other columns fit as well"),
        (lambda m, r, tide: [r, m, np.r_[tide[:-1], np.nan]], "", "column 3 is not a finite number"),
        (lambda *_: [LANDRY[:, 1], P / DYNES], "rho P", "of energy or of rest mass"),
        (lambda *_: [N, np.r_[P[:-1], np.nan], E], "", "line 665: column 2 is not a finite number"),
    ],
)
def test_a_refusal_gives_the_true_cause(tmp_path, stars, columns, header, message):
    with pytest.raises(InputError, match=message):
        read_eos_set(write(tmp_path / "eos.dat", columns(*stars), header))


def test_arrays_of_stars_are_checked_like_tables(tmp_path, stars):
    with pytest.raises(InputError, match="give km"):
        read_eos_set(write_jester(tmp_path, [stars[0], 1e3 * stars[1], stars[2]]))


@pytest.mark.parametrize(
    ("rows", "line"),
    [
        (scaled(52, 0.4), 54),
        (np.r_[LANDRY[:180] * [1, 1, 1.02], LANDRY[170:]], 182),
        (np.r_[LANDRY[:-20], LANDRY[-20:] * [1, 1, 0.01]], 646),
    ],
    ids=["a dip", "an overlap", "beyond the heaviest star"],
)
def test_a_step_that_leaves_the_stars_is_repaired_with_a_note(tmp_path, solved, stars, rows, line):
    write(tmp_path / "set/stars.dat", stars)
    read_eos_set(write_landry(tmp_path / "set", rows).parent).save(tmp_path / "set.npz")
    found = read_eos_set(tmp_path / "set.npz")
    assert found.at_mass("radius", 1.4) == pytest.approx(solved.at_mass("radius", 1.4)[0], rel=5e-3)
    (note,) = found.diagnostics["repairs"]
    assert note.startswith(f"eos.csv, line {line}:")


def test_a_published_table_with_a_step_gives_the_stars_of_lalsuites_copy(data):
    found, copy = read_eos_set(data / "formats/compose/qhc18"), solve_tables([lal_table("HQC18")])
    assert found.m_tov == pytest.approx(copy.m_tov, abs=2e-3) and len(found.diagnostics["repairs"]) == 1
    assert found.at_mass("radius", 1.4) == pytest.approx(11.49, abs=0.02)


def test_every_table_of_lalsuite_is_read_whole():
    assert len(_files()) > 100 and not any(read_eos_file(path)[0].repairs for path in _files().values())


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("crust_dip.csv", (1.969, 11.23, None)),
        ("nmma_micro.dat", (1.969, 11.23, None)),
        ("nmma_macro.dat", (2.1, 12.18, 400)),
        ("jester_tabulated.npz", (2.1, 12.18, 400)),
        ("mass_lambda.txt", (2.1, None, 400)),
        ("stars_greek.csv", (1.901, 10.38, 136)),
        ("matter_nep.csv", (2.068, 11.6, None)),
        ("matter_utf16.csv", (2.068, 11.6, None)),
    ],
)
def test_other_projects_layouts(shared, name, expected):
    found = read_eos_set(shared / "cases/files" / name)
    assert found.m_tov == pytest.approx(expected[0], abs=2e-3)
    for quantity, value, error in zip(("radius", "lambda"), expected[1:], (0.02, 0.5), strict=True):
        assert value is None or found.at_mass(quantity, 1.4) == pytest.approx(value, abs=error)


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
