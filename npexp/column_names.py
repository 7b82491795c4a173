"""The names of a table's columns: splitting a header, and spelling each name in one way."""

import csv
import re
import unicodedata
from collections.abc import Callable, Sequence

from npexp.text_numbers import NUMBER

_UNIT = re.compile(
    r"\W*|[\[(].*[\])]|m_?(sun|sol|solar|odot|☉|⊙)|solmass|[kc]m|[kmg]pc|hz|pa|mev|deg|rad|none|[^\[(]*[/^].*",
    re.IGNORECASE,
)
_NAME_OVER_UNIT = re.compile(r"[^\W\d]\w* ?/ ?(km|m_?(sun|sol|☉))", re.IGNORECASE)
_WORD = re.compile(r"""(?:"[^"]*"|\$[^$]*\$|\[[^\]]*\]|\([^)]*\)|(?<=[\w$}])\s+(?=[\[(])|\s+/\s+|\S)+""")
"""A name in a header that spaces split, with its quotes, LaTeX or unit."""
_WIDE_GAP = re.compile(r"\s*[\t,;|]\s*|\s{2,}")
_SPELLINGS = (
    (r"\\(mathrm|rm|text|mathit)\b", ""),
    (r"[☉⊙]", "sun"),
    ("\u0303", "_tilde_"),
    (r"[\W_]+", "_"),
    (r"(?<![^_])(m_?(sun|sol|solar|odot)|solar_mass(es)?|solmass)(?![^_])", "msun"),
    (r"(?<![^_])(1_)?(fm|cm|km)_?([234])(?![^_])", r"\2\3"),
    (r"(?<![^_])tilde_lambda", "lambda_tilde"),
    (r"^delta_?lambda", "delta_lambda"),
    ("varepsilon", "epsilon"),
)
# The units that npexp assumes. Any other stays part of the name, so that the column is not misread.
_OWN_UNIT = re.compile(r"(r\w*)_km|([^r]\w*)_msun|(\w+?)_(?:mpc|1_hz|hz(?:_1)?|s|(?:mev_)?fm3|dimensionless)")


def column_name(text: str) -> str:
    """In lower case, with `_` between words and Greek letters spelled out: `Λ₁` is lambda1, and `M [M☉]` m_msun."""
    name = re.sub("[α-ω]", _spelled_out, unicodedata.normalize("NFKC", text).lower())
    for pattern, spelling in _SPELLINGS:
        name = re.sub(pattern, spelling, name).strip("_")
    return name


def _spelled_out(letter: re.Match[str]) -> str:
    return unicodedata.name(letter[0]).split()[-1].lower().replace("lamda", "lambda")


def without_unit(name: str) -> str:
    found = _OWN_UNIT.fullmatch(name)
    return next(filter(None, found.groups())) if found else name


def split_cells(line: str, separator: str | None) -> list[str]:
    """None stands for white space."""
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True)) if separator else line.split()
    return [cell.strip(' \t"') for cell in cells]


def find_header(
    preamble: dict[int, str], separator: str | None, width: int, empty_columns: int, numbered: bool
) -> tuple[int, list[str]]:
    """Its line and its names, with the units of a row of units below it, and without empty columns at the end.

    The header of `numbered` rows may leave out their first column, as R's does.
    """

    def like_rows(line: str) -> list[str]:
        delimiter = separator or ("\t" if line.count("\t") == width - 1 > 0 else None)
        return split_cells(line, delimiter) if delimiter else _WORD.findall(line)

    splits: list[Callable[[str], list[str]]] = [like_rows, _WIDE_GAP.split, _WORD.findall]
    if numbered:
        splits.insert(1, lambda line: ["", *like_rows(line)])
    for split in splits:
        units = [""] * width
        for number, line in reversed(preamble.items()):
            cells = [cell.strip(' \t"') for cell in split(line.rstrip(",;"))]
            if not width <= len(cells) <= width + empty_columns or any(map(NUMBER.fullmatch, cells)):
                continue
            if not all(map(_is_unit, cells)):
                return number, _with_units(cells[:width], units)
            units = cells
    return 0, []


def _is_unit(cell: str) -> bool:
    """`R/km` is a name with its unit, and `MeV/fm3` a unit."""
    return bool(_UNIT.fullmatch(cell)) and not _NAME_OVER_UNIT.fullmatch(cell)


def _with_units(cells: Sequence[str], units: Sequence[str]) -> list[str]:
    pairs = zip(map(column_name, cells), map(column_name, units), strict=False)
    return [name if unit in ("none", "1") or name.endswith(unit) else f"{name}_{unit}" for name, unit in pairs]
