"""What a paper's reproduction adds to a sweep's report."""

from importlib import resources

import pandas as pd

from npexp.report.cells import interval
from npexp.report.names import GROUP_HEADERS, quantity
from npexp.report.parts import Table


def published(name: str) -> pd.DataFrame:
    """As text, so that the paper's own digits are shown."""
    with resources.files("npexp.report.papers").joinpath(f"{name}.csv").open(encoding="utf-8") as file:
        return pd.read_csv(file, comment="#", dtype=str, keep_default_na=False)


def beside(
    stem: str, caption: str, paper: pd.DataFrame, ours: list[dict[str, float] | None], index: list[str]
) -> Table:
    """Highest-density intervals of ours, one for each published row. The caption has the paper's units."""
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
        key, symbol = tuple(row[name] for name in index), quantity(row["parameter"]).symbol
        lines.setdefault((*key, "npexp"), {})[symbol] = interval(found, "hdi_low", "hdi_high")
        lines.setdefault((*key, "paper"), {})[symbol] = f"{row['median']} +{row['plus']} -{row['minus']}"
    labels = [GROUP_HEADERS.get(name, name.capitalize()) for name in (*index, "from")]
    shown = pd.DataFrame([dict(zip(labels, key, strict=True)) | cells for key, cells in lines.items()])
    styles = {(row, ""): "published" for row in range(1, len(shown), 2)}
    return Table(stem, caption, shown.fillna(""), len(labels), numbers, styles)
