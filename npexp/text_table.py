"""The one reader for tables of numbers in text files."""

import gzip
import io
import re
import statistics
import zlib
from dataclasses import dataclass
from pathlib import Path

import charset_normalizer
import numpy as np
import pandas as pd

from npexp.arrays import Array
from npexp.column_names import find_header, split_cells, without_unit
from npexp.errors import InputError, require
from npexp.storage import existing_file
from npexp.text_numbers import NUMBER, UNCLEAR, as_numbers, decimal_mark, has_commas

MAXIMUM_BYTES = 2**28
# Among numbers, a few letters cannot tell one code page from the next, and trying them all takes 0.2 s a megabyte.
_ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_32", "cp1252", "latin_1"]
_ANY_MESS = 100.0
"""Rows of short numbers have so much punctuation that charset-normalizer would take them for garbled prose."""
_COMMENT_MARKS = "#%!"
_SPREADSHEET_ERROR = re.compile(r"#(N/A|DIV/0!|VALUE!|REF!|NAME\?|NUM!|NULL!)")
_LONE_NUMBER = re.compile(r"[+-]?(\d+(,\d+)?|\d,\d+e[+-]?\d+)", re.IGNORECASE)


@dataclass(frozen=True)
class TextTable:
    path: Path
    cells: pd.DataFrame
    """Indexed by line number in the file."""
    names: list[str]
    """Column names as `column_name` spells them, or none if the file has no header."""
    leading_numbers: list[list[float]]
    decimal_mark: str | None = "."
    """None if the file does not tell."""

    @property
    def width(self) -> int:
        return self.cells.shape[1]

    def find(self, *aliases: str) -> int | None:
        """The position of the first of these names that the header has, alone or with npexp's unit."""
        for alias in aliases:
            if found := [i for i, name in enumerate(self.names) if name == alias] or [
                i for i, name in enumerate(self.names) if without_unit(name) == alias
            ]:
                same = all(self.cells[found[0]].equals(self.cells[i]) for i in found[1:])
                require(same, f"{self.path} has {len(found)} different columns named {alias}: rename all but one.")
                return found[0]
        return None

    def named(self, *aliases: str) -> Array:
        position = self.find(*aliases)
        if position is None:
            raise InputError(f"{self.path} needs a column named {' or '.join(aliases)}; it has {self.names}.")
        return self.numbers(position)

    def holds_numbers(self, position: int) -> bool:
        return any(NUMBER.fullmatch(str(cell).strip()) for cell in self.cells[position].head(100).dropna())

    def values(self, position: int) -> Array:
        """NaN where a cell is not a number."""
        column = self.cells[position]
        if self.decimal_mark is None and (unclear := column.str.strip().str.fullmatch(UNCLEAR, na=False)).any():
            self.require_rows(
                ~unclear.to_numpy(dtype=bool),
                f"{column[unclear].iloc[0]} may have a decimal mark or one for thousands; save it with neither commas "
                "nor marks for thousands",
            )
        return as_numbers(column, self.decimal_mark)

    def numbers(self, position: int) -> Array:
        values = self.values(position)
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
    text = _SPREADSHEET_ERROR.sub("nan", read_text(path))  # or its row would pass for a comment
    lines = {number: line for number, line in enumerate(text.splitlines(), 1) if line.strip(' \t,;"')}
    content = {
        number: line.partition("#")[0].strip().rstrip(",;")
        for number, line in lines.items()
        if line.lstrip(' \t"')[0] not in _COMMENT_MARKS
    }
    leading = [_leading_numbers(content.pop(number)) for number in list(content)[:leading_rows]]
    require(all(leading), f"The {role} {path} should begin with a row of numbers.")
    require(content, f"The {role} {path} has no rows.")
    last_rows = list(content.values())[-9:]
    separator = None if _is_one_column(lines, last_rows) else statistics.mode(map(_separator, reversed(last_rows)))
    width = statistics.mode(len(split_cells(line, separator)) for line in reversed(last_rows))
    start = next((number for number, line in content.items() if _is_row(split_cells(line, separator), width)), 0)
    require(start, f"The {role} {path} has no rows of numbers.")

    preamble = {number: line.strip(_COMMENT_MARKS + " \t") for number, line in lines.items() if number < start}
    empty_columns = len(lines[start].rstrip()) - len(lines[start].rstrip().rstrip(",;"))
    labels = [split_cells(content[number], separator)[0] for number in list(content)[-9:] if number >= start]
    numbered = all(map(str.isdigit, labels)) and len(set(labels)) == len(labels)
    header_line, names = find_header(preamble, separator, width, empty_columns, numbered)
    # What follows a header and has a number is a row, however damaged.
    if header_line in content and (separator or width == 1):
        below = (number for number in content if number > header_line)
        start = next(n for n in below if any(map(NUMBER.fullmatch, split_cells(content[n], separator))))
    rows = {number: line for number, line in content.items() if number >= start}
    cells = _cells(path, rows, separator, width)
    if not has_commas(cells):
        return TextTable(path, cells, names, leading)
    cells = _cells(path, rows, separator, width, str)  # beside decimal commas, a point may mark thousands
    return TextTable(path, cells, names, leading, decimal_mark(cells, separator))


def read_text(path: Path, limit: int = MAXIMUM_BYTES) -> str:
    """Of a file that may be gzipped. `limit` is in bytes."""
    try:
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
            contents = file.read(limit + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path} cannot be read: {error}") from error
    require(len(contents) <= limit, f"{path} is larger than the limit of {limit >> 20} MiB for such text.")
    decoded = charset_normalizer.from_bytes(contents, cp_isolation=_ENCODINGS, threshold=_ANY_MESS).best()
    require(decoded is not None and "\0" not in str(decoded), f"{path} is not text: save it as CSV in UTF-8.")
    return str(decoded)


def _leading_numbers(line: str) -> list[float]:
    return [value for value in as_numbers(pd.Series(re.split(r"[\s,;]+", line)), ".") if np.isfinite(value)]


def _cells(
    path: Path, rows: dict[int, str], separator: str | None, width: int, kind: type | None = None
) -> pd.DataFrame:
    text = io.StringIO("\n".join(rows.values()))
    try:
        return pd.read_csv(
            text, sep=separator or r"\s+", header=None, skipinitialspace=True, low_memory=False, dtype=kind
        ).set_axis(list(rows))
    except ValueError as error:
        uneven = next((n for n, line in rows.items() if len(split_cells(line, separator)) != width), min(rows))
        raise InputError(f"{path}, line {uneven}: expected {width} columns.") from error


def _is_one_column(lines: dict[int, str], last_rows: list[str]) -> bool:
    """Rows like 1,25 hold one number each, unless the line above them names several columns."""
    if not all(map(_LONE_NUMBER.fullmatch, last_rows[len(last_rows) // 2 :])):
        return False
    above = ""
    for line in lines.values():
        if _LONE_NUMBER.fullmatch(line.strip(" \t,;")):
            break
        above = line
    return "," not in above.strip(" \t,;")


def _separator(line: str) -> str | None:
    """None stands for white space. Beside semicolons or white space, a comma is part of a number."""
    if ";" in line:
        return ";"
    if re.search(r"[^,\s] *\t *[^,\s]", line) or (", " not in line and _are_numbers(line.split())):
        return None
    return "," if "," in line else None


def _are_numbers(cells: list[str]) -> bool:
    return len(cells) > 1 and all(map(NUMBER.fullmatch, cells))


def _is_row(cells: list[str], width: int) -> bool:
    """A damaged first row still counts, so that it is refused and not skipped as a title."""
    numbers = [bool(NUMBER.fullmatch(cell)) for cell in cells]
    if len(cells) != width:
        return _are_numbers(cells)
    return numbers[0] or 2 * sum(numbers) > width
