"""One job: its folder, and the record that it leaves whatever happens."""

import json
import math
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from npexp import storage
from npexp.errors import InputError, require
from npexp.workflow.inputs.schema import Config
from npexp.workflow.inputs.workspace import Workspace, content_hash
from npexp.workflow.jobs.assistant import tracker_for
from npexp.workflow.jobs.cache import Cache
from npexp.workflow.jobs.provenance import versions
from npexp.workflow.jobs.summaries import CONFIG, SUMMARY, Summary, holds_result, read_json, read_summary

_LOGGED = (".json", ".png", ".pdf", ".hdf5", ".npz", ".csv", ".html", ".tex", ".fits")
_LARGEST_LOGGED_BYTES = 100e6
# What people compare between runs. summary.json has the rest.
_METRICS = (
    "ln_bayes_factor", "ln_bayes_factor_error", "network_snr", "effective_sample_size", "ln_evidence",
    "ln_evidence_error", "effective_size", "pp_p_value", "ok_fraction", "seconds",
)  # fmt: skip
_MEDIANS = ("mass_1_source", "mass_2_source", "mass_ratio", "lambda_tilde", "m_tov", "radius_1.4", "lambda_1.4")
_PROVENANCE = ("format_version", "overrides", "working_directory", "inputs", "versions", "mlflow_run_id", "notes")


@dataclass
class Job:
    config: Config
    folder: Path
    outputs: Path
    """Holds the cache and the MLflow store."""
    overrides: list[str] = field(default_factory=list)
    sweep_folder: Path | None = None
    shares_machine: bool = False
    """Whether a launcher runs other jobs beside this one."""

    def __post_init__(self) -> None:
        self.cache, self.tracker = Cache(self.outputs / "cache"), tracker_for(self.outputs)
        self.workspace = Workspace.of(self.config, self.cache)

    def run(self, task: Callable[["Job"], Summary], identity: Summary, name: str) -> Summary:
        """`identity` starts the job's summary, and MLflow shows `name`. A failure is recorded, then raised."""
        if finished := self._finished_before(name):
            return finished
        started = time.perf_counter()
        outcome: Summary = {"status": "failed", "reason": "The job was interrupted.", "reason_code": "interrupted"}
        try:
            self._start_tracking(name)
            self.config.check()
            outcome = task(self)
        except Exception as error:
            outcome["reason"] = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
            outcome["reason_code"] = "bad_input" if isinstance(error, InputError) else "error"
            raise
        finally:
            summary = self._write(identity | outcome | {"seconds": time.perf_counter() - started})
            self._track(summary)
        return summary

    def _finished_before(self, name: str) -> Summary | None:
        """A sweep that is started again in its folder keeps its finished jobs."""
        if not holds_result(self.folder):
            return None
        summary = read_summary(self.folder)
        inputs = {_moved(Path(path), summary["working_directory"]): value for path, value in summary["inputs"].items()}
        changed = [str(path) for path, value in inputs.items() if content_hash(path) != value]
        require(
            not changed and _agrees(read_json(self.folder / CONFIG), json.loads(json.dumps(asdict(self.config)))),
            f"{self.folder} already holds a result, from before {', '.join(changed) or 'the config'} changed.",
        )
        if self.tracker.earlier_status(self.folder) != "FINISHED":
            self._start_tracking(name)
            summary["mlflow_run_id"] = self.tracker.run_id
            storage.write_text(self.folder / SUMMARY, json.dumps(summary, indent=1))
            self._track(summary)
        return summary

    def _start_tracking(self, name: str) -> None:
        self.tracker.start(name, self.folder, self.sweep_folder)
        self.tracker.log(params=asdict(self.config))

    def _write(self, outcome: Summary) -> Summary:
        summary = {"format_version": storage.FORMAT_VERSION, "status": None, **outcome, "seed": self.config.seed}
        summary |= {"overrides": self.overrides, "working_directory": str(Path.cwd()), "inputs": self.workspace.hashes}
        summary |= {"versions": versions(), "mlflow_run_id": self.tracker.run_id}
        summary["finished"] = datetime.now(UTC).isoformat(timespec="seconds")
        if self.config.rerun.of:
            summary |= {"rerun_of": self.config.rerun.of, "changed_inputs": self.workspace.changed_inputs()}
        summary = _without_nan(summary)
        storage.write_text(self.folder / CONFIG, json.dumps(asdict(self.config), indent=1))
        storage.write_text(self.folder / SUMMARY, json.dumps(summary, indent=1))
        return summary

    def _track(self, summary: Summary) -> None:
        outcome = {key: value for key, value in summary.items() if key not in _PROVENANCE}
        inputs = {
            f"{number}.{Path(path).name}": value for number, (path, value) in enumerate(summary["inputs"].items())
        }
        texts = {key: value for key, value in outcome.items() if isinstance(value, str) or key == "ranked"}
        self.tracker.log(tags=texts | {"input_sha256": inputs, "versions": summary["versions"], "folder": self.folder})
        self.tracker.describe([*filter(None, [summary.get("reason")]), *summary.get("notes", [])])
        medians = {key: own["median"] for key, own in summary.get("parameters", {}).items() if key in _MEDIANS}
        flow = {"max_js_divergence_bits": summary.get("flow", {}).get("max_js_divergence_bits")}
        self.tracker.log_metrics({0: {key: summary.get(key) for key in _METRICS} | {"median": medians, "flow": flow}})
        files = [path for path in sorted(self.folder.iterdir()) if path.is_file() and path.suffix in _LOGGED]
        files = [
            path for path in files if path.stat().st_size <= _LARGEST_LOGGED_BYTES and not path.name.startswith(".")
        ]
        self.tracker.finish(files, failed=summary["status"] == "failed")


def _moved(path: Path, earlier_directory: str) -> Path:
    """What lay in the working directory has been moved or copied with it."""
    moved = Path.cwd() / path.relative_to(earlier_directory) if path.is_relative_to(earlier_directory) else path
    return moved if moved.exists() else path


def _agrees(recorded: Any, current: Any) -> bool:
    """A later release may have more keys."""
    if isinstance(recorded, dict) and isinstance(current, dict):
        return all(key == "workers" or _agrees(value, current.get(key)) for key, value in recorded.items())
    if isinstance(recorded, list) and isinstance(current, list):
        return len(recorded) == len(current) and all(map(_agrees, recorded, current))
    return bool(recorded == current)


def _without_nan(value: Any) -> Any:
    """JSON has no NaN or infinity."""
    if isinstance(value, dict):
        return {name: _without_nan(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_without_nan(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
