"""A sweep's report: CSV files, and one HTML page that needs no other file."""

import base64
import importlib
from collections import defaultdict
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from npexp import storage
from npexp.inference.sky_map import SkyMap
from npexp.report.figures import POSTERIOR_PARAMETERS, corner_plot
from npexp.report.papers.sections import Picture, Table
from npexp.report.probabilities import ClassifiedEvent, averaged_intervals, classified_events, source_probabilities
from npexp.report.sensitivity import as_text, sensitivity
from npexp.report.tables import JEFFREYS, Summaries, bayes_factors, credible_intervals, write_csv, write_latex
from npexp.report.terminal import (
    CLASS_LABELS,
    HEADLINE_PARAMETERS,
    against,
    campaign_verdict,
    interval_parts,
    job_name,
    population_parameters,
    share_text,
    source_chances,
    with_error,
)

PAPERS = ("neural_priors", "nonparametric_eos")
_MOST_ILLUSTRATED_JOBS = 24


def write_report(folder: Path, summaries: Summaries) -> list[Path]:
    """Returns the files written."""
    factors = bayes_factors(summaries)
    write_csv(folder / "bayes_factors.csv", factors)
    write_csv(folder / "credible_intervals.csv", credible_intervals(summaries))
    events = classified_events(summaries)
    averages, averaged_pictures = _write_averages(folder, events)
    if len(choices := sensitivity(summaries)):
        write_csv(folder / "sensitivity.csv", choices)
    sections = _paper_sections(folder, summaries)
    tables = [section for section in sections if isinstance(section, Table)]
    for table in tables:
        write_csv(folder / f"{table.name}.csv", table.numbers)
        write_latex(folder / f"{table.name}.tex", table.shown)

    environment = jinja2.Environment(loader=jinja2.PackageLoader("npexp.report", ""), autoescape=True)
    environment.globals.update(
        with_error=with_error,
        interval_parts=interval_parts,
        job_name=job_name,
        share_text=share_text,
        population_parameters=population_parameters,
        source_chances=source_chances,
        embedded=_embedded,
        campaign_verdict=campaign_verdict,
    )
    measured = {name for summary in summaries.values() for name in summary.get("parameters", {})}
    notes = defaultdict(list)
    for path, summary in summaries.items():
        for note in summary.get("notes", []):
            notes[summary.get("event", summary["task"]), note].append(path.name)
    page = environment.get_template("report.html.jinja").render(
        factors=factors.astype(object).where(factors.notna(), None).to_dict("records"),
        summaries=summaries,
        parameters=[name for name in HEADLINE_PARAMETERS if name in measured],
        jeffreys=JEFFREYS,
        events=[event for event in events if len(event.runs) > 1],
        classes=CLASS_LABELS,
        choices=as_text(choices),
        against=against(summaries.values()),
        averages=averages,
        tables=tables,
        notes=notes,
        pictures=[section for section in sections if isinstance(section, Picture)]
        + averaged_pictures
        + _job_pictures(summaries, all_of_them=not sections),
    )
    storage.write_text(folder / "report.html", page)
    return [path for path in sorted(folder.iterdir()) if path.suffix in (".csv", ".tex", ".png", ".html", ".fits")]


def _write_averages(folder: Path, events: list[ClassifiedEvent]) -> tuple[dict[str, Any], list[Picture]]:
    """Returns the intervals by the events' jobs and then by parameter, and the figures."""
    if not events:
        return {}, []
    samples = [event.averaged_samples() for event in events]
    intervals, pictures = averaged_intervals(events, samples), []
    write_csv(folder / "source_probabilities.csv", source_probabilities(events))
    write_csv(folder / "averaged_intervals.csv", intervals)
    write_csv(folder / "averaged_posterior.csv", pd.concat(samples))
    for number, (event, own) in enumerate(zip(events, samples, strict=True)):
        if number < _MOST_ILLUSTRATED_JOBS and len(own) and own.job.nunique() > 1:
            pictures.append(Picture(folder / f"averaged_{number}.png", f"{event.name}, averaged over its hypotheses"))
            corner_plot(pictures[-1].path, {"averaged": own}, [name for name in POSTERIOR_PARAMETERS if name in own])
        if not event.verdict.reason and (sky := SkyMap.of(dict(own.items()))):
            time = next(iter(event.runs.values())).get("analysed", {}).get("trigger_time")
            sky.save(folder / ("skymap.fits" if len(events) == 1 else f"skymap_{number}.fits"), event.name, time)
    by_jobs = {jobs: rows.set_index("parameter").to_dict("index") for jobs, rows in intervals.groupby("jobs")}
    return by_jobs, pictures


def _paper_sections(folder: Path, summaries: Summaries) -> list[Table | Picture]:
    sections = []
    for paper in PAPERS:
        if own := {path: summary for path, summary in summaries.items() if summary.get("experiment") == paper}:
            sections += importlib.import_module(f"npexp.report.papers.{paper}").sections(folder, own)
    return sections


def _job_pictures(summaries: Summaries, all_of_them: bool) -> list[Picture]:
    """Each event's data once, and the first jobs' own figures."""
    distinct: dict[str, Picture] = {}
    for number, folder in enumerate(summaries):
        for path in sorted(folder.glob("[!.]*.png" if all_of_them and number < _MOST_ILLUSTRATED_JOBS else "data.png")):
            caption = f"Job {folder.name}, {job_name(summaries[folder])}: {path.stem.replace('_', ' ')}"
            distinct.setdefault(storage.file_digest(path), Picture(path, caption))
    return list(distinct.values())


def _embedded(path: Path) -> str:
    return "data:image/png;base64," + base64.b64encode(path.read_bytes()).decode()
