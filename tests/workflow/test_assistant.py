"""With a second core, tracking and figures are done in another process."""

import os

import pytest
from cases import QUICK, npexp, summary, toy_set

from npexp.workflow.jobs.store import Store

pytestmark = pytest.mark.slow
SWEEP = ["-m", *QUICK, "eos_set=file", "eos_set.path=toy.npz", "prior=direct", "population=uniform", "seed=0,1"]


def test_a_second_core_loses_no_record(tmp_path):
    toy_set().save(tmp_path / "toy.npz")
    npexp(tmp_path, *SWEEP, "workers=2", "hydra.sweep.dir=sweep")
    store = Store(tmp_path / "outputs")
    runs = store.finished_runs(store.sweep_id(None), None)
    assert runs == {job: summary(tmp_path / "sweep" / job)["mlflow_run_id"] for job in "01"}
    for run_id in runs.values():
        assert "corner.png" in [artifact.path for artifact in store.client.list_artifacts(run_id)]
    assert store.status(tmp_path / "sweep") == "FINISHED"


def test_its_warnings_reach_the_user(tmp_path):
    environment = os.environ | {"MLFLOW_TRACKING_URI": "nonsense://user:secret@nowhere"}
    done = npexp(tmp_path, "task=eos", "eos_set=tabulated", "eos_set.names=[SLY]", "workers=2", env=environment)
    assert "not fully tracked" in done.stderr and "secret" not in done.stderr
