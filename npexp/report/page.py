"""A sweep's report: CSV files, and one HTML page that needs no other file."""

import base64
import importlib
from pathlib import Path

import jinja2

from npexp import storage
from npexp.report.papers.sections import Picture, Table
from npexp.report.tables import JEFFREYS, Summaries, bayes_factors, credible_intervals, write_csv, write_latex
from npexp.report.terminal import HEADLINE_PARAMETERS, interval_parts, job_name, with_error

PAPERS = ("neural_priors", "nonparametric_eos")
_MOST_ILLUSTRATED_JOBS = 24


def write_report(folder: Path, summaries: Summaries) -> list[Path]:
    """Returns the files written."""
    factors = bayes_factors(summaries)
    write_csv(folder / "bayes_factors.csv", factors)
    write_csv(folder / "credible_intervals.csv", credible_intervals(summaries))
    sections = _paper_sections(folder, summaries)
    tables = [section for section in sections if isinstance(section, Table)]
    for table in tables:
        write_csv(folder / f"{table.name}.csv", table.numbers)
        write_latex(folder / f"{table.name}.tex", table.shown)

    environment = jinja2.Environment(loader=jinja2.PackageLoader("npexp.report", ""), autoescape=True)
    environment.globals.update(
        with_error=with_error, interval_parts=interval_parts, job_name=job_name, embedded=_embedded
    )
    measured = {name for summary in summaries.values() for name in summary.get("parameters", {})}
    illustrated = [] if sections else list(summaries)[:_MOST_ILLUSTRATED_JOBS]
    page = environment.get_template("report.html.jinja").render(
        factors=factors.astype(object).where(factors.notna(), None).to_dict("records"),
        summaries=summaries,
        parameters=[name for name in HEADLINE_PARAMETERS if name in measured],
        jeffreys=JEFFREYS,
        tables=tables,
        pictures=[section for section in sections if isinstance(section, Picture)]
        + _job_pictures(summaries, illustrated),
    )
    storage.write_text(folder / "report.html", page)
    return [path for path in sorted(folder.iterdir()) if path.suffix in (".csv", ".tex", ".png", ".html")]


def _paper_sections(folder: Path, summaries: Summaries) -> list[Table | Picture]:
    sections = []
    for paper in PAPERS:
        if own := {path: summary for path, summary in summaries.items() if summary.get("experiment") == paper}:
            sections += importlib.import_module(f"npexp.report.papers.{paper}").sections(folder, own)
    return sections


def _job_pictures(summaries: Summaries, folders: list[Path]) -> list[Picture]:
    """A figure that several jobs share, such as an event's data, is shown once."""
    distinct: dict[str, Picture] = {}
    for folder in folders:
        for path in sorted(folder.glob("*.png")):
            caption = f"Job {folder.name}, {job_name(summaries[folder])}: {path.stem.replace('_', ' ')}"
            distinct.setdefault(storage.file_digest(path), Picture(path, caption))
    return list(distinct.values())


def _embedded(path: Path) -> str:
    return "data:image/png;base64," + base64.b64encode(path.read_bytes()).decode()
