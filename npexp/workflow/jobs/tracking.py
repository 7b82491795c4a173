"""Logging one run to MLflow. A failure to track is a warning: the run folder holds the result in any case."""

import logging
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from npexp import storage
from npexp.workflow.jobs.messages import without_credentials
from npexp.workflow.jobs.store import RUN_ID_FILE, Store

log = logging.getLogger(__name__)
_MARKUP, _LONGEST_TAG = re.compile(r"[&<>\\`*\[\]#|~\n]|\b_"), 5000


class Tracker:
    def __init__(self, outputs: Path) -> None:
        self.store = Store(outputs)
        self.run_id: str | None = None

    def start(self, name: str, folder: Path, sweep_folder: Path | None = None) -> None:
        """A run that an earlier attempt in this folder left open is marked as killed."""
        with self._tolerant():
            with suppress(Exception):
                if self.earlier_status(folder) == "RUNNING":
                    self.store.client.set_terminated((folder / RUN_ID_FILE).read_text(), "KILLED")
            tags = {"mlflow.parentRunId": self.store.sweep_run(sweep_folder)} if sweep_folder else {}
            self.run_id = self.store.create_run(name, tags)
            storage.write_text(folder / RUN_ID_FILE, self.run_id)

    def earlier_status(self, folder: Path) -> str | None:
        with suppress(Exception):
            return self.store.status(folder)
        return None

    def open_sweep(self, sweep_folder: Path) -> None:
        with self._tolerant():
            self.run_id = self.store.sweep_run(sweep_folder)

    def log(self, params: dict[str, Any] | None = None, tags: dict[str, Any] | None = None) -> None:
        if self.run_id:
            from mlflow.entities import Param, RunTag

            with self._tolerant():
                self.store.client.log_batch(
                    self.run_id,
                    params=[Param(key, str(value)) for key, value in _flat(params or {}).items()],
                    tags=[RunTag(key, str(value)) for key, value in _flat(tags or {}).items() if value is not None],
                )

    def describe(self, lines: list[str]) -> None:
        """MLflow shows them as Markdown in the run's description, so they are escaped."""
        escaped = (_MARKUP.sub(lambda found: f"&#{ord(found[0])};", line) for line in lines)
        if self.run_id and lines:
            with self._tolerant():
                self.store.client.set_tag(self.run_id, "mlflow.note.content", "\n\n".join(escaped)[:_LONGEST_TAG])

    def log_metrics(self, steps: dict[int, dict[str, Any]]) -> None:
        """For each step, the numbers among its values, which may be nested."""
        if self.run_id and steps:
            from mlflow.entities import Metric

            now = int(1000 * time.time())
            metrics = [
                Metric(key, float(value), now, step)
                for step, values in steps.items()
                for key, value in _flat(values).items()
                if isinstance(value, int | float)
            ]
            with self._tolerant():
                self.store.client.log_batch(self.run_id, metrics)

    def finish(self, files: list[Path], failed: bool) -> None:
        if self.run_id:
            with self._tolerant():
                for file in files:
                    self.store.client.log_artifact(self.run_id, str(file))
                self.store.client.set_terminated(self.run_id, "FAILED" if failed else "FINISHED")

    @contextmanager
    def _tolerant(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.run_id = None
            log.warning("This run is not fully tracked in MLflow: %s", without_credentials(error))


def _flat(values: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in values.items():
        key = prefix + re.sub(r"[^\w.\- ]", "_", str(name))
        flat |= _flat(value, f"{key}.") if isinstance(value, dict) else {key: value}
    return flat
