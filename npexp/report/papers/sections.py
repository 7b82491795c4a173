"""What a paper's reproduction adds to a sweep's report."""

from dataclasses import dataclass, field
from importlib import resources
from pathlib import Path

import pandas as pd

from npexp.report.terminal import interval_parts


@dataclass(frozen=True)
class Table:
    name: str
    """The stem of its files."""
    caption: str
    numbers: pd.DataFrame
    """For the CSV file."""
    shown: pd.DataFrame
    """Text, for the page and for LaTeX."""
    classes: dict[tuple[int, str], str] = field(default_factory=dict)
    """CSS classes, by row number and column."""


@dataclass(frozen=True)
class Picture:
    path: Path
    caption: str


def published(name: str) -> pd.DataFrame:
    """As text, so that the paper's own digits are shown."""
    with resources.files("npexp.report.papers").joinpath(f"{name}.csv").open(encoding="utf-8") as file:
        return pd.read_csv(file, comment="#", dtype=str, keep_default_na=False)


def beside(
    paper: pd.DataFrame, ours: list[dict[str, float] | None], index: list[str]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Highest-density intervals of ours, one for each published row: as numbers, and as text with two lines a row."""
    values = ["median", "plus", "minus"]
    numbers = paper.rename(columns={name: f"paper_{name}" for name in values}).reset_index(drop=True)
    numbers[values] = [
        (found["median"], found["hdi_high"] - found["median"], found["median"] - found["hdi_low"])
        if found
        else (None,) * 3
        for found in ours
    ]
    lines: dict[tuple[str, ...], dict[str, str]] = {}
    for row, found in zip(paper.to_dict("records"), ours, strict=True):
        key = tuple(row[name] for name in index)
        lines.setdefault((*key, "npexp"), {})[row["parameter"]] = (
            " ".join(interval_parts(found, "hdi_low", "hdi_high")) if found else ""
        )
        lines.setdefault((*key, "paper"), {})[row["parameter"]] = f"{row['median']} +{row['plus']} -{row['minus']}"
    shown = pd.DataFrame([dict(zip([*index, "from"], key, strict=True)) | cells for key, cells in lines.items()])
    return numbers, shown.fillna("")
