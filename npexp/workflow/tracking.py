"""MLflow. A failure to track is a warning: the run folder holds the result in any case."""

import logging
import os
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock

from npexp import storage

log = logging.getLogger(__name__)

EXPERIMENT = "npexp"
_PARENT_FILE = "mlflow_run_id"
_ENVIRONMENT = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_LOGGING_LEVEL": "ERROR",
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2",
}


class Tracker:
    """One MLflow run, in `MLFLOW_TRACKING_URI` or else in SQLite under `outputs`."""

    def __init__(self, outputs: Path) -> None:
        self.outputs = outputs
        self.run_id: str | None = None
        self._client: Any = None

    def start(self, name: str, sweep_folder: Path | None = None) -> None:
        with self._tolerant(), self._store_lock():
            self._connect()
            tags = {"mlflow.parentRunId": self._sweep_run(sweep_folder)} if sweep_folder else {}
            self.run_id = self._client.create_run(self._experiment, run_name=name, tags=tags).info.run_id

    def open_sweep(self, sweep_folder: Path) -> None:
        with self._tolerant(), self._store_lock():
            self._connect()
            self.run_id = self._sweep_run(sweep_folder)

    def log(self, params: dict[str, Any] | None = None, tags: dict[str, Any] | None = None) -> None:
        def send() -> None:
            from mlflow.entities import Param, RunTag

            self._client.log_batch(
                self.run_id,
                params=[Param(key, str(value)) for key, value in _flat(params or {}).items()],
                tags=[RunTag(key, str(value)) for key, value in _flat(tags or {}).items() if value is not None],
            )

        self._if_tracking(send)

    def log_metrics(self, step: int, values: dict[str, Any]) -> None:
        """The numbers among these values, which may be nested."""

        def send() -> None:
            from mlflow.entities import Metric

            now = int(1000 * time.time())
            numbers = {key: value for key, value in _flat(values).items() if isinstance(value, int | float)}
            self._client.log_batch(
                self.run_id, [Metric(key, float(value), now, step) for key, value in numbers.items()]
            )

        self._if_tracking(send)

    def finish(self, files: list[Path], failed: bool) -> None:
        def send() -> None:
            for file in files:
                self._client.log_artifact(self.run_id, str(file))
            self._client.set_terminated(self.run_id, "FAILED" if failed else "FINISHED")

        self._if_tracking(send)

    def _connect(self) -> None:
        for name, value in _ENVIRONMENT.items():
            os.environ.setdefault(name, value)
        from mlflow import MlflowClient

        remote = os.environ.get("MLFLOW_TRACKING_URI")
        self._client = MlflowClient(remote or f"sqlite:///{self.outputs / 'mlflow.db'}")
        found = self._client.get_experiment_by_name(EXPERIMENT)
        artifacts = None if remote and not remote.startswith("sqlite") else (self.outputs / "mlflow_artifacts").as_uri()
        self._experiment = found.experiment_id if found else self._client.create_experiment(EXPERIMENT, artifacts)

    def _sweep_run(self, folder: Path) -> str:
        """The first job to ask makes the parent, so this works under any launcher."""
        if not (folder / _PARENT_FILE).exists():
            run = self._client.create_run(self._experiment, run_name=f"sweep {folder.parent.name}/{folder.name}")
            storage.write_text(folder / _PARENT_FILE, run.info.run_id)
        return (folder / _PARENT_FILE).read_text()

    def _store_lock(self) -> FileLock:
        """Jobs that create the store or the experiment at the same moment would crash."""
        self.outputs.mkdir(parents=True, exist_ok=True)
        return FileLock(self.outputs / "mlflow.lock")

    def _if_tracking(self, send: Callable[[], None]) -> None:
        if self.run_id:
            with self._tolerant():
                send()

    @contextmanager
    def _tolerant(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.run_id = None
            log.warning("This run is not fully tracked in MLflow: %s", re.sub(r"://[^/\s]*@", "://", str(error)))


def _flat(values: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in values.items():
        key = prefix + re.sub(r"[^\w.\- ]", "_", str(name))
        flat |= _flat(value, f"{key}.") if isinstance(value, dict) else {key: value}
    return flat
