"""A sweep's files are read before its first job."""

from pathlib import Path

import hydra
import numpy as np
import pytest
from cases import configured_job, npexp, toy_set

from npexp.workflow.cli import input_checks
from npexp.workflow.inputs.entries import write_out

TOY = ["eos_set=file", "eos_set.path=toy.npz"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("npexp.workflow.inputs.downloads.fetch", lambda *_: pytest.fail("A file was downloaded."))
    toy_set().save("toy.npz")
    Path("tables").mkdir()
    for name in ("bad.txt", "bad.npz", "bad.hdf5", "tables/bad.dat"):
        Path(name).write_text("no\nnumbers\n")


def faults(*jobs):
    configs = [configured_job(Path.cwd(), *overrides).config for overrides in jobs]
    with hydra.initialize_config_module("npexp.conf", version_base="1.3"):
        for config in configs:
            write_out(config)
    return input_checks.faults(configs, Path("outputs"))


def test_bad_files_in_the_last_jobs_stop_the_first(tmp_path):
    sweep = ["eos_set=file", "eos_set.path=toy.npz,missing.npz,bad.npz", "seed=0,1", "hydra.sweep.dir=sweep"]
    done = npexp(tmp_path, "-cd", ".", "-m", *sweep, check=False)
    assert done.returncode == 1 and "No job of the sweep was started" in done.stderr and "Traceback" not in done.stderr
    assert done.stderr.count("missing.npz does not exist") == 1 and "bad.npz" in done.stderr
    assert [path.name for path in tmp_path.glob("sweep/*") if path.name != ".lock"] == []


@pytest.mark.parametrize(
    "overrides",
    [
        ["eos_set=file", "eos_set.path=tables"],
        [*TOY, "eos_set.weights=bad.txt"],
        ["eos_set.extra_constraints=[{kind: mass_radius, samples: [bad.txt]}]"],
        ["population=file", "population.path=bad.txt"],
        ["event.detectors.V1.strain=bad.hdf5"],
        ["event.detectors.V1.psd=bad.txt", "event.detectors.V1.noise_curve=null"],
        ["event.detectors.V1.calibration=bad.txt"],
        ["task=constrain", "event.posterior=bad.hdf5"],
        ["task=constrain", "events=[gw170817,{posterior: bad.txt}]"],
        ["task=campaign", "campaign.hypotheses=[{eos_set: {from: file, path: bad.npz}}]"],
    ],
)
def test_every_kind_of_file_is_read(overrides):
    (fault,) = faults(overrides)
    assert "bad." in fault


def test_good_published_and_unused_files_pass_and_each_is_read_once(monkeypatch):
    pressure = np.geomspace(1e-3, 1e3, 200)
    np.savetxt(
        "eos.csv",
        np.c_[pressure, 150 * pressure**0.4 + pressure],
        delimiter=",",
        header="p_mev_fm3,e_mev_fm3",
        comments="",
    )
    read, paths = input_checks.read_eos_set, []
    monkeypatch.setattr(input_checks, "read_eos_set", lambda path, *rest: paths.append(path) or read(path, *rest))
    monkeypatch.setattr("npexp.eos.sequences.solve_tables", lambda *_: pytest.fail("Stars were solved."))
    jobs = [
        TOY,
        [*TOY, "source=nsbh", "event=gw170817"],
        ["eos_set=psrs_nicer"],
        ["eos_set=file", "eos_set.path=eos.csv"],
    ]
    assert faults(*jobs, ["population=uninformed", "eos_set=file", "eos_set.path=bad.npz"]) == []
    assert paths == [Path("toy.npz")]
