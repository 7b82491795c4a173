"""Reading the records that jobs leave in their folders."""

import json
from pathlib import Path
from typing import Any

from npexp import storage
from npexp.errors import InputError

SUMMARY, CONFIG = "summary.json", "config.json"
Summary = dict[str, Any]


def read_json(path: Path) -> dict[str, Any]:
    with storage.reading(path, "run's record"):
        return dict(json.loads(path.read_text(encoding="utf-8")))


def read_summary(folder: Path) -> Summary:
    with storage.reading(folder / SUMMARY, "summary"):
        summary = read_json(folder / SUMMARY)
        storage.check_version(folder / SUMMARY, "summary", summary["format_version"])
        return summary


def holds_result(folder: Path) -> bool:
    """A failure is none, and nor is a damaged record."""
    try:
        return bool(read_json(folder / SUMMARY).get("status", "failed") != "failed")
    except InputError:
        return False


def read_summaries(sweep_folder: Path) -> dict[Path, Summary]:
    """By run folder, in the order of the jobs."""
    paths = sorted(sweep_folder.rglob(SUMMARY), key=lambda path: (len(str(path)), path))
    return {path.parent: read_summary(path.parent) for path in paths}
