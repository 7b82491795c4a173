import gzip

import numpy as np
import pytest

from npexp.errors import InputError
from npexp.text_table import read_table

CLEAN = "mass,radius_km\n1.25,1.2e1\n1.5,11.5\n2,10.75\n"
VARIANTS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "aligned": CLEAN.replace(",", "    ").replace("\n", "\n  "),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "decimal commas and tabs": CLEAN.replace(",", "\t").replace(".", ","),
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "title and empty rows": "Run of 3 May, second try\n\n" + CLEAN.replace("\n", "\n,\n"),
    "commented header": "# made by hand\n# " + CLEAN.replace(",", " "),
    "header with units": CLEAN.replace("mass,radius_km", "Mass, Radius [km]"),
    "a row of units": CLEAN.replace("\n", "\nMsun,km\n", 1),
    "commented units": "# " + CLEAN.replace(",", " ").replace("\n", "\n# [M_sun] -\n", 1),
    "upper case": CLEAN.upper(),
    "fortran": CLEAN.replace("1.2e1", "1.2D+01"),
    "quoted": '"mass","radius_km"\n"1.25","12"\n"1.5","11.5"\n"2","10.75"\n',
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "decimal commas and spaces": CLEAN.replace(",", " ").replace(".", ","),
    "R": '"mass" "radius_km"\n"1" 1.25 12\n"2" 1.5 11.5\n"7" 2 10.75\n',
    "R's CSV": '"","mass","radius_km"\n"1",1.25,12\n"2",1.5,11.5\n"3",2,10.75\n',
    "spaces in units": CLEAN.replace(",", " ").replace("mass radius_km", "# Mass [Solar Mass] Radius (km)"),
    "symbols": CLEAN.replace("mass,radius_km", "Mass/M☉,Radius/km"),
    "latex": CLEAN.replace("mass,", r"mass [$M_\odot$],"),
    "commas in the header alone": CLEAN.replace(",", " ").replace("mass radius_km", "# mass, radius_km"),
    "other order": "radius_km,mass\n12,1.25\n11.5,1.5\n10.75,2\n",
}


@pytest.mark.parametrize("name", VARIANTS)
def test_variants_read_like_the_clean_file(tmp_path, name):
    (path := tmp_path / "étoile table.csv").write_bytes(VARIANTS[name].encode())
    table = read_table(path, "table")
    np.testing.assert_array_equal(table.named("mass"), [1.25, 1.5, 2])
    np.testing.assert_array_equal(table.named("radius_km"), [12, 11.5, 10.75])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
def test_encodings(tmp_path, encoding):
    (path := tmp_path / "table.txt").write_text("# Étoiles à neutrons\np [MeV/fm³]\tn\n1.5\t2\n", encoding=encoding)
    assert read_table(path, "table").named("p_mev_fm3").tolist() == [1.5]


def test_greek_letters_are_spelled_out(tmp_path):
    (path := tmp_path / "table.csv").write_text(
        "Λ₁,Λ̃,δΛ̃,ρ_c,ϵ,$\\tilde{\\Lambda}_2$\n1,2,3,4,5,6.5\n", encoding="utf-8"
    )
    names = ["lambda1", "lambda_tilde", "delta_lambda_tilde", "rho_c", "epsilon", "lambda_tilde_2"]
    assert read_table(path, "table").names == names


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('m,x\n1.5,"2,652"\n1.25,161\n1.5,"1,000,000.5"\n', [2652, 161, 1000000.5]),
        ('m,x\n1.512,"2,652"\n1.251,161\n', [2652, 161]),
        ("m\tx\n1.5\t2,652\n1.25\t161\n", [2652, 161]),
        ("m;x\n1,5;2.652\n1,25;161\n", [2652, 161]),
        ("m;x\n1,5;2,652\n1,25;1.161,5\n", [2.652, 1161.5]),
        ("m;x\n1,5;2\u202f652,5\n1,25;−1\n", [2652.5, -1]),
        ("m\tx\n1,512\t2,652\n1,251\t1,161\n", [2.652, 1.161]),
        ('m,x\n"1,5","2,652"\n"1,25",161\n', [2.652, 161]),
        ("x\n1,6201\n2\n1,5\n", [1.6201, 2, 1.5]),
        ("x\n1.4\n1.4\n1.4\n1.4\n", [1.4] * 4),
        ("m,x\n1,6201\n2,5\n", [6201, 5]),
        ("m x\n1.5 0.25-100\n1.25 1\n", [0.25e-100, 1]),
    ],
)
def test_marks_for_decimals_and_thousands(tmp_path, text, expected):
    (path := tmp_path / "table.csv").write_text(text, encoding="utf-8")
    np.testing.assert_allclose(read_table(path, "table").named("x"), expected, rtol=1e-12)


def test_gzip(tmp_path):
    (path := tmp_path / "table.csv.gz").write_bytes(gzip.compress(CLEAN.encode()))
    assert read_table(path, "table").named("mass")[-1] == 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no rows"),
        ("mass,radius_km\n", "no rows of numbers"),
        (CLEAN.replace("11.5", "oops"), "line 3"),
        (CLEAN.replace("1.2e1", "oops"), "line 2"),
        (CLEAN.replace("11.5", "nan"), "line 3"),
        (CLEAN.replace("1.5,11.5", "1.5"), "line 3"),
        (CLEAN.replace("1.5,11.5", "1.5,11.5,3"), "line 3"),
        ("radius_km\n2,652\n161\n1,511\n", "line 2: 2,652 may have a decimal mark or one for thousands"),
        ("radius_km,Radius [km]\n1.5,2\n", "2 different columns named radius_km"),
        ("radius_km\nabout 12\n11\n10\n", "line 2"),
        ("PK\3\4\0\0\1" * 9, "is not text"),
        (CLEAN.replace("radius_km", "size"), "needs a column named radius_km"),
    ],
)
def test_faults_are_named(tmp_path, text, message):
    (path := tmp_path / "table.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_table(path, "table").named("radius_km")


@pytest.mark.parametrize("cell", ["#DIV/0!", "#N/A", "n/a", "", "about 1"])
@pytest.mark.parametrize("line", [2, 3])
def test_a_damaged_row_is_never_dropped(tmp_path, cell, line):
    rows = ["mass,radius", "1,12", "1.5,12", "2,11"]
    rows[line - 1] = f"{cell},12"
    (tmp_path / "table.csv").write_text("\n".join(rows))
    with pytest.raises(InputError, match=f"line {line}"):
        read_table(tmp_path / "table.csv", "table").named("mass")


def test_an_empty_last_column_leaves_the_others_their_names(tmp_path):
    (tmp_path / "table.csv").write_text("mass,radius,lambda\n1,12,\n2,11,\n")
    assert read_table(tmp_path / "table.csv", "table").names == ["mass", "radius"]
