"""What a reader should learn first: the answer, whether to trust it, and where it came from."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from npexp.inference.findings.doubts import NO_SIGNAL, describe_limit
from npexp.report.cells import interval, number, probability, stated, with_error
from npexp.report.jobs import HYPOTHESIS, Jobs, Run, distinct
from npexp.report.names import CLASS_LABELS, OF_THE_EOS, quantity
from npexp.report.probabilities import ClassifiedEvent, classified_events
from npexp.report.sheets import against
from npexp.report.tables import bayes_factors

# Words of the notes that put a result in doubt. Stored runs have their notes as text alone.
_GRAVE = ("may be too narrow", "itself rough", "another source than", "No more EOSs")
_GRAVE_FOR_THE_BEST = (NO_SIGNAL, "misses the signal")  # of another hypothesis, that is why it lost
_TOO_FAR_BEHIND = -1.5  # in log10 B: what is wrong with such a hypothesis changes no answer
_TITLES = {
    "infer": "{}",
    "constrain": "The EOS from {}",
    "campaign": "A campaign",
    "eos": "An EOS set",
    "train": "A flow",
    "report": "A report",
}
_SURE, _LIKELY = 0.99, 0.75
_WORDS = {"bns": "two neutron stars", "nsbh": "a neutron star and a black hole", "bbh": "two black holes"}


@dataclass(frozen=True)
class Answer:
    title: str
    lines: list[str]
    bars: dict[str, tuple[float, str]] = field(default_factory=dict)
    """Probabilities with their text, by source."""

    @property
    def text(self) -> list[str]:
        chances = ", ".join(stated(f"P({name})", text) for name, (_, text) in self.bars.items())
        return distinct([f"{self.title}.", chances, *self.lines])


@dataclass(frozen=True)
class Remark:
    about: str
    text: str

    def __str__(self) -> str:
        return f"{self.about}: {self.text}" if self.about else self.text


def answers(jobs: Jobs) -> list[Answer]:
    """One for each event that was analysed, and for each job of another task."""
    found = [_event_answer(jobs, event) for event in classified_events(jobs.summaries)]
    others = [job for job, run in jobs.summaries.items() if run["task"] != "infer" or not found]
    # Jobs that share a campaign all have its whole result.
    return found + [_job_answer(jobs, job) for job in others if not _repeats_a_campaign(jobs, job)]


def _repeats_a_campaign(jobs: Jobs, folder: Path) -> bool:
    results = {job: (run["snr"], run.get("pp_p_values")) for job, run in jobs.summaries.items() if "snr" in run}
    return folder in results and folder != next(job for job, own in results.items() if own == results[folder])


def _event_answer(jobs: Jobs, event: ClassifiedEvent) -> Answer:
    name, verdict = event_title(jobs, event), event.verdict
    if not event.compares_sources and verdict.hypotheses and len(event.runs) > 1:
        best = max(zip(verdict.hypotheses, event.runs, strict=True))
        choices = " ".join(f"{key}={event.runs[best[1]][key]}" for key in HYPOTHESIS[1:])
        among = f"That is {choices}. Among these hypotheses it has {stated('P', probability(best[0]))}."
        return Answer(f"{name}: the best hypothesis is {jobs.name(best[1], event.runs)}", [among])
    if verdict.reason:
        return Answer(f"{name}: not classified", [verdict.reason])
    chances = {source: pair for source, pair in verdict.classes.items() if source in _WORDS}
    (chance, _), source = max((pair, source) for source, pair in chances.items())
    hedge = "" if chance > _SURE else "probably " if chance > _LIKELY else "unclear, but most likely "
    bars = {CLASS_LABELS[source]: (pair[0], probability(*pair)) for source, pair in chances.items()}
    return Answer(f"{name}: {hedge}{_WORDS[source]}", event_details(event), bars)


def event_title(jobs: Jobs, event: ClassifiedEvent) -> str:
    return ", ".join([event.name, *(f"{key}={value}" for key, value in jobs.shared_by(event.runs).items() if value)])


def event_details(event: ClassifiedEvent) -> list[str]:
    alert = [f"{name} {probability(chance)}" for name, chance in event.alert.items() if chance is not None]
    alert += [f"network SNR {event.network_snr:.1f}"] if event.network_snr else []
    lighter = event.verdict.sources.get("light_bh")
    part = f"P(NSBH) includes {probability(lighter)} for a hole that is lighter than the star (source=light_bh)."
    odds = f"Population {event.population}; prior odds {event.odds}."
    return [*[part] * bool(lighter), *[f"{', '.join(alert)}."] * bool(alert), odds]


def _job_answer(jobs: Jobs, folder: Path) -> Answer:
    run = jobs.summaries[folder]
    keys = {key: run[key] for key in HYPOTHESIS[1:] if run.get(key)} | jobs.swept[folder]
    title = ", ".join([_TITLES[run["task"]].format(run.get("event")), *(f"{key}={own}" for key, own in keys.items())])
    if run["status"] != "ok":
        return Answer(f"{title}: {run['status'].replace('_', ' ')}", [run["reason"]])
    found = [(quantity(name), run.get("parameters", {}).get(name)) for name in OF_THE_EOS[:3]]
    values = ", ".join(f"{own.symbol} = {interval(ends)} {own.unit}".strip() for own, ends in found if ends)
    best = [f"The best EOS is {row['name']}." for row in run.get("ranking", [])[:1]]
    return Answer(title, distinct([*best, values and f"{values} (90%).", outcome(run)]))


def outcome(run: Run) -> str:
    """Its main numbers but for the intervals."""
    parts = []
    if run.get("ln_bayes_factor") is not None:
        measured = with_error(run["ln_bayes_factor"], run["ln_bayes_factor_error"], 3)
        parts.append(f"ln B = {measured} against {against([run])}.")
    if run["task"] == "train" and "flow" in run:
        parts.append(f"Largest Jensen-Shannon divergence: {run['flow']['max_js_divergence_bits']:.1e} bits.")
    if run["task"] == "campaign" and "snr" in run:
        text = f"{run['size']} events with an SNR of {run['snr']['lowest']:.1f} to {run['snr']['highest']:.1f}"
        text += f", {run['ok_fraction']:.0%} ok" if "ok_fraction" in run else ""
        tested = run.get("pp_p_value") is not None
        parts.append(f"{text}; combined P-P p-value {run['pp_p_value']:.2g}." if tested else f"{text}.")
    if "effective_size" in run:
        parts.append(f"{run['size']} EOSs, with an effective size of {run['effective_size']:.0f}.")
        if run.get("ln_evidence") is not None and "ln_bayes_factor" not in run:
            parts.append(f"ln evidence = {with_error(run['ln_evidence'], run['ln_evidence_error'], 3)}.")
    return " ".join(parts)


def remarks(jobs: Jobs) -> tuple[list[Remark], list[Remark]]:
    """Those that put an answer in doubt, and the other notes. Each stands once, with the jobs that it is about."""
    inferred = [folder for folder, run in jobs.summaries.items() if run["task"] == "infer"]
    behind = dict(zip(inferred, bayes_factors(jobs.summaries).log10_bayes_factor.astype(float), strict=True))
    measured = {run.get("data_key") for run in jobs.summaries.values() if run["status"] == "ok"}
    grave, other = defaultdict[str, list[Path]](list), defaultdict[str, list[Path]](list)
    for folder, run in jobs.summaries.items():
        matters = not behind.get(folder, 0) < _TOO_FAR_BEHIND and run.get("reason_code") != "ruled_out"
        if run["status"] in ("failed", "unconverged") and matters:
            grave[f"{run['status'].capitalize()}. {run['reason']}"].append(folder)
        for failure in run.get("failures", ()):
            grave[f"{failure['event']}: {failure['reason']}"].append(folder)
        # Nature's own limits, such as M_TOV, are part of the answer.
        cuts = [
            describe_limit(limit)
            for limit in run.get("rails", ())
            if limit["cuts"] and (limit["artificial"] or limit["key"].startswith("event."))
        ]
        lost = behind.get(folder, 0) < 0 or (run["status"] != "ok" and run.get("data_key") in measured)
        signs = [*_GRAVE, *cuts, *_GRAVE_FOR_THE_BEST * (not lost)] * matters
        for note in run.get("notes", ()):
            (grave if any(words in note for words in signs) else other)[note].append(folder)
    first, second = ([Remark(_about(jobs, own), text) for text, own in kind.items()] for kind in (grave, other))
    return first, second


def _about(jobs: Jobs, folders: Sequence[Path]) -> str:
    if len(folders) == len(jobs.summaries):
        return "All jobs" if len(folders) > 1 else ""
    if len(folders) == 1:
        return f"Job {folders[0].name} ({jobs.name(folders[0])})"
    return f"Jobs {', '.join(folder.name for folder in folders)}"


def facts(jobs: Jobs) -> dict[str, str]:
    runs = list(jobs.summaries.values())
    analysed = [run["analysed"] for run in runs if "duration" in run.get("analysed", ())]
    sizes = [run.get("effective_sample_size") or run.get("effective_size") for run in runs if run["status"] == "ok"]
    counts = Counter(run["status"].replace("_", " ") for run in runs)
    found = {
        "Jobs": [", ".join(f"{count} {status}" for status, count in counts.items())],
        "Data": [
            f"{' '.join(own['detectors'])}, {own['duration']:g} s, {own['minimum_frequency']:.0f} to "
            f"{own['maximum_frequency']:.0f} Hz"
            for own in analysed
        ]
        + ["posterior samples" for run in runs if run.get("from_samples")],
        "Waveform": [own["waveform"] for own in analysed],
        "Population": [run.get("population") or run.get("mass_prior") for run in runs],
        "EOS set": [run.get("eos_set") for run in runs],
        "Smallest effective size": [number(min(filter(None, sizes), default=None))],
        "Finished": [max(run.get("finished", "") for run in runs).replace("T", " ").replace("+00:00", " UTC")],
        "Version": [f"npexp {run['versions']['npexp']}" for run in runs if "versions" in run],
    }
    return {name: "; ".join(distinct(values)) for name, values in found.items() if any(values)}
