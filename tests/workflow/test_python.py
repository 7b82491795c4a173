"""The Python functions are the command's tasks."""

import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import cases
import hydra
import pandas as pd
import pytest
from cases import QUICK, summary, toy_set

import npexp
from npexp.errors import InputError
from npexp.priors.populations import GAUSSIAN
from npexp.priors.sources import Source

pytestmark = pytest.mark.xdist_group("python")
BAND = {"duration": 4, "minimum_frequency": 110, "maximum_frequency": 800}
SAMPLER = {"sampler": {"effective_samples": 500, "target_error": 0.06}, "flow_arch": {"draws": 30000}}
TOY = ["eos_set=file", "eos_set.path=toy.npz"]
OF_A_JOB = {
    "format_version",
    "seconds",
    "seed",
    "overrides",
    "working_directory",
    "inputs",
    "versions",
    "mlflow_run_id",
    "finished",
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("python")
    toy_set().save(folder / "toy.npz")
    return folder


@pytest.fixture(scope="module")
def loaded():
    return npexp.load_event("simulated_bns", **BAND, luminosity_distance=[10, 115], waveform="XP_matter")


@pytest.fixture(scope="module")
def verdict(loaded, folder):
    return npexp.classify(loaded, population="uniform", eos_set=folder / "toy.npz", odds={"bbh": 3}, **SAMPLER)


def assert_same(found, job):
    written = summary(job)
    assert set(written) - set(found.summary()) <= OF_A_JOB | {"prior", "sampler", "waveform"}
    for key in set(written) & set(found.summary()):
        assert json.loads(json.dumps(found.summary()[key]), parse_constant=lambda _: None) == written[key], key


def test_classify_gives_the_sweeps_numbers_and_notes(verdict, folder):
    sweep = ["source=bns,nsbh,bbh", "population=uniform", "prior=direct", "odds.bbh=3", "hydra.sweep.dir=sweep"]
    printed = cases.npexp(folder, "-m", *QUICK, "event.luminosity_distance=[10,115]", *TOY, *sweep).stdout
    for number, result in enumerate(verdict.results.values()):
        assert_same(result, folder / f"sweep/{number}")
    row = pd.read_csv(folder / "sweep/source_probabilities.csv").iloc[0]
    assert verdict.classes["bns"] == pytest.approx((row.p_bns, row.p_bns_error), rel=1e-12) and repr(verdict) in printed
    assert any("upper edge of luminosity_distance" in note for note in verdict.notes)


def test_constrain_gives_the_commands_numbers_and_notes(loaded, folder, data):
    events = "events=[gw170817,{from: simulated_bns, duration: 4, minimum_frequency: 110, maximum_frequency: 800, "
    events += "luminosity_distance: [10, 115]}]"
    settings = ["task=constrain", "population=uniform", "task.smallest_effective_size=5", f"data_dir={data}"]
    cases.npexp(folder, *QUICK, *TOY, *settings, events, "task.infer_population=false", "hydra.run.dir=both")
    same = {"population": "uniform", "data_dir": data, **SAMPLER}
    task = {"smallest_effective_size": 5, "infer_population": False}
    found = npexp.constrain(["gw170817", loaded], folder / "toy.npz", task=task, **same)
    assert found.status == "ok" and len(found.eos_set.conditioned_on) == 2
    assert_same(found, folder / "both")
    assert found.table().loc["radius_1.4", "median"] == found.parameters["radius_1.4"]["median"]
    assert len(npexp.plot(found).axes) == 9 and "<table" in found._repr_html_()
    with pytest.raises(InputError, match="already conditioned"):
        npexp.infer(loaded, eos_set=found.eos_set)


def test_an_inferred_population_reads_the_strain_as_a_run_under_it_would(loaded, folder):
    """Its one free parameter lies six widths above the peak."""
    alone = npexp.infer(loaded, "bns", "gaussian", folder / "toy.npz", prior="direct", **SAMPLER)
    priors = dict.fromkeys(("means", "widths", "pairing_exponent")) | {"heaviest_star": [1.9, 2.0]}
    task = {"infer_population": True, "selection": False, "event_samples": 500, "smallest_effective_size": 5}
    found = npexp.constrain(
        [loaded], folder / "toy.npz", population="gaussian", population_priors=priors, task=task, **SAMPLER
    )
    error = (found.ln_evidence_error**2 + alone.ln_bayes_factor_error**2 + 0.06**2) ** 0.5
    assert found.ln_evidence == pytest.approx(alone.ln_bayes_factor, abs=3.5 * error) and error < 0.2
    ours, theirs = found.events[0]["parameters"]["mass_1_source"], alone.parameters["mass_1_source"]
    assert ours["median"] == pytest.approx(theirs["median"], abs=0.15 * (theirs["q95"] - theirs["q05"]))


def test_objects_stand_for_names_and_nothing_is_written(loaded, folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    named = npexp.infer(loaded, "bns", "gaussian", folder / "toy.npz", prior="direct", **SAMPLER)
    given = npexp.infer(replace(loaded), Source("bns"), GAUSSIAN, toy_set(), prior="direct", **SAMPLER)
    assert named.ln_bayes_factor == given.ln_bayes_factor > 20 and not list(tmp_path.iterdir())
    assert given.eos_set.m_tov[given.samples["eos_index"]].min() > 2


def test_results_show_themselves(verdict):
    result = replace(verdict.results["bns"], notes=["<b>"])
    assert len(repr(result)) < 150 and f"{result.ln_bayes_factor:.3f}" in repr(result)
    page = result._repr_html_()
    assert "<table" in page and "<img" in page and "<b>" not in page
    assert list(verdict.table().probability) == list(verdict.sources.values())
    legend = npexp.plot([result, verdict.results["bbh"], result], ["mass_ratio", "lambda_tilde"]).legends[0]
    assert [text.get_text().split()[1] for text in legend.texts] == ["bns", "bbh", "bns"]
    with pytest.raises(InputError, match=r"no posterior to plot.*no_support"):
        npexp.plot([result, verdict.results["nsbh"]])


def test_an_event_from_a_file_or_a_mapping_inside_another_hydra_program(loaded, tmp_path):
    (tmp_path / "mine.yaml").write_text("defaults: [simulated_bns, _self_]\nduration: 4\nminimum_frequency: 110")
    with hydra.initialize_config_dir(str(tmp_path), version_base="1.3"):
        from_file = npexp.load_event(tmp_path / "mine.yaml", maximum_frequency=800, waveform="XP_matter")
        assert "duration" not in hydra.compose(overrides=["+other=1"])
    assert (from_file.name, from_file.digest) == ("mine", loaded.digest)
    keys = {"trigger_time": 1.4e9, "chirp_mass": (1.19, 1.22), "injection": cases.INJECTION}
    alone = npexp.load_event(keys, detectors={"L1": {"noise_curve": "AdV_asd"}}, **BAND)
    silent = npexp.load_event("simulated_bns", noise_seed=None, **BAND)
    assert -silent.ln_noise_evidence < -loaded.ln_noise_evidence / 10
    assert repr(alone) == "Event(event: 4 s of L1 at GPS 1400000000.0, 110 to 800 Hz)"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"population": "gausian"}, "population/gausian"),
        ({"sampler": {"target_eror": 0.1}}, "target_eror"),
        ({"sed": 1}, "sed"),
        ({"seed": -1}, "negative"),
        ({"eos_set": Path("nowhere.npz")}, "nowhere.npz does not exist"),
        ({"source": 3}, "source must be"),
    ],
)
def test_bad_arguments_are_named(loaded, settings, message):
    with pytest.raises(InputError, match=message):
        npexp.infer(loaded, **settings)


def test_importing_npexp_imports_no_library():
    script = "import sys, npexp; print({'numpy', 'hydra', 'npexp.workflow'} & set(sys.modules), 'infer' in dir(npexp))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set() True\n"
