"""A sweep's results as tables that people read."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from npexp.report.cells import interval, number, probability, with_error
from npexp.report.jobs import Jobs, Run, distinct
from npexp.report.names import CLASS_LABELS, OF_ITS_MATTER, OF_THE_BINARY, OF_THE_EOS, quantity
from npexp.report.parts import Table
from npexp.report.probabilities import ClassifiedEvent
from npexp.report.sensitivity import CHOICES, PROBABILITIES
from npexp.report.tables import JEFFREYS, bayes_factors

_LOG_10, _INTERVALS = quantity("log10_bayes_factor").header, "Medians with equal-tailed 90% intervals"
_CHANCES = [*(f"P({label})" for label in CLASS_LABELS.values()), "P(matter outside)", "P(mass gap)"]
_AGAINST = ("about as good", *(f"{word} evidence against" for word in JEFFREYS[1:]))
_VERDICTS = dict(zip(JEFFREYS, _AGAINST, strict=True)) | {"reference": "best"}
_STYLES = {"reference": "best"} | dict.fromkeys(JEFFREYS[2:], "faint")
_DIGITS = (".2f", ".2f", ".0f", ".2f", ".1f", ".0f")
_SMALLEST_SHARE = 0.5  # as for a fit's range


def against(runs: Iterable[Run]) -> str:
    """What their ln B is against. Posterior samples do not tell how well noise alone fits."""
    kinds = ("a flat prior" if run.get("from_samples") else "noise" for run in runs if run["status"] != "failed")
    return " or ".join(dict.fromkeys(kinds)) or "noise"


def sources_table(jobs: Jobs, events: Sequence[ClassifiedEvent]) -> Table:
    rows = [
        {"Event": event.name, **jobs.shared_by(event.runs)}
        | {f"P({CLASS_LABELS[name]})": probability(*pair) for name, pair in event.verdict.classes.items()}
        | dict(zip(_CHANCES[-2:], map(probability, list(event.alert.values())[1:]), strict=True))
        | {"SNR": number(event.network_snr, ".1f")}
        for event in events
    ]
    labels = ["Event", *jobs.shared_by(events[0].runs)]
    rows = [dict.fromkeys([*labels, *_CHANCES], "") | row for row in rows]
    caption = (
        "Source probabilities. Among the sources that were run, marginalised over their populations and EOS sets. "
        "Alerts call the chances of a neutron star, of matter outside the final hole and of a body of 3 to 5 M☉ "
        "HasNS, HasRemnant and HasMassGap."
    )
    reasons = {row: event.verdict.reason for row, event in enumerate(events) if event.verdict.reason}
    return replace(Table.of("source_probabilities", caption, rows, labels), remarks=reasons)


def choices_table(choices: pd.DataFrame) -> Table:
    labels, records = ["Event", "Waveform", "Population", "EOS set"], choices.to_dict("records")
    rows = [
        dict(zip(labels, (_text(row[key]) for key in ("event", *CHOICES)), strict=True))
        | dict(zip(_CHANCES, (probability(row[key]) for key in PROBABILITIES), strict=True))
        for row in records
    ]
    caption = (
        "How much that depends on choices. Each row is a classification of its own. The last two are the range of "
        "those that give one."
    )
    reasons = {place: _text(row["reason"]) for place, row in enumerate(records) if _text(row["reason"])}
    return replace(Table.of("sensitivity", caption, rows, labels), remarks=reasons)


def evidence_table(jobs: Jobs, events: Sequence[ClassifiedEvent]) -> Table:
    runs = {folder: run for folder, run in jobs.summaries.items() if run["task"] == "infer"}
    chances = {
        folder: chance
        for event in events
        if not event.verdict.reason
        for folder, chance in zip(event.runs, event.verdict.hypotheses, strict=True)
    }
    factors, versus, rows = bayes_factors(runs).to_dict("records"), against(runs.values()), []
    for (folder, run), row in zip(runs.items(), factors, strict=True):
        measured = {
            f"ln B against {versus}": with_error(row["ln_bayes_factor"], row["ln_bayes_factor_error"]),
            _LOG_10: _against_the_best(row, row["log10_bayes_factor_error"]),
            "Probability": probability(chances.get(folder)),
            "SNR": number(run.get("network_snr"), ".1f"),
            "Effective samples": number(run.get("effective_sample_size")),
            "Verdict": _verdict(row["jeffreys"] if run["status"] == "ok" else run["status"]),
        }
        rows.append({"Job": folder.name, **jobs.labels[folder], **measured})
    caption = (
        "Bayes factors. log₁₀ B is against the best informed hypothesis on the same data, and the verdict is on "
        "Jeffreys' scale. "
        + "The uninformed prior is not ranked, since its chirp-mass window was chosen after seeing the data."
        * any(row["jeffreys"] == "not ranked" for row in factors)
    )
    reasons = {place: run["reason"] for place, run in enumerate(runs.values()) if run["status"] != "ok"}
    table = Table.of("bayes_factors", caption, rows, ["Job", *jobs.labels[next(iter(runs))]])
    return replace(table, classes=_styles(factors), remarks=reasons)


def interval_tables(jobs: Jobs, averages: Sequence[tuple[ClassifiedEvent, dict[str, Any]]]) -> Iterator[Table]:
    """An average leaves out what most of its samples lack, as the radius of a body that is mostly a hole."""
    named = [
        ({"Job": folder.name, **jobs.labels[folder]}, run["parameters"])
        for folder, run in jobs.summaries.items()
        if run.get("parameters")
    ]
    count = len(named)
    for event, found in averages:
        shared = {key: {jobs.labels[folder][key] for folder in event.runs} for key in named[0][0] if key != "Job"}
        labels = {"Job": "Averaged"} | {key: own.pop() for key, own in shared.items() if len(own) == 1}
        named.append((labels, {name: own for name, own in found.items() if own["share"] >= _SMALLEST_SHARE}))
    of_population = distinct(name for _, found in named for name in found if name.startswith("population."))
    weighed = " The average weighs the hypotheses by their probabilities." * bool(averages)
    for stem, caption, names in (
        ("eos_intervals", f"The EOS. {_INTERVALS}.", OF_THE_EOS),
        ("population_intervals", f"The population. {_INTERVALS}, inferred with the EOS.", of_population),
        ("binary_intervals", f"The binary. {_INTERVALS}; masses are in the source frame.{weighed}", OF_THE_BINARY),
        ("matter_intervals", f"Its matter. {_INTERVALS}. A black hole has no radius.", OF_ITS_MATTER),
    ):
        kept = [place for place, (_, found) in enumerate(named) if found.keys() & set(names)]
        if rows := [named[place][0] | _intervals(named[place][1], names) for place in kept]:
            styles = {(row, ""): "average" for row, place in enumerate(kept) if place >= count}
            yield replace(Table.of(stem, caption, rows, list(named[0][0])), classes=styles)


def ranking_table(run: Run, stem: str = "ranking", title: str = "") -> Table:
    evidence = "ln B" if "ln_bayes_factor" in run else "ln evidence"  # only one event's strain gives it against noise
    rows = [
        {"EOS": row["name"], evidence: with_error(row["ln_bayes_factor"], row["error"])}
        | {"Probability": probability(row.get("weight")), _LOG_10: _against_the_best(row, None)}
        | {"Verdict": _verdict(row["jeffreys"])}
        | {quantity(name).header: number(row.get(name), form) for name, form in zip(OF_THE_EOS, _DIGITS, strict=True)}
        for row in run["ranking"]
    ]
    caption = (
        f"EOSs by Bayes factor{title}. {evidence} is of the events alone. The probability, and log₁₀ B against the "
        "best, also hold the set's own constraints and weights."
    )
    return replace(Table.of(stem, caption, rows, ["EOS"]), classes=_styles(run["ranking"]))


def events_table(run: Run, stem: str, title: str) -> Table:
    if run.get("infer_population"):
        caption = f"The events{title}. Each is weighed in the light of the others. {_INTERVALS}."
        rows = [
            {"Event": event["event"], "Source": source_chances(event)}
            | _intervals(event["parameters"], event["parameters"])
            | {"Effective samples": number(event["effective_samples"])}
            for event in run["events"]
        ]
        return Table.of(stem, caption, rows, ["Event", "Source"])
    rows = [
        {"Event": step["event"]}
        | {"Its ln B against noise": with_error(step["ln_bayes_factor"], step["ln_bayes_factor_error"])}
        | {"Effective EOSs": number(step["effective_size"]), **_intervals(step["parameters"], step["parameters"])}
        for step in run["events"]
    ]
    return Table.of(stem, f"The EOS, event by event{title}. Each row includes the events above it.", rows, ["Event"])


def source_chances(event: dict[str, Any]) -> str:
    """Of a listed event, in the light of the others."""
    chances = {CLASS_LABELS.get(name, name): chance for name, chance in event["sources"].items()}
    if len(chances) == 1:
        return f"{next(iter(chances))}, as stated"
    listed = ", ".join(f"{name} {probability(chance)}" for name, chance in chances.items())
    return "not classified: see the notes" if event["doubt"] else listed


def _intervals(found: dict[str, Any], names: Iterable[str]) -> dict[str, str]:
    return {quantity(name).header: interval(found.get(name)) for name in names}


def _against_the_best(row: dict[str, Any], error: float | None) -> str:
    return "0" if row["jeffreys"] == "reference" else with_error(row["log10_bayes_factor"], error)


def _verdict(word: Any) -> str:
    return _VERDICTS.get(word) or _text(word).replace("_", " ")


def _styles(rows: Sequence[dict[str, Any]]) -> dict[tuple[int, str], str]:
    return {(place, ""): _STYLES[row["jeffreys"]] for place, row in enumerate(rows) if row["jeffreys"] in _STYLES}


def _text(value: Any) -> str:
    """pandas leaves NaN where there is none."""
    return value if isinstance(value, str) else ""
