"""From evidences and prior odds to the probabilities of hypotheses, and of what merged."""

import math
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

from npexp.errors import require
from npexp.inference.covariance import combined_error
from npexp.inference.findings.doubts import CLEAR_SIGNAL, Run, missed_signal, no_signal, of_strain, railing
from npexp.priors.sources import NEUTRON_STARS

# `nsbh` as a class holds both orders of mass.
CLASSES = {
    "bns": ("bns",),
    "nsbh": ("nsbh", "light_bh"),
    "bbh": ("bbh",),
    "neutron_star": ("bns", "nsbh", "light_bh"),
}
GROUPS = ("population", "eos_set")
# An unconverged evidence is taken to be good to a factor of two and three of its errors, or of one if it has none.
_ROUGH_FACTOR, _ROUGH_ERRORS = 2.0, 3.0
_TOO_LIGHT_TO_MATTER = 0.02
_FEWEST_SAMPLES = 50  # they give a probability to 0.07
_LARGEST_CUT_OFF = 0.05  # of a probability, at the most that a prior of posterior samples could hide


def flat_odds(odds: Mapping[str, Any]) -> dict[str, float]:
    """Those under `population` or `eos_set` are named `population.<name>` or `eos_set.<name>`."""
    flat: dict[str, Any] = {}
    for name, value in odds.items():
        nested = name in GROUPS and isinstance(value, Mapping)
        flat |= {f"{name}.{option}": own for option, own in value.items()} if nested else {name: value}
    return flat


def check_odds(odds: Mapping[str, Any], options: Mapping[str, Collection[str]] | None = None) -> None:
    """`options` are the names of the populations and EOS sets that exist, by group."""
    flat = flat_odds(odds)
    known = [*NEUTRON_STARS, *sorted({name for names in (options or {}).values() for name in names})]
    in_groups = [f"{group}.{name}" for group, names in (options or {}).items() for name in names]
    for name, value in flat.items():
        require(
            isinstance(value, int | float) and 0 <= value < math.inf,
            f"odds.{name} is {value}, but odds must be finite and not negative.",
        )
        require(
            options is None or name in (*known, *in_groups),
            f"odds.{name} names no source, population or EOS set; choose from {', '.join(known)}.",
        )
    require(any(flat.get(name, 1) for name in NEUTRON_STARS), "The odds of every source are zero.")


def ambiguous_odds(odds: Mapping[str, Any], compared: Mapping[str, Collection[str]]) -> str | None:
    """If a bare name would favour one of the `compared` populations and also one of the EOS sets."""
    for name in set(flat_odds(odds)) - set(NEUTRON_STARS):
        if all(name in compared[group] and len(set(compared[group])) > 1 for group in GROUPS):
            return (
                f"odds.{name} names a population and an EOS set: use +odds.population.{name} or +odds.eos_set.{name}."
            )
    return None


@dataclass(frozen=True)
class Classification:
    """Among the hypotheses that were run. Where that would mean nothing, there is a `reason` and no probability."""

    hypotheses: list[float]
    """Also where the reason is only that one source was run."""
    sources: dict[str, float]
    classes: dict[str, tuple[float, float]]
    """Probabilities and their errors, for those of `CLASSES` that were run."""
    reason: str | None = None
    prior: dict[str, float] = field(default_factory=dict)
    """Of each source that was run, before the data."""


def classify(
    runs: Sequence[Run], odds: Mapping[str, Any] | None = None, limits_are_natures: bool = False
) -> Classification:
    """Each run is a result's summary with its `source`, and perhaps `population`, `eos_set` and `survey`.

    A hypothesis without support has zero evidence. An unconverged one counts by its rough evidence if that can hardly
    matter, and otherwise leaves no answer. `limits_are_natures` for a simulated event that was drawn within them.
    """
    odds = odds or {}
    check_odds(odds)
    priors = _priors(runs, flat_odds(odds))
    present = [name for name in NEUTRON_STARS if any(run["source"] == name for run in runs)]
    prior = {name: sum(p for p, run in zip(priors, runs, strict=True) if run["source"] == name) for name in present}
    counted = [run for run, own in zip(runs, priors, strict=True) if own]
    evidences = [evidence(run) if own else (-math.inf, 0.0) for run, own in zip(runs, priors, strict=True)]
    ln_terms = [math.log(own or 1) + ln_evidence for own, (ln_evidence, _) in zip(priors, evidences, strict=True)]
    best = max((term for term, run in zip(ln_terms, runs, strict=True) if run["status"] == "ok"), default=-math.inf)
    doubtful = [
        run
        for run, term, (_, error) in zip(runs, ln_terms, evidences, strict=True)
        if run["status"] not in ("ok", "no_support")
        and term > -math.inf
        and not term + math.log(_ROUGH_FACTOR) + _ROUGH_ERRORS * error < best + math.log(_TOO_LIGHT_TO_MATTER)
    ]
    measured = not doubtful and best > -math.inf
    terms = [math.exp(term - best) for term in ln_terms if measured]
    chances = [term / sum(terms) for term in terms]

    reason = ambiguous_odds(odds, {group: [run.get(group, "") for run in runs] for group in GROUPS})
    if not reason and sum(map(bool, prior.values())) < 2:
        reason = "Only one source was run with odds above zero. To classify, run source=bns,nsbh,bbh."
        return Classification(chances, {}, {}, reason, prior)
    reason = reason or _cut_off(runs, priors, ln_terms)
    reason = reason or (None if limits_are_natures else missed_signal(counted))
    largest = max(of_strain(ln_evidence, run) for run, (ln_evidence, _) in zip(runs, evidences, strict=True))
    reason = reason or _unmeasured(counted, doubtful, largest)
    reason = reason or _too_few_samples(runs, chances)
    reason = reason or (None if limits_are_natures else railing(runs[chances.index(max(chances))], counted))
    if reason:
        return Classification([], {}, {}, reason, prior)

    spreads = [
        error if run["status"] == "ok" else math.hypot(error, math.log(_ROUGH_FACTOR))
        for run, (_, error) in zip(runs, evidences, strict=True)
    ]

    def of(sources: Collection[str]) -> tuple[float, float]:
        total = sum(chance for chance, run in zip(chances, runs, strict=True) if run["source"] in sources)
        slopes = [chance * ((run["source"] in sources) - total) for chance, run in zip(chances, runs, strict=True)]
        return min(total, 1.0), combined_error(runs, slopes, spreads)

    classes = {
        name: of(members)
        for name, members in CLASSES.items()
        if {*members} & {*present} and (name != "neutron_star" or "bbh" in present)
    }
    return Classification(chances, {name: of([name])[0] for name in present}, classes, None, prior)


def evidence(run: Run) -> tuple[float, float]:
    """ln B and its error, which are rough unless the run is ok. One that left no number may be of any size."""
    if run["status"] in ("ok", "no_support"):
        return (run["ln_bayes_factor"], run["ln_bayes_factor_error"]) if run["status"] == "ok" else (-math.inf, 0.0)
    rough, error = map(run.get("diagnostics", {}).get, ("untrusted_ln_bayes_factor", "untrusted_error"))
    return rough if rough is not None and math.isfinite(rough) else math.inf, min(error or 1.0, 3.0)


def _unmeasured(runs: Sequence[Run], doubtful: Sequence[Run], largest: float) -> str | None:
    """`largest` is the best ln B, rough ones included."""
    if largest == -math.inf:
        return "No hypothesis with odds above zero has support."
    if largest < CLEAR_SIGNAL and not any(run.get("from_samples") for run in runs):
        faults = (run.get("diagnostics", {}).get("time_fault") for run in runs)
        return next(filter(None, faults), no_signal(largest))
    for run in doubtful:
        return f"A {run['source']} hypothesis that may matter is {run['status']}. {run.get('reason') or ''}".strip()
    return None


def _cut_off(runs: Sequence[Run], priors: Sequence[float], ln_terms: Sequence[float]) -> str | None:
    """If what may lie beyond the prior of posterior samples could change its source's probability."""
    cuts = [
        math.log(own) + run.get("diagnostics", {}).get("ln_cut_off", -math.inf) if own else -math.inf
        for run, own in zip(runs, priors, strict=True)
    ]
    if not math.isfinite(max(cuts)) or not math.isfinite(max(ln_terms)):
        return None
    unit = max(*cuts, *ln_terms)

    def summed(terms: Sequence[float], source: str | None = None) -> float:
        return sum(
            math.exp(term - unit) for term, run in zip(terms, runs, strict=True) if source in (None, run["source"])
        )

    def rise(source: str) -> float:
        found, cut, total = summed(ln_terms, source), summed(cuts, source), summed(ln_terms) or math.ulp(0)
        return (found + cut) / (total + cut) - found / total

    shift, _, number = max((rise(run["source"]), cuts[number], number) for number, run in enumerate(runs))
    run = runs[number]
    if shift <= _LARGEST_CUT_OFF:
        return None
    return (
        f"The samples' prior cuts off {run['diagnostics']['cut_off']}, which could raise P({run['source']}) by "
        f"{shift:.2f}. Use samples under a wider prior, or the strain, or narrow the hypotheses to match."
    )


def _too_few_samples(runs: Sequence[Run], chances: Sequence[float]) -> str | None:
    errors = defaultdict[str, float](float)
    for run, chance in zip(runs, chances, strict=True):
        if run.get("from_samples") and chance:
            errors[run["source"]] += chance / math.sqrt(run["effective_sample_size"])
    size = math.hypot(*errors.values()) ** -2 if errors else math.inf
    if size >= _FEWEST_SAMPLES:
        return None
    return (
        f"Only {size:.0f} effective samples lie within the hypotheses, and {_FEWEST_SAMPLES} are needed. Use more "
        "samples, or the strain."
    )


def _priors(runs: Sequence[Run], odds: Mapping[str, float]) -> list[float]:
    """A source has its own odds however many hypotheses stand for it. These share them in proportion to the odds of
    their populations and EOS sets. Each population's odds of the sources that were run, its own or else equal ones,
    sum to one before `odds` multiply them."""

    def named(group: str, name: str) -> float:
        return odds.get(f"{group}.{name}", 1 if name in NEUTRON_STARS else odds.get(name, 1))

    within = [math.prod(named(group, run.get(group, "")) for group in GROUPS) for run in runs]
    totals, shares = defaultdict[str, float](float), defaultdict[str, list[float]](list)
    for run, own in zip(runs, within, strict=True):
        totals[run["source"]] += own
        shares[run["source"]] += [run["population_odds"]] if run.get("population_odds") is not None else []
    whole = sum(fmean(values) for values in shares.values() if values)
    priors = []
    for run, own in zip(runs, within, strict=True):
        share = 1 / len(totals) if run.get("population_odds") is None else run["population_odds"] / (whole or 1)
        priors.append(own and odds.get(run["source"], 1) * share * own / totals[run["source"]])
    return [own / (sum(priors) or 1) for own in priors]
