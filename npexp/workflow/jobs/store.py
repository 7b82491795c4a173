"""The MLflow store: `MLFLOW_TRACKING_URI`, or else SQLite under `outputs`."""

import json
import os
import re
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from filelock import FileLock

from npexp import storage
from npexp.errors import InputError, require
from npexp.workflow.jobs.messages import without_credentials

EXPERIMENT = "npexp"
RUN_ID_FILE = "mlflow_run_id"
_VIEW = "mlflow.sharedViewState.ranking"
_RUN_ID = re.compile(r"[0-9a-f]{32}")
_ENVIRONMENT = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_LOGGING_LEVEL": "ERROR",
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2",
    "MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR": "0",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "30",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
}


def _ranking_view() -> str:
    """A saved view, as the UI itself would store it. Only informed hypotheses on the same data rank together."""
    metrics = ("ln_bayes_factor", "ln_bayes_factor_error", "median.mass_ratio", "median.lambda_tilde")
    columns = [f"metrics.`{name}`" for name in metrics] + [f"tags.`{name}`" for name in ("source", "status")]
    keys = [{"mode": "tag", "groupByData": name} for name in ("event", "data_key")]
    state = {
        "selectedColumns": columns,
        "orderByKey": columns[0],
        "orderByAsc": False,
        "searchFilter": "tags.ranked = 'True'",
        "groupBy": {"aggregateFunction": "max", "groupByKeys": keys},
    }
    return json.dumps({"name": "Ranking", "createdAt": int(1000 * time.time()), "state": json.dumps(state)})


def import_client() -> Any:
    for name, value in _ENVIRONMENT.items():
        os.environ.setdefault(name, value)
    from mlflow import MlflowClient

    return MlflowClient


class Store:
    def __init__(self, outputs: Path) -> None:
        self.outputs = outputs

    def lock(self) -> FileLock:
        """Jobs that create the store or the experiment at the same moment would crash."""
        self.outputs.mkdir(parents=True, exist_ok=True)
        return FileLock(self.outputs / "mlflow.lock")

    @cached_property
    def _connection(self) -> tuple[Any, str]:
        connect = import_client()
        database, folder = self.outputs / "mlflow.db", self.outputs / "mlflow_artifacts"
        uri = os.environ.get("MLFLOW_TRACKING_URI") or f"sqlite:///{database}"
        # A server keeps artifacts itself; beside a database they need a folder.
        artifacts = None if uri.startswith("http") else folder.as_uri()
        with self.lock():
            client = connect(uri)
            found = client.get_experiment_by_name(EXPERIMENT)
            is_own = Path(uri.removeprefix("sqlite:///")).resolve() == database.resolve()
            if found and is_own and found.artifact_location != artifacts:
                _relocate(database, found.experiment_id, folder)
            if found and found.lifecycle_stage == "deleted":
                _free_name(client, found.experiment_id)
            elif found:
                if _VIEW not in found.tags:
                    client.set_experiment_tag(found.experiment_id, _VIEW, _ranking_view())
                return client, found.experiment_id
            return client, client.create_experiment(EXPERIMENT, artifacts, {_VIEW: _ranking_view()})

    @property
    def client(self) -> Any:
        return self._connection[0]

    def create_run(self, name: str, tags: dict[str, str]) -> str:
        return str(self.client.create_run(self._connection[1], run_name=name, tags=tags).info.run_id)

    def sweep_run(self, folder: Path) -> str:
        """The first job to ask makes the parent, so this works under any launcher."""
        _ = self.client  # connecting takes the lock too
        with self.lock():
            if not self.status(folder):
                storage.write_text(
                    folder / RUN_ID_FILE,
                    self.create_run(f"sweep {folder.parent.name}/{folder.name}", {"task": "sweep"}),
                )
        return (folder / RUN_ID_FILE).read_text()

    def status(self, folder: Path) -> str | None:
        """Of the folder's run, unless it has none, or that was deleted or is in another store."""
        run_id = (folder / RUN_ID_FILE).read_text() if (folder / RUN_ID_FILE).exists() else ""
        runs = self._search(f"attributes.run_id = '{run_id}'") if _RUN_ID.fullmatch(run_id) else ()
        return next((str(run.info.status) for run in runs), None)

    def sweep_id(self, given: str | None) -> str | None:
        """From an id or a sweep's folder; by default the latest sweep, if there is one."""
        if given is None:
            return next((str(run.info.run_id) for run in self._search("tags.task = 'sweep'", page_size=1)), None)
        file = Path(given) / RUN_ID_FILE
        run_id = file.read_text() if file.is_file() else given
        require(_RUN_ID.fullmatch(run_id), f"task.sweep must be a sweep's folder or its MLflow id, not {given}.")
        return run_id

    def finished_runs(self, sweep: str | None, condition: str | None) -> dict[str, str]:
        """Ids by a name for each job: its folder's within a sweep, where only the last attempt counts."""
        found = self._search(f"tags.mlflow.parentRunId = '{sweep}'" if sweep else condition or "")
        jobs = [
            run
            for run in found
            if run.info.status in ("FINISHED", "FAILED") and run.data.tags.get("task") not in (None, "sweep", "report")
        ]
        names = (
            storage.file_name(Path(run.data.tags["folder"]).name) if sweep else str(i)
            for i, run in enumerate(jobs[::-1])
        )
        return {name: run.info.run_id for name, run in zip(names, jobs[::-1], strict=True)}

    def download(self, run_id: str, folder: Path, endings: tuple[str, ...]) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        with _as_input_error():
            artifacts = self.client.list_artifacts(run_id)
            if not artifacts:
                place = self.client.get_run(run_id).info.artifact_uri
                raise InputError(f"The files of the run {run_id} are not at {place}.")
            for artifact in artifacts:
                if artifact.path.endswith(endings):
                    self.client.download_artifacts(run_id, artifact.path, str(folder))

    def _search(self, condition: str, page_size: int = 1000) -> Iterator[Any]:
        """Newest first."""
        token = None
        with _as_input_error():
            while True:
                page = self.client.search_runs(
                    [self._connection[1]], condition, max_results=page_size, page_token=token
                )
                yield from page
                if not (token := page.token):
                    return


def _relocate(database: Path, experiment_id: str, folder: Path) -> None:
    """After a move or a copy. MLflow records absolute paths, and has no call that changes them.

    A run whose files did not come along keeps its path.
    """
    with closing(sqlite3.connect(database, timeout=60)) as connection, connection:
        connection.execute(
            "update experiments set artifact_location = ? where experiment_id = ?", (folder.as_uri(), experiment_id)
        )
        connection.executemany(
            "update runs set artifact_uri = ? where run_uuid = ?",
            [(files.as_uri(), files.parent.name) for files in folder.glob("*/artifacts")],
        )


def _free_name(client: Any, experiment_id: str) -> None:
    """A deleted experiment keeps its name from any other, and only an active one can be renamed."""
    client.restore_experiment(experiment_id)
    client.rename_experiment(experiment_id, f"{EXPERIMENT} (deleted {experiment_id})")
    client.delete_experiment(experiment_id)


@contextmanager
def _as_input_error() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # MLflow passes on those of its backends
        raise InputError(f"MLflow: {without_credentials(error)}") from None
