"""Every reader of text gives the clean file's result for the ways in which files are really saved."""

import gzip
import re
from dataclasses import astuple

import numpy as np
import pandas as pd
import pytest
from cases import configured_job

from npexp.eos.constraints import MassRadiusSamples
from npexp.eos.files import read_eos_set
from npexp.eos.lal_tables import lal_table
from npexp.eos.table_formats import read_eos_file
from npexp.errors import InputError
from npexp.gw.noise import read_psd
from npexp.gw.segment import Segment
from npexp.inference.event_samples import EventSamples
from npexp.inference.parameters import tidal_combinations
from npexp.inference.population_samples import PopulationSamples

RNG, SLY, SEGMENT = np.random.default_rng(0), lal_table("SLY"), Segment(0, 4, 30, 500)
MASS, FREQUENCY = np.linspace(0.9, 2.1, 30), np.geomspace(10, 1000, 50)
PAIRS = {"mass_1_source": RNG.uniform(1.4, 1.6, 200), "mass_2_source": RNG.uniform(1.2, 1.4, 200)}
WEIGHT = {"weight": RNG.uniform(0.5, 1, 200)}


def rows(*columns):
    """Of samples, whose order means nothing."""
    return np.unique(np.column_stack(columns).round(10), axis=0)


def with_weights(path):
    np.savez(path.with_name("set.npz"), mass=np.tile(MASS, (200, 1)), **{"lambda": np.tile(900 / MASS**6, (200, 1))})
    return read_eos_set(path.with_name("set.npz"), path).weight


# Columns, the reader, and the changes that would alter the file's meaning.
READERS = {
    "matter": (
        {"n_fm3": SLY.number_density, "p_mev_fm3": SLY.pressure, "e_mev_fm3": SLY.energy_density},
        lambda path: np.unique(np.array(astuple(read_eos_file(path)[0])[1:4]), axis=1),
        (),
    ),
    "stars": (
        {"radius": 13 - MASS, "mass": MASS, "lambda": 3000 / MASS**6},
        lambda path: [read_eos_set(path).at_mass(name, 1.4) for name in ("radius", "lambda")],
        (),
    ),
    "spectrum": ({"frequency": FREQUENCY, "psd": 1e-46 * (1 + 50 / FREQUENCY)}, lambda p: read_psd(p, SEGMENT), ()),
    "weights": ({"eos": np.arange(200.0), **WEIGHT}, with_weights, ("descending", "repeated row")),
    "mass-radius": (
        {"mass": RNG.normal(1.4, 0.1, 200), "radius": RNG.normal(12, 1, 200), **WEIGHT},
        lambda path: rows(*vars(MassRadiusSamples.read(path)).values()),
        ("repeated row",),
    ),
    "population": (PAIRS | WEIGHT, lambda p: rows((own := PopulationSamples.read(p)).masses, own.weight), ()),
    "posterior": (
        PAIRS | WEIGHT | {"lambda_1": RNG.uniform(0, 500, 200), "lambda_2": RNG.uniform(0, 900, 200)},
        lambda path: rows((own := EventSamples.read(path)).masses, own.tides, own.weight),
        ("repeated row",),
    ),
}
CHANGES = {
    "tabs": lambda lines: [line.replace(",", "\t") for line in lines],
    "spaces": lambda lines: ["  " + line.replace(",", "   ") for line in lines],
    "windows": lambda lines: ["\ufeff" + lines[0] + "\r", *(line + "\r" for line in lines[1:])],
    "title, comments and empty lines": lambda lines: [
        "My second try",
        "# by Ada",
        "",
        *lines[:3],
        "",
        "# !",
        *lines[3:],
        "",
    ],
    "upper case": lambda lines: [line.upper() for line in lines],
    "other column order": lambda lines: [",".join(line.split(",")[::-1]) for line in lines],
    "fortran": lambda lines: [re.sub(r"e(?=[+-]\d)", "D", line) for line in lines],
    "descending": lambda lines: [lines[0], *lines[:0:-1]],
    "repeated row": lambda lines: [*lines[:12], *lines[11:]],
    "gzip": lambda lines: lines,
}


@pytest.mark.parametrize("reader", READERS)
def test_files_as_they_are_saved(tmp_path, reader):
    columns, read, meaningful = READERS[reader]
    lines = [",".join(columns), *(",".join(f"{x:.12e}" for x in row) for row in zip(*columns.values(), strict=True))]
    (tmp_path / "clean.csv").write_text("\n".join(lines))
    for name in [name for name in CHANGES if name not in meaningful]:
        path, contents = tmp_path / f"é {name}.txt{'.gz' * (name == 'gzip')}", "\n".join(CHANGES[name](lines)).encode()
        path.write_bytes(gzip.compress(contents) if name == "gzip" else contents)
        np.testing.assert_allclose(read(path), read(tmp_path / "clean.csv"), rtol=1e-8, err_msg=name)


@pytest.mark.parametrize("reader", ["mass-radius", "population", "posterior"])
@pytest.mark.parametrize("suffix", [".npz", ".csv"])
def test_weighted_samples_are_never_read_as_equal(tmp_path, reader, suffix):
    columns, read, _ = READERS[reader]

    def with_column(name, values):
        table = {key.title(): own for key, own in columns.items() if key != "weight"} | {name: values}
        path = tmp_path / f"{name}{suffix}"
        np.savez(path, **table) if suffix == ".npz" else pd.DataFrame(table).to_csv(path, index=False)
        return read(path)

    weight = columns["weight"] / columns["weight"].max()
    clean = with_column("weight", weight)
    assert clean[:, -1].max() / clean[:, -1].min() == pytest.approx(1 / weight.min(), rel=1e-6)
    for name, values in (("Weights", weight), ("log_weight", np.log(weight)), ("ln_weights", np.log(weight) - 900)):
        np.testing.assert_allclose(with_column(name, values), clean, rtol=1e-7)
    for name in ("w", "logwt", "importance_weight"):
        with pytest.raises(InputError, match=f"{name} may hold weights"):
            with_column(name, weight)
    with pytest.raises(InputError, match="finite"):
        with_column("weight", np.r_[weight[1:], np.inf])


@pytest.mark.parametrize("name", ["weight", "Weights"])
def test_an_npz_set_has_its_weights_in_any_letter_case(tmp_path, name):
    stars = {"Mass": np.tile(MASS, (2, 1)), "Lambda": np.tile(900 / MASS**6, (2, 1))}
    np.savez(tmp_path / "set.npz", **stars, **{name: [3, 1]})
    assert read_eos_set(tmp_path / "set.npz").weight.tolist() == [0.75, 0.25]


def test_a_total_mass_beside_a_binarys_is_not_taken_for_a_stars(tmp_path):
    np.savez(tmp_path / "population.npz", mass=sum(PAIRS.values()), **PAIRS)
    assert (list(PAIRS.values()) == PopulationSamples.read(tmp_path / "population.npz").masses.T).all()


def test_a_spectrum_is_picked_by_name_from_several_columns(tmp_path):
    np.savetxt(tmp_path / "both.txt", np.c_[np.full((50, 2), [3e-24, 4e-46]), FREQUENCY], header="ASD PSD frequency")
    found = [read_psd(tmp_path / "both.txt", SEGMENT, amplitude)[0] for amplitude in (True, False)]
    assert found == pytest.approx([9e-48, 4e-46], rel=1e-9, abs=0)
    np.savetxt(tmp_path / "unclear.txt", np.c_[25 * np.arange(50), FREQUENCY, np.full(50, 4e-46)], header="row nu psd")
    with pytest.raises(InputError, match="`frequency`"):
        read_psd(tmp_path / "unclear.txt", SEGMENT)


def test_an_event_file_from_windows_with_lower_case_detectors(tmp_path):
    (tmp_path / "é vents/event").mkdir(parents=True)
    text = "\ufeff# mine\r\n\r\ntrigger_time: 1.4e9\r\ndetectors:\r\n  h1: {}\r\n  L1: {}\r\n"
    (tmp_path / "é vents/event/mine.yaml").write_bytes(text.encode())
    event = configured_job(
        tmp_path, f"hydra.searchpath=['{tmp_path}/é vents']", "event=mine", "event.name=mine"
    ).config.event
    assert (event.trigger_time, list(event.detectors)) == (1.4e9, ["H1", "L1"])


@pytest.mark.parametrize(("values", "amplitude"), [(3e-24, False), (1e-47, True)])
def test_an_asd_is_not_taken_for_a_psd_even_without_strain(tmp_path, values, amplitude):
    np.savetxt(tmp_path / "noise.txt", np.c_[FREQUENCY, np.full(50, values)])
    with pytest.raises(InputError, match="as `asd`"):
        read_psd(tmp_path / "noise.txt", SEGMENT, amplitude)


def test_a_black_holes_tide_is_zero_after_conversion(tmp_path):
    masses, tide = {**PAIRS, "mass_1_source": PAIRS["mass_1_source"] + 2}, RNG.uniform(0, 5000, 200)
    effective = tidal_combinations(masses["mass_2_source"] / masses["mass_1_source"], 0 * tide, tide)
    np.savez(
        tmp_path / "samples.npz", **{name: values.astype(np.float32) for name, values in (masses | effective).items()}
    )
    found = EventSamples.read(tmp_path / "samples.npz").tides
    assert not found[:, 0].any() and found[:, 1] == pytest.approx(tide, rel=1e-4)
