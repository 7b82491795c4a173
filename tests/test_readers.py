"""Every reader of text gives the clean file's result for the ways in which files are really saved."""

import gzip
import json
import re
from dataclasses import astuple

import bilby
import h5py
import numpy as np
import pandas as pd
import pytest
from cases import configured_job
from scipy import stats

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
from npexp.inference.settings import SamplingPrior
from npexp.priors.sources import Source
from npexp.sample_columns import read_columns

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
    "R": lambda lines: [
        " ".join(f'"{name}"' for name in lines[0].split(",")),
        *(f'"{i}" {line.replace(",", " ")}' for i, line in enumerate(lines[1:], 1)),
    ],
    "decimal commas": lambda lines: [line.replace(",", ";").replace(".", ",") for line in lines],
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
    for name in ("w", "logwt", "logw", "importance_weight", "probability", "count"):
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


def test_each_detector_takes_its_column(tmp_path):
    header = "Freq (Hz)\tLIGO_Hanford_PSD (1/Hz)\tL1\tVirgo_PSD (1/Hz)"
    np.savetxt(path := tmp_path / "all.dat", np.c_[FREQUENCY, np.full((50, 3), [1e-46, 2e-46, 3e-46])], header=header)
    found = [read_psd(path, SEGMENT, detector=name)[0] for name in ("H1", "L1", "V1")]
    assert found == pytest.approx([1e-46, 2e-46, 3e-46], rel=1e-9, abs=0)
    with pytest.raises(InputError, match="no column for K1"):
        read_psd(path, SEGMENT, detector="K1")


@pytest.mark.parametrize("filler", [np.inf, np.nan])
def test_a_spectrum_may_be_infinite_outside_the_band(tmp_path, filler):
    np.savetxt(path := tmp_path / "psd.txt", np.c_[FREQUENCY, np.where(FREQUENCY < 20, filler, 1e-46)])
    np.testing.assert_allclose(read_psd(path, SEGMENT), 1e-46)
    with pytest.raises(InputError, match="inside the band"):
        read_psd(path, Segment(0, 4, 15, 500))


def saved(path, **columns):
    pd.DataFrame(columns).to_csv(path / "table.csv", index=False)
    return path / "table.csv"


GRID, LAW = np.linspace(0.8, 2.6, 361), stats.norm(1.33, 0.09)


@pytest.mark.parametrize(("name", "mass"), [("PDF", np.geomspace(2.6, 0.8, 400)), ("counts", GRID), ("p(m)", GRID)])
def test_a_tabulated_density_is_not_read_as_samples(tmp_path, name, mass):
    path = saved(tmp_path, **{"mass [Msun]": mass, name: 1e4 * LAW.pdf(mass)})
    points = np.array([1.1, 1.33, 1.5, 1.7])
    found = PopulationSamples.read(path).population(Source("bns"), 2.3).table.ln_density(points)
    np.testing.assert_allclose(found - found[1], LAW.logpdf(points) - LAW.logpdf(1.33), atol=0.02)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"mass": GRID, "f": LAW.pdf(GRID)}, "f may be a density or a count"),
        ({"mass": GRID, "mass_pdf": LAW.pdf(GRID)}, "mass_pdf may be a density or a count"),
        ({"mass": GRID**2, "count": 1}, "not evenly spaced"),
        ({"mass": 10 * GRID, "pdf": 1.0}, "only 0% of its density"),
        (PAIRS | {"pdf": WEIGHT["weight"]}, "pdf may hold weights"),
    ],
)
def test_a_column_that_may_be_a_density_is_refused(tmp_path, columns, message):
    with pytest.raises(InputError, match=message):
        PopulationSamples.read(saved(tmp_path, **columns)).population(Source("bns"), 2.3)


def test_a_catalogue_of_stars_is_read_as_samples(tmp_path):
    path = saved(tmp_path, id=np.arange(200), pulsar="J0", mass=PAIRS["mass_1_source"], mass_err=0.1, radius=12.0)
    np.testing.assert_allclose(PopulationSamples.read(path).masses[:, 0], PAIRS["mass_1_source"])


def test_a_headerless_file_is_read_by_its_layout(tmp_path):
    np.savetxt(path := tmp_path / "chain.txt", [[0.5, 70, 1.4, 12, 9], [0.25, 71, 1.5, 13, 9]], header="a b c d e")
    columns = read_columns(path, "file", ("mass", "radius"), "weight - mass radius ...")[1]
    np.testing.assert_equal(columns, {"weight": [0.5, 0.25], "mass": [1.4, 1.5], "radius": [12, 13]})
    with pytest.raises(InputError, match=r"has 5 columns, but its layout .* names 2"):
        read_columns(path, "file", ("mass", "radius"), "radius mass")


M1, M2 = PAIRS.values()
TIDES = {"lambda_1": RNG.uniform(0, 500, 200), "lambda_2": RNG.uniform(0, 900, 200)}
BILBY = {"mass_1": M1, "mass_2": M2, "luminosity_distance": RNG.uniform(100, 900, 200), **TIDES}
CHIRP, LN_L = (M1 * M2) ** 0.6 / (M1 + M2) ** 0.2, 500 - RNG.chisquare(15, 200) / 2
SHARED_NAMES = {"distance": BILBY["luminosity_distance"], "lambda1": TIDES["lambda_1"], "lambda2": TIDES["lambda_2"]}
LALINFERENCE = {"mc": CHIRP, "q": M2 / M1, "logl": LN_L, "logw": -LN_L / 9, **SHARED_NAMES}


def in_hdf5(folder, members, **attributes):
    with h5py.File(folder / "result.hdf", "w") as file:
        file.update(members)
        file.attrs.update(attributes)
    return folder / "result.hdf"


def pycbc(folder, columns, **attributes):
    return in_hdf5(folder, {f"samples/{name}": values for name, values in columns.items()}, **attributes)


def records(columns):
    return pd.DataFrame(columns).to_records(index=False)


DIALECTS = {
    "pycbc": lambda folder: pycbc(folder, {"mass1": M1, "mass2": M2, **SHARED_NAMES}),
    "pycbc's q and leftover weight": lambda folder: pycbc(
        folder, {"mchirp": CHIRP, "q": M1 / M2, "logwt": LN_L, **SHARED_NAMES}, filetype="posterior_file"
    ),
    "lalinference": lambda folder: saved(folder, **LALINFERENCE),
    "lalinference hdf5": lambda folder: in_hdf5(
        folder, {"lalinference/lalinference_nest/posterior_samples": records(LALINFERENCE)}
    ),
    "flat hdf5": lambda folder: in_hdf5(folder, BILBY),
    "names that mean something else": lambda folder: saved(folder, **BILBY, time="noon", q=np.nan),
}


@pytest.mark.parametrize("name", DIALECTS)
def test_other_programs_posteriors(tmp_path, name):
    expected = EventSamples.read(saved(tmp_path, **BILBY))
    found = EventSamples.read(DIALECTS[name](tmp_path))
    for field in ("masses", "tides", "weight"):
        np.testing.assert_allclose(getattr(found, field), getattr(expected, field), rtol=1e-9)


def test_a_samplers_raw_output_is_not_taken_for_a_posterior(tmp_path):
    with pytest.raises(InputError, match="logw may hold weights"):
        EventSamples.read(saved(tmp_path, **LALINFERENCE | {"logl": np.linspace(0, 500, 200)}))
    with pytest.raises(InputError, match="pycbc_inference_extract_samples"):
        EventSamples.read(pycbc(tmp_path, {"mass1": M1.reshape(4, 50)}))
    columns = {"srcmass1": M1, "srcmass2": M2, "lambda2": TIDES["lambda_2"], "logwt": LN_L}
    found = EventSamples.read(pycbc(tmp_path, columns, filetype="dynesty_file", static_params=["lambda1"], lambda1=0))
    np.testing.assert_allclose(found.weight / found.weight.max(), np.exp(LN_L - LN_L.max()))
    assert not found.tides[:, 0].any()


def test_real_layouts(shared, data):
    assert len(EventSamples.read(shared / "cases/files/pycbc_posterior.hdf").weight) == 500
    assert EventSamples.read(shared / "cases/files/posterior_thousands.csv").tides[0].tolist() == [2652, 7448]
    for name in ("formats/pycbc_posterior_GW200115.hdf", "posteriors/GW200105_pyEFPE.h5"):
        with pytest.raises(InputError, match="has no tides"):
            EventSamples.read(data / name)


def with_priors(folder, layout, priors):
    texts = {name: repr(prior) for name, prior in priors.items()}
    if layout == "pesummary.h5":
        analytic = {f"Low/priors/analytic/{name}": np.array([text], dtype="S") for name, text in texts.items()}
        return in_hdf5(folder, {"Low/posterior_samples": records(BILBY), **analytic})
    if layout == "pesummary.json":
        samples = {"parameter_names": list(BILBY), "samples": np.column_stack(list(BILBY.values())).tolist()}
        (folder / layout).write_text(json.dumps({"Low": {"posterior_samples": samples, "priors": {"analytic": texts}}}))
    else:
        result = bilby.core.result.Result(
            posterior=pd.DataFrame(BILBY), priors=priors, search_parameter_keys=list(priors), outdir=str(folder)
        )
        result.save_to_file(str(folder / layout), overwrite=True)
    return folder / layout


@pytest.mark.parametrize("layout", ["pesummary.h5", "pesummary.json", "bilby.hdf5", "bilby.json"])
def test_recorded_priors_are_used(tmp_path, layout):
    uniform, plain = bilby.core.prior.Uniform, saved(tmp_path, **BILBY)
    priors = {"chirp_mass": uniform(1, 2), "mass_ratio": uniform(0.1, 1), "lambda_1": uniform(0, 600)}
    path = with_priors(tmp_path, layout, priors | {"lambda_2": uniform(0, 1e4)})
    found = EventSamples.read(path)
    np.testing.assert_allclose(found.weight, EventSamples.read(plain, SamplingPrior("chirp_mass_and_ratio")).weight)
    assert found.largest_tides == (600, 1e4) and EventSamples.read(plain).largest_tides == (5000, 5000)
    assert EventSamples.read(path, SamplingPrior(maximum_lambda=[700, 950])).largest_tides == (700, 950)

    priors |= {"chirp_mass": bilby.gw.prior.UniformInComponentsChirpMass(1, 2)}
    priors |= {"mass_ratio": bilby.gw.prior.UniformInComponentsMassRatio(0.1, 1)}
    found = EventSamples.read(with_priors(tmp_path, layout, priors))
    np.testing.assert_allclose(found.weight, EventSamples.read(plain).weight)
    for prior in (bilby.core.prior.LogUniform(1, 900), uniform(300, 900)):
        with pytest.raises(InputError, match=r"lambda_2 .*cannot divide out"):
            EventSamples.read(with_priors(tmp_path, layout, priors | {"lambda_2": prior}))
