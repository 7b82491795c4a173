"""Numbers as people, spreadsheets and Fortran write them."""

import re

import numpy as np
import pandas as pd

from npexp.arrays import Array

_SPACES = " '\u2019\u00a0\u2009\u202f"
_MANTISSA = rf"[1-9]\d{{0,2}}(?:[.,{_SPACES}]\d{{3}})+(?:[.,]\d+)?|\d+[.,]?\d*|[.,]\d+"
NUMBER = re.compile(rf"[+−-]?(?:(?:{_MANTISSA})(?:[ed][+−-]?\d+|[+-]\d{{3}})?|nan|inf(?:inity)?)", re.IGNORECASE)
UNCLEAR = r"[+-]?[1-9]\d{0,2}[.,]\d{3}"
"""Its mark may be decimal, or may group thousands."""
_GROUPED = {
    mark: re.compile(rf"[+-]?[1-9]\d{{0,2}}(?:[{other}{_SPACES}]\d{{3}})+(?:[{mark}]\d*)?")
    for mark, other in ((".", ","), (",", "."))
}
"""By decimal mark: a number whose thousands are marked."""
_BARE_EXPONENT = re.compile(r"(?<=\d)(?=[+-]\d{3}$)")
"""Fortran drops the E before three digits."""
_TELLING_ROWS = 2000


def has_commas(cells: pd.DataFrame) -> bool:
    texts = (cells[name] for name in cells if not pd.api.types.is_numeric_dtype(cells[name]))
    return any(column.astype(str).str.fullmatch(r"[^a-z]*\d,\d[\d.,eEdD+ -]*").any() for column in texts)


def decimal_mark(cells: pd.DataFrame, separator: str | None) -> str | None:
    """Of a table of text in which some numbers have commas. None if its numbers do not tell."""
    head = cells.head(_TELLING_ROWS).fillna("")
    numbers = [cell for cell in map(str.strip, head.to_numpy().ravel()) if NUMBER.fullmatch(cell)]
    marked = {cell: marks for cell in numbers if (marks := re.findall("[.,]", cell))}
    # The last mark of a number is decimal, unless it is repeated.
    shown = {
        marks[-1] if marks.count(marks[-1]) == 1 else ".,".replace(marks[-1], "")
        for cell, marks in marked.items()
        if not re.fullmatch(UNCLEAR, cell)
    }
    if shown:
        return shown.pop() if len(shown) == 1 else None
    if any("." in cell for cell in marked):
        return {",": ".", ";": ","}.get(separator or "")
    # Three decimals would be written in every row of a column; thousands are marked only in some.
    share = head.map(lambda cell: "," in cell).mean()
    return "," if separator == ";" or share.isin([0, 1]).all() else None


def as_numbers(column: pd.Series, mark: str | None) -> Array:
    """NaN where a cell is not a number. `mark` is the table's decimal mark."""
    if not pd.api.types.is_numeric_dtype(column):
        column = column.map(lambda cell: _plain(str(cell), mark))
    return pd.to_numeric(column, errors="coerce").to_numpy(dtype=float, na_value=np.nan)


def _plain(cell: str, mark: str | None) -> str:
    cell = cell.strip().lower().replace("−", "-")
    for decimal in mark or ".,":
        if _GROUPED[decimal].fullmatch(cell):
            cell = re.sub(rf"[^\d{decimal}-]", "", cell)
            break
    return _BARE_EXPONENT.sub("e", cell.replace("d", "e").replace(",", "."))
