"""One job: its folder, its inputs, and the record that it leaves whatever happens."""

import json
import math
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from npexp import storage
from npexp.errors import InputError, require
from npexp.workflow.cache import Cache
from npexp.workflow.downloads import download, download_target
from npexp.workflow.provenance import versions
from npexp.workflow.schema import Config
from npexp.workflow.tracking import Tracker

SUMMARY = "summary.json"
Summary = dict[str, Any]
_LOGGED = (".json", ".png", ".hdf5", ".npz", ".csv")
_LARGEST_LOGGED_BYTES = 100e6


@dataclass
class Job:
    config: Config
    folder: Path
    outputs: Path
    """Holds the cache and the MLflow store."""
    overrides: list[str] = field(default_factory=list)
    sweep_folder: Path | None = None
    input_hashes: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.cache, self.tracker = Cache(self.outputs / "cache"), Tracker(self.outputs)

    def find(self, name: str) -> Path | None:
        """A file or folder, looked for as given and then in `data_dir`."""
        places = [Path(name).expanduser(), Path(self.config.data_dir).expanduser() / name]
        return next((place for place in places if name and place.exists()), None)

    def needs_download(self, name: str) -> bool:
        target = download_target(name, self.config)
        return bool(target and not target.exists() and not self.find(name))

    def input(self, name: str, role: str) -> Path:
        """As `find`, for something that must be there or among the `downloads`. Its hash is recorded."""
        path = self.find(name) or download(name, role, self.config)
        if path is None:
            raise InputError(f"The {role} {name} does not exist (data_dir is {self.config.data_dir}).")
        if path.is_dir():
            files = sorted(file for file in path.rglob("*") if file.is_file())
            digest = storage.digest({str(file.relative_to(path)): storage.file_digest(file) for file in files})
        else:
            digest = storage.file_digest(storage.existing_file(path, role))
        self.input_hashes[str(path)] = digest
        return path

    def run(self, task: Callable[["Job"], Summary], identity: Summary) -> Summary:
        """`identity` names the job in its summary and in MLflow. A failure is recorded, then raised."""
        started = time.perf_counter()
        outcome: Summary = {"status": "failed", "reason": "The job was interrupted."}
        try:
            self.tracker.start(" ".join(str(name) for name in identity.values() if name), self.sweep_folder)
            self.tracker.log(params=asdict(self.config))
            require(self.config.seed >= 0, "seed must not be negative.")
            require(self.config.workers >= 1, "workers must be at least 1.")
            outcome = task(self)
        except Exception as error:
            outcome["reason"] = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
            raise
        finally:
            summary = self._record(identity | outcome, time.perf_counter() - started)
        return summary

    def _record(self, outcome: Summary, seconds: float) -> Summary:
        provenance = {"overrides": self.overrides, "inputs": self.input_hashes, "versions": versions()}
        summary = {"format_version": storage.FORMAT_VERSION, "status": None, **outcome, "seed": self.config.seed}
        summary = _without_nan(summary | provenance | {"seconds": seconds, "mlflow_run_id": self.tracker.run_id})
        storage.write_text(self.folder / "config.json", json.dumps(asdict(self.config), indent=1))
        storage.write_text(self.folder / SUMMARY, json.dumps(summary, indent=1))

        inputs = {
            f"{number}.{Path(name).name}": value for number, (name, value) in enumerate(self.input_hashes.items())
        }
        texts = {name: value for name, value in outcome.items() if isinstance(value, str)}
        self.tracker.log(tags=texts | {"input_sha256": inputs, "versions": versions(), "folder": self.folder})
        self.tracker.log_metrics(0, _without_nan(outcome) | {"seconds": seconds})
        files = [path for path in sorted(self.folder.iterdir()) if path.is_file() and path.suffix in _LOGGED]
        files = [path for path in files if path.stat().st_size <= _LARGEST_LOGGED_BYTES]
        self.tracker.finish(files, failed=outcome["status"] == "failed")
        return summary


def _without_nan(value: Any) -> Any:
    """JSON has no NaN or infinity."""
    if isinstance(value, dict):
        return {name: _without_nan(item) for name, item in value.items()}
    return None if isinstance(value, float) and not math.isfinite(value) else value


def read_summaries(sweep_folder: Path) -> dict[Path, Summary]:
    """By run folder, in the order of the jobs."""
    paths = sorted(sweep_folder.rglob(SUMMARY), key=lambda path: (len(str(path)), path))
    return {path.parent: json.loads(path.read_text(encoding="utf-8")) for path in paths}
