"""What tells the jobs of a sweep apart, and what they share."""

import shlex
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from npexp.report.names import GROUP_HEADERS, SOURCES

Run = dict[str, Any]
Summaries = Mapping[Path, Run]
HYPOTHESIS = list(GROUP_HEADERS)
_SHOWN_BY_NAME = {*HYPOTHESIS, "hypothesis", *(f"{group}.name" for group in HYPOTHESIS)}


def job_name(summary: Run) -> str:
    return " ".join(summary[key] for key in HYPOTHESIS if summary.get(key))


def distinct(values: Iterable[Any]) -> list[Any]:
    """In their order, and without empty ones."""
    return list(dict.fromkeys(filter(None, values)))


@dataclass(frozen=True)
class Jobs:
    summaries: Summaries

    @cached_property
    def _overrides(self) -> dict[Path, dict[str, str]]:
        return {
            folder: dict(override.partition("=")[::2] for override in run.get("overrides", ()))
            for folder, run in self.summaries.items()
        }

    @cached_property
    def _values(self) -> dict[str, list[str]]:
        """By key, with an empty one if a job left it at its default."""
        keys = distinct(key for own in self._overrides.values() for key in own)
        return {key: list(dict.fromkeys(own.get(key, "") for own in self._overrides.values())) for key in keys}

    @property
    def command(self) -> str:
        words = [f"{key}={','.join(distinct(values))}".removesuffix("=") for key, values in self._values.items()]
        return shlex.join(["npexp", *["-m"] * (len(self.summaries) > 1), *words])

    @cached_property
    def swept(self) -> dict[Path, dict[str, str]]:
        """Each job's value of every key that differs, but for the groups that name a hypothesis."""
        keys = [key for key, values in self._values.items() if len(values) > 1 and key not in _SHOWN_BY_NAME]
        return {
            folder: {key.lstrip("+"): own.get(key, "default") for key in keys}
            for folder, own in self._overrides.items()
        }

    @cached_property
    def labels(self) -> dict[Path, dict[str, str]]:
        """Each job's text under the header of all that differs, or else its event and source."""
        runs = self.summaries.values()
        groups = [group for group in HYPOTHESIS if len({run.get(group) for run in runs}) > 1]
        groups = groups or HYPOTHESIS[:2] * (not any(self.swept.values()))
        return {
            folder: {GROUP_HEADERS[group]: _shown(group, run.get(group) or "") for group in groups} | self.swept[folder]
            for folder, run in self.summaries.items()
        }

    def shared_by(self, folders: Collection[Path]) -> dict[str, str]:
        """Those of the `swept` keys on which these jobs agree. The others are empty."""
        values = {key: {self.swept[folder][key] for folder in folders} for key in self.swept[next(iter(folders))]}
        return {key: own.pop() if len(own) == 1 else "" for key, own in values.items()}

    def name(self, folder: Path, among: Collection[Path] = ()) -> str:
        """By what sets it apart from those jobs, or from all."""
        labels = self.labels[folder]
        keys = [key for key in labels if len({self.labels[own][key] for own in among or self.summaries}) > 1]
        parts = [f"{key}={labels[key]}" if key in self.swept[folder] else labels[key] for key in keys]
        return ", ".join(filter(None, parts)) or job_name(self.summaries[folder]) or self.summaries[folder]["task"]


def _shown(group: str, name: str) -> str:
    return SOURCES.get(name, name) if group == "source" else name
