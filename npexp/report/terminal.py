"""Results as plain text."""

import textwrap
from collections.abc import Iterable

from npexp.inference.findings.doubts import NO_SIGNAL
from npexp.report import findings, sheets
from npexp.report.cells import interval, probability, stated
from npexp.report.jobs import Jobs, Run, Summaries, job_name
from npexp.report.names import CLASS_LABELS, HEADLINE_PARAMETERS, quantity
from npexp.report.parts import Table
from npexp.report.probabilities import ClassifiedEvent, classified_events
from npexp.report.sensitivity import sensitivity


def _other_notes(summary: Run) -> list[str]:
    """That no signal was found is said first, in the headline."""
    notes = list(summary.get("notes", []))
    return (
        notes[1:] if summary.get("ln_bayes_factor") is not None and notes and notes[0].startswith(NO_SIGNAL) else notes
    )


def headline(summary: Run, count_notes: bool = False) -> str:
    outcome = f"{summary['status']}. " + (f"{summary['reason']} " if summary.get("reason") else "")
    notes = _other_notes(summary)
    if len(notes) < len(summary.get("notes", [])):
        outcome = f"{summary['notes'][0]} Status: {outcome}"
    counted = f" See its {len(notes)} note{'s' * (len(notes) > 1)}." if count_notes and notes else ""
    return f"{job_name(summary) or summary['task']}: {(outcome + findings.outcome(summary)).strip()}{counted}"


def describe(summary: Run) -> str:
    """One line with the outcome, then the main intervals."""
    parameters = summary.get("parameters", {})
    names = [name for name in HEADLINE_PARAMETERS if name in parameters]
    names += [name for name in parameters if name.startswith("population.")]
    rows = [
        (f"{name} [{unit}]" if (unit := quantity(name).unit) else name, interval(parameters[name])) for name in names
    ]
    listed = [event for event in summary.get("events", []) if len(event.get("sources", ())) > 1]
    rows += [(event["event"], sheets.source_chances(event)) for event in listed]
    chances = {"P(prompt collapse)": summary.get("prompt_collapse_probability")}
    if summary.get("source") in ("nsbh", "light_bh"):
        chances["P(matter outside)"] = summary.get("matter_outside_probability")
    rows += [(name, f"{probability(own)} under this hypothesis") for name, own in chances.items() if own is not None]
    lines = [f"{name:<{max(len(row[0]) for row in rows)}}  {text}" for name, text in rows]
    lines += [_text(sheets.ranking_table(summary))] if summary.get("ranking") else []
    lines += [f"{failure['event']}: {failure['reason']}" for failure in summary.get("failures", [])]
    lines += [f"Note: {note}" for note in _other_notes(summary)]
    return "\n".join([headline(summary), *_indented(lines)])


def classification_lines(event: ClassifiedEvent, title: str | None = None) -> list[str]:
    if event.verdict.reason:
        return [f"{title or event.name}: {event.verdict.reason}"]
    chances = (stated(f"P({CLASS_LABELS[name]})", probability(*pair)) for name, pair in event.verdict.classes.items())
    return [f"{title or event.name}: {', '.join(chances)}", *_indented(findings.event_details(event))]


def sweep_table(summaries: Summaries) -> str:
    jobs, events = Jobs(summaries), classified_events(summaries)
    lines = [
        f"{''.join(f'{key}={value} ' for key, value in jobs.swept[folder].items())}{describe(run)}"
        for folder, run in summaries.items()
        if run["task"] != "infer" and run["status"] != "failed"
    ]
    if not any(run["task"] == "infer" for run in summaries.values()):
        return "\n".join(lines)
    lines += [_text(sheets.evidence_table(jobs, events)), ""]
    for event in (event for event in events if event.compares_sources):
        lines += classification_lines(event, findings.event_title(jobs, event))
    if len(choices := sensitivity(summaries)):
        table = sheets.choices_table(choices)
        lines += ["", _text(table), *(f"Row {row + 1}: {reason}" for row, reason in table.remarks.items())]
    grave, other = findings.remarks(jobs)
    lines += [f"Warning. {own}" for own in grave]
    return "\n".join(lines + [f"The report has {len(other)} further note{'s' * (len(other) > 1)}."] * bool(other))


def _text(table: Table) -> str:
    return "\n\n".join(block.to_string(index=False) for block in table.blocks())


def _indented(lines: Iterable[str]) -> list[str]:
    return [textwrap.indent(line, "  ") for line in lines]
