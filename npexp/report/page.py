"""A sweep's report: CSV and LaTeX files, figures, and one HTML page that needs no other file."""

import base64
import importlib
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
from markupsafe import Markup, escape

from npexp import storage
from npexp.inference.sky_map import SkyMap
from npexp.report import findings, sheets
from npexp.report.cells import INTERVAL_TEXT
from npexp.report.comparison import compared
from npexp.report.jobs import Jobs, Summaries
from npexp.report.names import HEADERS_IN_TEX
from npexp.report.parts import Picture, Table
from npexp.report.probabilities import ClassifiedEvent, averaged_intervals, classified_events, source_probabilities
from npexp.report.sensitivity import sensitivity
from npexp.report.tables import bayes_factors, credible_intervals, write_csv

PAPERS = ("neural_priors", "nonparametric_eos")
_MOST_ILLUSTRATED, _MOST_ANSWERS = 24, 6
_WRITTEN = (".csv", ".tex", ".png", ".pdf", ".html", ".fits")
_CAPTIONS = {
    "data": "the whitened strain, which should look like noise, its spectrogram and the noise spectrum",
    "corner": "50% and 90% regions",
    "mass_radius": "radius against mass",
    "mass_lambda": "tidal deformability against mass",
    "pressure": "pressure against density",
    "sound_speed": "the speed of sound",
    "history": "the EOS as events are added",
    "population": "the mass distribution",
    "population_corner": "the population and the EOS: 50% and 90% regions",
    "pp": "the P-P plot, with the bands of 1, 2 and 3σ",
    "classification": "how often the sources are told apart",
}


def write_report(folder: Path, summaries: Summaries) -> list[Path]:
    """Returns the files written."""
    jobs, events = Jobs(summaries), classified_events(summaries)
    for name, table in (("bayes_factors", bayes_factors), ("credible_intervals", credible_intervals)):
        write_csv(folder / f"{name}.csv", _with_swept_keys(table(summaries), jobs, "folder"))
    tables = list(_tables(folder, jobs, events))
    papers = _paper_sections(folder, summaries)
    for own in (own for own in (*tables, *papers) if isinstance(own, Table)):
        own.write_latex(folder)
        if own.numbers is not None:
            write_csv(folder / f"{own.name}.csv", own.numbers)

    answers = findings.answers(jobs)
    pictures, left_out = ([], []) if papers else _pictures(folder, jobs)
    environment = jinja2.Environment(loader=jinja2.PackageLoader("npexp.report", ""), autoescape=True)
    environment.filters.update(embedded=_embedded, cell=_cell, header=_header, prose=_prose)
    page = environment.get_template("report.html.jinja").render(
        answers=answers[:_MOST_ANSWERS],
        further_answers=answers[_MOST_ANSWERS:],
        remarks=findings.remarks(jobs),
        facts=findings.facts(jobs),
        command=jobs.command,
        data=_job_pictures(jobs, list(summaries), "data.png"),
        tables=[own for own in (*papers, *tables) if isinstance(own, Table)],
        pictures=[own for own in papers if isinstance(own, Picture)] + pictures,
        left_out=left_out,
    )
    storage.write_text(folder / "report.html", page)
    return [path for path in sorted(folder.iterdir()) if path.suffix in _WRITTEN]


def _with_swept_keys(table: pd.DataFrame, jobs: Jobs, column: str) -> pd.DataFrame:
    """`column` has each row's jobs."""
    folders = {folder.name: folder for folder in jobs.summaries}
    members = ([folders[name] for name in ([own] if own in folders else own.split())] for own in table[column])
    swept = pd.DataFrame(map(jobs.shared_by, members), index=table.index)
    return table.join(swept.drop(columns=table.columns, errors="ignore"))


def _tables(folder: Path, jobs: Jobs, events: list[ClassifiedEvent]) -> Iterator[Table]:
    averages = _write_averages(folder, jobs, events) if events else []
    if classified := [event for event in events if event.compares_sources]:
        yield sheets.sources_table(jobs, classified)
    if len(choices := sensitivity(jobs.summaries)):
        write_csv(folder / "sensitivity.csv", choices)
        yield sheets.choices_table(choices)
    if any(run["task"] == "infer" for run in jobs.summaries.values()):
        yield sheets.evidence_table(jobs, events)
    yield from sheets.interval_tables(jobs, averages)
    for job, run in jobs.summaries.items():
        for key, table in (("ranking", sheets.ranking_table), ("events", sheets.events_table)):
            if run.get(key):
                yield table(run, f"{key}_{storage.file_name(job.name)}", f", job {job.name}")


def _write_averages(folder: Path, jobs: Jobs, events: list[ClassifiedEvent]) -> list[tuple[ClassifiedEvent, Any]]:
    """Returns the intervals, by parameter, of each event that has several hypotheses to average."""
    samples = [event.averaged_samples() for event in events]
    intervals, averages = averaged_intervals(events, samples), []
    write_csv(folder / "source_probabilities.csv", _with_swept_keys(source_probabilities(events), jobs, "jobs"))
    write_csv(folder / "averaged_intervals.csv", _with_swept_keys(intervals, jobs, "jobs"))
    write_csv(folder / "averaged_posterior.csv", pd.concat(samples))
    for number, (event, own) in enumerate(zip(events, samples, strict=True)):
        if len(own) and own.job.nunique() > 1:
            rows = intervals[intervals.jobs == event.labels["jobs"]]
            averages.append((event, rows.set_index("parameter").to_dict("index")))
        if not event.verdict.reason and (sky := SkyMap.of(dict(own.items()))):
            time = next(iter(event.runs.values())).get("analysed", {}).get("trigger_time")
            sky.save(folder / ("skymap.fits" if len(events) == 1 else f"skymap_{number}.fits"), event.name, time)
    return averages


def _paper_sections(folder: Path, summaries: Summaries) -> list[Table | Picture]:
    sections = []
    for paper in PAPERS:
        if own := {path: summary for path, summary in summaries.items() if summary.get("experiment") == paper}:
            sections += importlib.import_module(f"npexp.report.papers.{paper}").sections(folder, own)
    return sections


def _pictures(folder: Path, jobs: Jobs) -> tuple[list[Picture], list[str]]:
    """With the names of the events and jobs that there is no room for."""
    by_event, others, pictures = defaultdict[str, list[Path]](list), [], list[Picture]()
    for job, run in jobs.summaries.items():
        if run["task"] != "infer":
            others.append(job)
        elif run.get("parameters"):
            by_event[run["event"]].append(job)
    for number, (event, own) in enumerate(list(by_event.items())[:_MOST_ILLUSTRATED]):
        pictures += compared(jobs, event, own, folder / f"event_{number}")
    left_out = [*list(by_event)[_MOST_ILLUSTRATED:], *(f"job {job.name}" for job in others[_MOST_ILLUSTRATED:])]
    return pictures + _job_pictures(jobs, others[:_MOST_ILLUSTRATED], "[!.]*.png"), left_out


def _job_pictures(jobs: Jobs, folders: list[Path], pattern: str) -> list[Picture]:
    """One that several jobs have stands once."""
    found = defaultdict[str, list[Path]](list)
    for folder in folders:
        for path in sorted(folder.glob(pattern), key=lambda path: [*_CAPTIONS, path.stem].index(path.stem)):
            found[storage.file_digest(path)].append(path)
    pictures = []
    for paths in found.values():
        path, run = paths[0], jobs.summaries[paths[0].parent]
        swept = jobs.shared_by([own.parent for own in paths])
        name = ", ".join([run.get("event", ""), *(f"{key}={value}" for key, value in swept.items() if value)])
        name = name if path.stem == "data" else f"Job {path.parent.name}, {jobs.name(path.parent)}"
        pictures.append(Picture(path, f"{name}: {_CAPTIONS.get(path.stem, path.stem)}."))
    return pictures


def _embedded(path: Path) -> str:
    return "data:image/png;base64," + base64.b64encode(path.read_bytes()).decode()


def _cell(text: str) -> Markup:
    if not (found := INTERVAL_TEXT.fullmatch(text)):
        return escape(re.sub(r"^-(?=[\d.]+( |$))", "−", text))
    median, above, below, share = (part.replace("-", "−") for part in found.groups(""))
    return Markup('{}<span class="ends">{}<br>{}</span><small>{}</small>').format(median, above, below, share)


def _header(text: str) -> Markup:
    if text not in HEADERS_IN_TEX:
        return escape(text)
    # Few fonts put a combining tilde above a capital.
    return Markup(re.sub(r"_([\w.,]+)", r"<sub>\1</sub>", text).replace("Λ̃", '<span class="tilde">Λ</span>'))


def _prose(text: str) -> Markup:
    """With the subscripts that sentences have."""
    return Markup(re.sub(r"\b(M|R|Λ)_(TOV|1\.4)\b", r"\1<sub>\2</sub>", str(escape(text))))
