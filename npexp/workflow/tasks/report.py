"""`task=report`: a sweep's or a selection's tables and figures, from MLflow alone."""

import tempfile
from collections import defaultdict
from pathlib import Path

from npexp.errors import require
from npexp.report.jobs import Summaries
from npexp.report.page import write_report
from npexp.report.terminal import sweep_table
from npexp.workflow.jobs.job import Job
from npexp.workflow.jobs.store import Store
from npexp.workflow.jobs.summaries import Summary, read_summaries

_FOR_REPORTS = ("summary.json", "draws.npz", ".png")


def run(job: Job) -> Summary:
    task, store = job.config.task, Store(job.outputs)
    require(not (task.sweep and task.filter), "Give task.sweep or task.filter, not both.")
    sweep = None if task.filter else store.sweep_id(task.sweep)
    runs = store.finished_runs(sweep, task.filter)
    require(runs, "MLflow has no finished runs that match.")
    with tempfile.TemporaryDirectory() as scratch:
        for name, run_id in runs.items():
            store.download(run_id, Path(scratch) / name, _FOR_REPORTS)
        summaries = read_summaries(Path(scratch))
        if not sweep:
            _require_comparable(summaries)
        write_report(job.folder, summaries)
    print(sweep_table(summaries))
    return {"status": "ok", "sweep": sweep, "runs": list(runs.values())}


def _require_comparable(summaries: Summaries) -> None:
    """A sweep may vary the data on purpose, and each variant is then ranked alone. A selection must not mix them."""
    events: dict[tuple[str, str], dict[str, Summary]] = defaultdict(dict)
    for run in summaries.values():
        if "data_key" in run:
            events[run["task"], run["event"]][run["data_key"]] = run
    for (_, event), variants in events.items():
        require(
            len(variants) == 1,
            f"The runs {' and '.join(run['mlflow_run_id'] for run in variants.values())} of {event} differ in "
            "their data, band, waveform or common priors, so their evidences cannot be compared. Narrow task.filter, "
            f"for example with \"tags.data_key = '{next(iter(variants))}'\".",
        )
