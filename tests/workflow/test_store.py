"""The store outlives a move, a copy and a deletion."""

import shutil
from pathlib import Path

import pytest
from cases import configured_job, toy_set

from npexp.errors import InputError
from npexp.workflow.jobs.job import Job
from npexp.workflow.jobs.store import Store
from npexp.workflow.jobs.summaries import read_summary
from npexp.workflow.tasks import report


@pytest.fixture(autouse=True)
def local(monkeypatch):
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)


def run(home, number, monkeypatch):
    """One job of the sweep in `home`, as a new process would run it."""
    monkeypatch.chdir(home)
    job = Job(configured_job(Path(), "task=eos").config, home / f"sweep/{number}", home / "outputs", [], home / "sweep")
    monkeypatch.setattr("mlflow.tracking._tracking_service.utils._artifact_repos_cache", {})
    return job.run(lambda job: job.workspace.input("toy.npz", "set") and {"status": "ok"}, {"task": "eos"}, "name")


@pytest.fixture
def first(tmp_path, monkeypatch):
    (home := tmp_path / "first é").mkdir()
    toy_set().save(home / "toy.npz")
    run(home, 0, monkeypatch)
    return home


def logged(home, tmp_path):
    store = Store(home / "outputs")
    runs = store.finished_runs(store.sweep_id(None), None)
    for name, run_id in runs.items():
        store.download(run_id, tmp_path / "logged" / name, (".json",))
    return {name: read_summary(tmp_path / "logged" / name) for name in runs}


@pytest.mark.parametrize(("carry", "uri"), [(shutil.move, ""), (shutil.copytree, "sqlite:///outputs/mlflow.db")])
def test_a_moved_or_copied_folder_stands_alone(first, tmp_path, monkeypatch, carry, uri):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
    finished = read_summary(first / "sweep/0")
    carry(first, second := tmp_path / "second ü")
    (first / "toy.npz").unlink(missing_ok=True)
    left = sorted(first.rglob("*"))
    runs = {str(number): run(second, number, monkeypatch) for number in (0, 1)}
    assert runs["0"] == finished and sorted(first.rglob("*")) == left
    shutil.rmtree(first, ignore_errors=True)
    assert logged(second, tmp_path) == runs


def test_a_report_names_files_that_are_gone(first):
    shutil.rmtree(first / "outputs/mlflow_artifacts")
    with pytest.raises(InputError, match=r"are not at file:.*mlflow_artifacts"):
        report.run(Job(configured_job(Path(), "task=report").config, first / "report", first / "outputs"))


def test_tracking_goes_on_after_the_experiment_is_deleted(first, tmp_path, monkeypatch):
    client, earlier = Store(first / "outputs").client, read_summary(first / "sweep/0")["mlflow_run_id"]
    client.delete_experiment(client.get_experiment_by_name("npexp").experiment_id)
    runs = {str(number): run(first, number, monkeypatch) for number in (0, 1)}
    assert logged(first, tmp_path) == runs and runs["0"]["mlflow_run_id"] != earlier
    assert client.get_run(earlier).info.lifecycle_stage == "deleted"
