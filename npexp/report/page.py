"""A sweep's report: two CSV files and one HTML page that needs no other file."""

import base64
from pathlib import Path

import jinja2

from npexp import storage
from npexp.report.tables import JEFFREYS, Summaries, bayes_factors, credible_intervals, write_csv
from npexp.report.terminal import HEADLINE_PARAMETERS, interval_parts, job_name, with_error

_MOST_ILLUSTRATED_JOBS = 100


def write_report(folder: Path, summaries: Summaries) -> list[Path]:
    """Returns the files written."""
    factors = bayes_factors(summaries)
    tables = {"bayes_factors.csv": factors, "credible_intervals.csv": credible_intervals(summaries)}
    for name, table in tables.items():
        write_csv(folder / name, table)

    environment = jinja2.Environment(loader=jinja2.PackageLoader("npexp.report", ""), autoescape=True)
    environment.globals.update(with_error=with_error, interval_parts=interval_parts, job_name=job_name)
    measured = {name for summary in summaries.values() for name in summary.get("parameters", {})}
    page = environment.get_template("report.html.jinja").render(
        factors=factors.astype(object).where(factors.notna(), None).to_dict("records"),
        summaries=summaries,
        parameters=[name for name in HEADLINE_PARAMETERS if name in measured],
        jeffreys=JEFFREYS,
        figures={
            run: [base64.b64encode(path.read_bytes()).decode() for path in sorted(run.glob("*.png"))]
            for run in list(summaries)[:_MOST_ILLUSTRATED_JOBS]
        },
    )
    storage.write_text(folder / "report.html", page)
    return [folder / name for name in (*tables, "report.html")]
