"""With a second core, tracking and figures are done in another process."""

import os

import pytest
from cases import QUICK, npexp, summary, toy_set

from npexp.workflow.jobs.store import Store

pytestmark = pytest.mark.slow
SWEEP = ["-m", *QUICK, "eos_set=file", "eos_set.path=toy.npz", "prior=direct", "population=uniform", "seed=0,1"]


def test_a_second_core_changes_no_number_and_loses_no_record(tmp_path):
    for workers in (1, 2):
        (folder := tmp_path / str(workers)).mkdir()
        toy_set().save(folder / "toy.npz")
        npexp(folder, *SWEEP, f"workers={workers}", "hydra.sweep.dir=sweep", cold=True)
    store = Store(folder / "outputs")
    runs = store.finished_runs(store.sweep_id(None), None)
    for job in "01":
        alone, helped = (summary(tmp_path / f"{workers}/sweep/{job}") for workers in (1, 2))
        assert helped["parameters"] == alone["parameters"] and runs[job] == helped["mlflow_run_id"]
        assert "corner.png" in [artifact.path for artifact in store.client.list_artifacts(runs[job])]
    assert store.status(folder / "sweep") == "FINISHED"


def test_its_warnings_reach_the_user(tmp_path):
    environment = os.environ | {"MLFLOW_TRACKING_URI": "nonsense://user:secret@nowhere"}
    done = npexp(tmp_path, "task=eos", "eos_set=tabulated", "eos_set.names=[SLY]", "workers=2", env=environment)
    assert "not fully tracked" in done.stderr and "secret" not in done.stderr
