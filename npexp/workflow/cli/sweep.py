"""The end of a sweep: its tables, its report and its parent run."""

from pathlib import Path

from npexp.workflow.jobs.assistant import tracker_for
from npexp.workflow.jobs.summaries import read_summaries


def finish_sweep(folder: Path, outputs: Path) -> int:
    """Returns the number of jobs that failed."""
    summaries = read_summaries(folder)
    if not summaries:
        return 0
    from npexp.report.findings import answers, remarks
    from npexp.report.jobs import Jobs, distinct
    from npexp.report.page import write_report  # pandas is not worth importing for a config error
    from npexp.report.terminal import sweep_table

    files = write_report(folder, summaries)
    failures = sum(summary["status"] == "failed" for summary in summaries.values())
    tracker = tracker_for(outputs)
    tracker.open_sweep(folder)
    jobs = Jobs(summaries)
    tracker.log(tags={"event": " ".join(distinct(run.get("event") for run in summaries.values())) or None})
    tracker.log(tags={"command": jobs.command})
    lines = [line for answer in answers(jobs) for line in answer.text]
    tracker.describe([*lines, *map(str, remarks(jobs)[0]), jobs.command])
    tracker.log_metrics({0: {"jobs": len(summaries), "failed_jobs": failures}})
    tracker.finish(files, failed=failures > 0)
    print(f"\n{sweep_table(summaries)}\nTables and report.html are in {folder}")
    return failures
