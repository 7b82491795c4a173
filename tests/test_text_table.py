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
    "other order": "radius_km,mass\n12,1.25\n11.5,1.5\n10.75,2\n",
}


@pytest.mark.parametrize("name", VARIANTS)
def test_variants_read_like_the_clean_file(tmp_path, name):
    (path := tmp_path / "étoile table.csv").write_bytes(VARIANTS[name].encode())
    table = read_table(path, "table")
    np.testing.assert_array_equal(table.named("mass"), [1.25, 1.5, 2])
    np.testing.assert_array_equal(table.named("radius_km"), [12, 11.5, 10.75])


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
