"""The one reader for tables of numbers in text files."""

import csv
import gzip
import io
import re
import statistics
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from npexp.arrays import Array
from npexp.errors import InputError, require
from npexp.storage import existing_file

MAXIMUM_CHARACTERS = 2**28
_COMMENT_MARKS = "#%!"
_SPREADSHEET_ERROR = re.compile(r"#(N/A|DIV/0!|VALUE!|REF!|NAME\?|NUM!|NULL!)")
_UNIT = re.compile(
    r"\W*|[\[(].*[\])]|m_?(sun|sol|solar|odot|☉)|solmass|km|mpc|hz|rad|none|[^\[(]*[/^].*", re.IGNORECASE
)
_NUMBER = re.compile(r"[+-]?((\d+[.,]?\d*|[.,]\d+)([ed][+-]?\d+)?|nan|inf)", re.IGNORECASE)


@dataclass(frozen=True)
class TextTable:
    path: Path
    cells: pd.DataFrame
    """Indexed by line number in the file."""
    names: list[str]
    """Column names in lower case with `_` between words, or none if the file has no header."""
    leading_numbers: list[list[float]]

    @property
    def width(self) -> int:
        return self.cells.shape[1]

    def find(self, *aliases: str) -> int | None:
        """The position of the first of these names that the header has."""
        return next((self.names.index(alias) for alias in aliases if alias in self.names), None)

    def named(self, *aliases: str) -> Array:
        position = self.find(*aliases)
        if position is None:
            raise InputError(f"{self.path} needs a column named {' or '.join(aliases)}; it has {self.names}.")
        return self.numbers(position)

    def numbers(self, position: int) -> Array:
        column = self.cells.iloc[:, position]
        if not pd.api.types.is_numeric_dtype(column):
            column = column.astype(str).str.strip().str.replace("[dD]", "e", regex=True).str.replace(",", ".")
        values = pd.to_numeric(column, errors="coerce").to_numpy(dtype=float)
        self.require_rows(np.isfinite(values), f"column {position + 1} is not a finite number")
        return values

    def require_rows(self, good: Array, fault: str) -> None:
        if not good.all():
            raise InputError(f"{self.path}, line {self.cells.index[np.argmin(good)]}: {fault}.")


def read_table(path: str | Path, role: str, leading_rows: int = 0) -> TextTable:
    """Rows split by commas, semicolons, tabs or spaces, under any title, comment and header lines.

    `leading_rows` rows of numbers come before the table, and may have another width.
    """
    path = existing_file(path, role)
    lines = {number: line for number, line in enumerate(_read_lines(path), 1) if line.strip(' \t,;"')}
    content = {
        number: line.partition("#")[0].strip().rstrip(",;")
        for number, line in lines.items()
        if line.lstrip(' \t"')[0] not in _COMMENT_MARKS
    }
    leading = [
        [float(found[0].lower().replace("d", "e")) for found in _NUMBER.finditer(content.pop(number).replace(",", " "))]
        for number in list(content)[:leading_rows]
    ]
    require(all(leading), f"The {role} {path} should begin with a row of numbers.")
    require(content, f"The {role} {path} has no rows.")
    last_rows = list(content.values())[-9:]
    separator = statistics.mode(_separator(line) for line in reversed(last_rows))
    width = statistics.mode(len(_split(line, separator)) for line in reversed(last_rows))
    start = next((number for number, line in content.items() if _is_row(_split(line, separator), width)), 0)
    require(start, f"The {role} {path} has no rows of numbers.")

    preamble = {number: line.strip(_COMMENT_MARKS + " \t") for number, line in lines.items() if number < start}
    empty_columns = len(lines[start].rstrip()) - len(lines[start].rstrip().rstrip(",;"))
    header_line, names = _header(preamble, separator, width, empty_columns)
    if header_line in content and separator:  # what follows a header and has a number is a row, however damaged
        below = (number for number in content if number > header_line)
        start = next(number for number in below if any(map(_NUMBER.fullmatch, _split(content[number], separator))))
    rows = {number: line for number, line in content.items() if number >= start}
    try:
        cells = pd.read_csv(
            io.StringIO("\n".join(rows.values())),
            sep=separator or r"\s+",
            header=None,
            skipinitialspace=True,
            low_memory=False,
        ).set_axis(list(rows))
    except ValueError as error:
        uneven = next((n for n, line in rows.items() if len(_split(line, separator)) != width), start)
        raise InputError(f"{path}, line {uneven}: expected {width} columns.") from error
    return TextTable(path, cells, names, leading)


def _read_lines(path: Path) -> list[str]:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig") as file:
            text = file.read(MAXIMUM_CHARACTERS + 1)
    except (UnicodeDecodeError, OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path} cannot be read as UTF-8 text: {error}") from error
    require(len(text) <= MAXIMUM_CHARACTERS, f"{path} is larger than the limit of 256 MiB for text tables.")
    return _SPREADSHEET_ERROR.sub("nan", text).splitlines()  # or its row would pass for a comment


def _separator(line: str) -> str | None:
    """None stands for white space. Beside semicolons or tabs, a comma is a decimal mark."""
    if ";" in line:
        return ";"
    if re.search(r"[^,\s] *\t *[^,\s]", line):
        return None
    return "," if "," in line else None


def _split(line: str, separator: str | None) -> list[str]:
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True)) if separator else line.split()
    return [cell.strip(' \t"') for cell in cells]


def _is_row(cells: list[str], width: int) -> bool:
    """A damaged first row still counts, so that it is refused and not skipped as a title."""
    numbers = [bool(_NUMBER.fullmatch(cell)) for cell in cells]
    if len(cells) != width:
        return len(cells) > 1 and all(numbers)
    return numbers[0] or 2 * sum(numbers) > width


def _header(preamble: dict[int, str], separator: str | None, width: int, empty_columns: int) -> tuple[int, list[str]]:
    """Its line and its names, without those of empty columns at the end. A row of units is none."""
    for number, line in reversed(preamble.items()):
        joined_units = re.sub(r"(?<=\w) +(?=[\[(])", "", line).rstrip(",;")
        cells = _split(joined_units, separator or ("\t" if joined_units.count("\t") == width - 1 else None))
        named = not any(map(_NUMBER.fullmatch, cells)) and not all(map(_UNIT.fullmatch, cells))
        if named and width <= len(cells) <= width + empty_columns:
            return number, [re.sub(r"\W+", "_", cell.lower()).strip("_") for cell in cells[:width]]
    return 0, []
