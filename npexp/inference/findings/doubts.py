"""Why evidences may say nothing of what merged. Each run is a job's summary. Light to import."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

Run = Mapping[str, Any]
CLEAR_SIGNAL = 8.0
"""In ln B, the field's usual mark of strong evidence. Gaussian noise reaches a Bayes factor B less than once in B."""
NO_SIGNAL = "No signal was found"
_SMALLEST_COVERAGE = 0.25


def no_signal(ln_bayes_factor: float, by_this_hypothesis: bool = False) -> str:
    measured = f"ln B against noise is {ln_bayes_factor:.1f}, and a clear signal has over {CLEAR_SIGNAL:g}."
    if by_this_hypothesis:
        return f"{NO_SIGNAL} under this hypothesis: {measured}"
    return f"{NO_SIGNAL}: {measured} Check event.trigger_time and event.chirp_mass."


def of_strain(ln_bayes_factor: float, run: Run) -> float:
    """Without the counterpart, which is no part of the comparison with noise."""
    return ln_bayes_factor - run.get("diagnostics", {}).get("ln_counterpart", 0.0)


def describe_limit(limit: Mapping[str, Any]) -> str:
    value = f"{limit['value']:.2f}" if limit["value"] > 1e6 else f"{limit['value']:.5g}"
    return f"the {limit['side']} edge of {limit['parameter']}, {value} ({limit['key']})"


def railing(favoured: Run, runs: Sequence[Run]) -> str | None:
    """If its posterior is cut by a limit of mass or spin that nature does not have.

    It may be favoured only because such a limit holds back another with the signal's masses, so that is named too.
    """

    def cuts(run: Run) -> str:
        limits = [limit for limit in run.get("rails", ()) if limit["artificial"] and limit["cuts"]]
        return " and ".join(map(describe_limit, limits))

    rivals = [run for run in runs if run.get("survey") and fmean(run["survey"]["covered"]) >= _SMALLEST_COVERAGE]
    held_back = {run["source"]: cuts(run) for run in rivals if cuts(run) and run["source"] != favoured["source"]}
    others = "".join(f", and {source} against {limits}" for source, limits in held_back.items())
    reason = f"The favoured hypothesis, {favoured['source']}, rails against {cuts(favoured)}{others}."
    return f"{reason} Nature has no such limit: move it." if cuts(favoured) else None


def missed_signal(runs: Sequence[Run], alone: bool = False) -> str | None:
    """If the survey finds a signal, and it lies outside these hypotheses or fits clearly better than any of them.

    A run that is judged `alone` may have others beside it in a sweep.
    """
    surveys = [run["survey"] for run in runs if run.get("survey")]
    if not surveys or surveys[0]["ln_bayes_factor"] < CLEAR_SIGNAL or any(run["status"] == "failed" for run in runs):
        return None
    survey, by_source = surveys[0], dict[str, list[list[float]]]()
    for run in runs:
        by_source.setdefault(run["source"], []).extend([run["survey"]["covered"]] if run.get("survey") else [])
    # Sources add up, since M_TOV parts them. Hypotheses of one source overlap.
    each = [map(max, zip(*covered, strict=True)) for covered in by_source.values() if covered]
    coverage = sum(min(sum(shares), 1) for shares in zip(*each, strict=True)) / len(survey["covered"])
    fits = [run["diagnostics"].get("mean_log_likelihood") for run in runs if run["status"] == "ok"]
    whole = fits and None not in fits and all(run["status"] in ("ok", "no_support") for run in runs)
    gain = survey["log_likelihood"] - max(fits) if whole else 0.0
    if coverage >= _SMALLEST_COVERAGE and gain < CLEAR_SIGNAL:
        return None

    place = f"about {survey['mass_1_source']:.3g} + {survey['mass_2_source']:.3g} M☉"
    limits = [limit for own in surveys for limit in own["limits"] if limit["excluded"] > 0.5]
    # Loose spins mostly exceed any limit, so those are blamed last.
    limits = [limit for limit in limits if limit["parameter"].startswith("mass")] or limits * (gain >= CLEAR_SIGNAL)
    absent = [name for name in ("bns", "nsbh", "bbh") if name not in by_source]
    remedies = [f"move {describe_limit(max(limits, key=lambda limit: limit['excluded']))}"] if limits else []
    remedies += ["take another source" if alone else f"also run source={','.join(absent)}"] * bool(absent)
    finding = f"fits better by {gain:.0f} in ln L" if gain >= CLEAR_SIGNAL else f"lies {1 - coverage:.0%} outside"
    subject = "This hypothesis" if alone else "What was run"
    return (
        f"{subject} misses the signal: a fit of any masses and spins, at {place}, "
        f"{finding}. To reach it, {', or '.join(remedies) or 'use population=astrophysical and waveform=XPHM_matter'}."
    )
