"""What a report is made of. The page, the terminal and LaTeX show the same tables."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from npexp import storage
from npexp.report.cells import INTERVAL_TEXT
from npexp.report.names import HEADERS_IN_TEX

_MOST_NUMBERS, _MOST_COLUMNS = 7, 10  # side by side, on A4
_LATEX_ESCAPES = {character: "\\" + character for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": "$<$",
    ">": "$>$",
    "[": "{[}",  # which would be an option of the row before
    "×": r"$\times$",
    "−": "$-$",
}


@dataclass(frozen=True)
class Table:
    name: str
    """The stem of its files."""
    caption: str
    """Its first sentence is the heading."""
    shown: pd.DataFrame
    """Text."""
    labels: int = 1
    """How many of the first columns name a row."""
    numbers: pd.DataFrame | None = None
    """For a CSV file of the same name."""
    classes: dict[tuple[int, str], str] = field(default_factory=dict)
    """CSS classes, by row number and column. An empty column stands for the row."""
    remarks: dict[int, str] = field(default_factory=dict)
    """Under a row of the page."""

    @classmethod
    def of(cls, name: str, caption: str, rows: Sequence[dict[str, str]], labels: Sequence[str]) -> "Table":
        """Without its empty columns."""
        shown = pd.DataFrame(rows, dtype=object).fillna("")
        shown = shown.loc[:, (shown != "").any()]
        return cls(name, caption, shown, sum(label in shown for label in labels))

    def blocks(self) -> Iterator[pd.DataFrame]:
        """Narrow enough to print, each with the rows' names."""
        count, most = self.shown.shape[1] - self.labels, int(np.clip(_MOST_COLUMNS - self.labels, 3, _MOST_NUMBERS))
        for columns in np.array_split(self.labels + np.arange(count), max(-(-count // most), 1)):
            yield self.shown.iloc[:, [*range(self.labels), *columns]]

    def write_latex(self, folder: Path) -> None:
        """A tabular for booktabs."""
        table = self.shown.map(_in_latex).rename(columns=lambda name: HEADERS_IN_TEX.get(name) or _in_latex(name))
        alignment = "l" * self.labels + "r" * (table.shape[1] - self.labels)
        text = table.style.hide(axis="index").to_latex(hrules=True, column_format=alignment)
        storage.write_text(folder / f"{self.name}.tex", text)


@dataclass(frozen=True)
class Picture:
    path: Path
    caption: str


def _in_latex(text: str) -> str:
    """Text is escaped, and numbers are set as mathematics."""
    if found := INTERVAL_TEXT.fullmatch(text):
        return f"${found[1]}^{{{found[2]}}}_{{{found[3]}}}${_in_latex(found[4] or '')}"
    if re.fullmatch(r"([<>] )?-?[\d.]+( ± [\d.]+)?", text):
        return "$" + text.replace("±", r"\pm") + "$"
    return "".join(_LATEX_ESCAPES.get(character, character) for character in text)
