"""Results as plain text."""

import math
from collections.abc import Iterable
from typing import Any

import pandas as pd

from npexp.inference.findings.doubts import NO_SIGNAL
from npexp.report.probabilities import ClassifiedEvent, classified_events
from npexp.report.sensitivity import as_text, sensitivity
from npexp.report.tables import HYPOTHESIS, Summaries, bayes_factors

CLASS_LABELS = {"bns": "BNS", "nsbh": "NSBH", "bbh": "BBH", "neutron_star": "a neutron star"}
HEADLINE_PARAMETERS = (
    "mass_1_source", "mass_2_source", "mass_ratio", "chi_eff", "lambda_tilde", "luminosity_distance",
    "radius_1", "radius_2", "remnant_mass", "ejecta_mass", "disc_mass",
    "m_tov", "radius_1.4", "lambda_1.4",
)  # fmt: skip


def with_error(value: float | None, error: float, decimals: int = 2) -> str:
    if value is None or math.isnan(value):
        return ""
    decimals += 0.5 * 10 ** -(decimals + 1) <= error < 0.5 * 10**-decimals  # so that a small error still shows
    return f"{value:.{decimals}f} ± {error:.{decimals}f}"


def interval_parts(interval: dict[str, float], low: str = "q05", high: str = "q95") -> tuple[str, str, str]:
    """The median, and the distances to the interval's ends, to two digits of its half-width."""
    median, width = interval["median"], interval[high] - interval[low]
    decimals = max(0, 1 - math.floor(math.log10(width / 2))) if width > 0 else 3
    return (
        f"{median:.{decimals}f}",
        f"+{interval[high] - median:.{decimals}f}",
        f"-{median - interval[low]:.{decimals}f}",
    )


def share_text(interval: dict[str, float]) -> str:
    """For an interval over only those samples that have the quantity."""
    share = interval.get("share", 1.0)
    return f"(in {max(math.floor(100 * share), 1)}% of samples)" if share < 1 else ""


def job_name(summary: dict[str, Any]) -> str:
    return " ".join(summary[key] for key in HYPOTHESIS if summary.get(key))


def against(runs: Iterable[dict[str, Any]]) -> str:
    """What their ln B is against. Posterior samples do not tell how well noise alone fits."""
    kinds = ("a flat prior" if run.get("from_samples") else "noise" for run in runs if run["status"] != "failed")
    return " or ".join(dict.fromkeys(kinds)) or "noise"


def campaign_verdict(summary: dict[str, Any]) -> str:
    verdict = (
        f"{summary['size']} events with an SNR of {summary['snr']['lowest']:.1f} to {summary['snr']['highest']:.1f}"
    )
    verdict += f", {summary['ok_fraction']:.0%} ok" if "ok_fraction" in summary else ""
    return verdict + (
        "." if summary.get("pp_p_value") is None else f"; combined P-P p-value {summary['pp_p_value']:.2g}."
    )


def _other_notes(summary: dict[str, Any]) -> list[str]:
    """That no signal was found is said first, in the headline."""
    notes = list(summary.get("notes", []))
    return (
        notes[1:] if summary.get("ln_bayes_factor") is not None and notes and notes[0].startswith(NO_SIGNAL) else notes
    )


def headline(summary: dict[str, Any], count_notes: bool = False) -> str:
    outcome = f"{summary['status']}. " + (f"{summary['reason']} " if summary.get("reason") else "")
    notes = _other_notes(summary)
    if len(notes) < len(summary.get("notes", [])):
        outcome = f"{summary['notes'][0]} Status: {outcome}"
    if summary.get("ln_bayes_factor") is not None:
        measured = with_error(summary["ln_bayes_factor"], summary["ln_bayes_factor_error"], 3)
        outcome += f"ln B = {measured} against {against([summary])}. "
    elif summary["task"] == "train" and "flow" in summary:
        outcome += f"Largest Jensen-Shannon divergence: {summary['flow']['max_js_divergence_bits']:.1e} bits."
    elif summary["task"] == "campaign" and "size" in summary:
        outcome += campaign_verdict(summary)
    if "effective_size" in summary:
        outcome += f"{summary['size']} EOSs, with an effective size of {summary['effective_size']:.0f}."
        if summary.get("ln_evidence") is not None and "ln_bayes_factor" not in summary:
            outcome += f" ln evidence = {with_error(summary['ln_evidence'], summary['ln_evidence_error'], 3)}."
    counted = f" See its {len(notes)} note{'s' * (len(notes) > 1)}." if count_notes and notes else ""
    return f"{job_name(summary) or summary['task']}: {outcome.strip()}{counted}"


def population_parameters(summary: dict[str, Any]) -> list[str]:
    return [name for name in summary.get("parameters", {}) if name.startswith("population.")]


def source_chances(event: dict[str, Any]) -> str:
    """Of a listed event, in the light of the others."""
    if len(event["sources"]) == 1:
        return f"{next(iter(event['sources']))}, as stated"
    chances = ", ".join(f"P({name}) = {chance:.2f}" for name, chance in event["sources"].items())
    return "not classified: see the notes" if event["doubt"] else chances


def describe(summary: dict[str, Any]) -> str:
    """One line with the outcome, then the main intervals."""
    parameters = summary.get("parameters", {})
    names = [name for name in HEADLINE_PARAMETERS if name in parameters] + population_parameters(summary)
    width = max([20, *map(len, names)])
    lines = [
        f"  {name:<{width}} {' '.join(interval_parts(parameters[name]))} {share_text(parameters[name])}".rstrip()
        for name in names
    ]
    lines += [
        f"  {event['event']:<{width}} {source_chances(event)}"
        for event in summary.get("events", [])
        if len(event.get("sources", ())) > 1
    ]
    if summary.get("matter_outside_probability") is not None and summary["source"] in ("nsbh", "light_bh"):
        lines.append(f"  P(matter outside)    {summary['matter_outside_probability']:.3f} under this hypothesis")
    if summary.get("prompt_collapse_probability") is not None:
        lines.append(f"  P(prompt collapse)   {summary['prompt_collapse_probability']:.3f} under this hypothesis")
    lines += [
        f"  {row['name']:<20} ln B {with_error(row['ln_bayes_factor'], row['error']):<16} weight "
        f"{row.get('weight', math.nan):<9.3g} {row['jeffreys']}"
        for row in summary.get("ranking", [])
    ]
    lines += [f"  {failure['event']}: {failure['reason']}" for failure in summary.get("failures", [])]
    lines += [f"  Note: {note}" for note in _other_notes(summary)]
    return "\n".join([headline(summary), *lines])


def classification_lines(event: ClassifiedEvent) -> list[str]:
    if event.verdict.reason:
        return [f"{event.name}: {event.verdict.reason}"]
    chances = (f"P({CLASS_LABELS[name]}) = {with_error(*pair, 3)}" for name, pair in event.verdict.classes.items())
    alert = [f"{name} {chance:.3f}" for name, chance in event.alert.items() if chance is not None]
    alert += [f"network SNR {event.network_snr:.1f}"] if event.network_snr else []
    return [
        f"{event.name}: {', '.join(chances)}",
        *[f"  {', '.join(alert)}."] * bool(alert),
        f"  Population {event.population}; prior odds {event.odds}.",
    ]


def sweep_table(summaries: Summaries) -> str:
    table = bayes_factors(summaries)
    if table.empty:
        return "\n".join(describe(summary) for summary in summaries.values() if summary["status"] != "failed")
    shown = pd.DataFrame(
        {
            **{key: table[key] for key in [*HYPOTHESIS, "status"]},
            f"ln B ({against(summaries.values())})": [
                with_error(*pair) for pair in zip(table.ln_bayes_factor, table.ln_bayes_factor_error, strict=True)
            ],
            "log10 B (best)": [
                with_error(*pair) for pair in zip(table.log10_bayes_factor, table.log10_bayes_factor_error, strict=True)
            ],
            "Jeffreys": table.jeffreys,
        }
    )
    lines = [shown.astype(object).fillna("").to_string(index=False)]
    for event in classified_events(summaries):
        if len({run["source"] for run in event.runs.values()}) > 1:
            lines += classification_lines(event)
        else:
            gravest = (run["notes"][0] for run in event.runs.values() if run.get("notes"))
            lines += [f"{event.name}: {note}" for note in gravest if note.startswith(NO_SIGNAL)][:1]
    if len(choices := sensitivity(summaries)):
        table = as_text(choices)
        table["reason"] = table.reason.str.partition(":")[0].str.partition(". ")[0]
        lines += ["", table.to_string(index=False)]
    return "\n".join(lines)
