"""From evidences and prior odds to the probabilities of hypotheses, and of what merged."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from npexp.errors import require
from npexp.priors.sources import NEUTRON_STARS

# `nsbh` as a class holds both orders of mass.
CLASSES = {
    "bns": ("bns",),
    "nsbh": ("nsbh", "light_bh"),
    "bbh": ("bbh",),
    "neutron_star": ("bns", "nsbh", "light_bh"),
}
_NEGLIGIBLE = 10.0


def check_odds(odds: Mapping[str, float], other_names: Collection[str] | None = None) -> None:
    """`other_names` are those of the populations and EOS sets that exist."""
    for name, value in odds.items():
        require(0 <= value < math.inf, f"odds.{name} is {value}, but odds must be finite and not negative.")
        require(
            other_names is None or name in {*NEUTRON_STARS, *other_names},
            f"odds.{name} names no source, population or EOS set; choose from "
            f"{', '.join([*NEUTRON_STARS, *sorted(other_names or ())])}.",
        )
    require(any(odds.get(name, 1) for name in NEUTRON_STARS), "The odds of every source are zero.")


@dataclass(frozen=True)
class Classification:
    """Among the hypotheses that were run. Empty, with a `reason`, if one of them has no usable evidence."""

    hypotheses: list[float]
    sources: dict[str, float]
    classes: dict[str, tuple[float, float]]
    """Probabilities and their errors, for those of `CLASSES` that were run."""
    reason: str | None = None


def classify(runs: Sequence[Mapping[str, Any]], odds: Mapping[str, float] | None = None) -> Classification:
    """Each run is a result's summary with its `source`, and perhaps `population` and `eos_set`.

    A source has its own odds however many hypotheses stand for it. These share them in proportion to the odds of their
    populations and EOS sets. A hypothesis without support has zero evidence; so has an unconverged one whose rough
    evidence is 10 or more below the best in ln B.
    """
    odds = odds or {}
    check_odds(odds)
    within = [odds.get(run.get("population", ""), 1) * odds.get(run.get("eos_set", ""), 1) for run in runs]
    totals = {
        name: sum(w for w, run in zip(within, runs, strict=True) if run["source"] == name) for name in NEUTRON_STARS
    }
    prior = [
        own and odds.get(run["source"], 1) * own / totals[run["source"]] for run, own in zip(runs, within, strict=True)
    ]
    ln_terms = [
        math.log(share) + run["ln_bayes_factor"] if share and run["status"] == "ok" else -math.inf
        for run, share in zip(runs, prior, strict=True)
    ]
    best = max(ln_terms, default=-math.inf)
    for run, share in zip(runs, prior, strict=True):
        rough = run.get("diagnostics", {}).get("untrusted_ln_bayes_factor")
        negligible = not share or (rough is not None and math.log(share) + rough < best - _NEGLIGIBLE)
        if run["status"] not in ("ok", "no_support") and not negligible:
            return Classification([], {}, {}, f"A {run['source']} hypothesis that may matter is {run['status']}.")
    if best == -math.inf:
        return Classification([], {}, {}, "No hypothesis with odds above zero has support.")
    terms = [math.exp(term - best) for term in ln_terms]
    chances = [term / sum(terms) for term in terms]

    def of(sources: Collection[str]) -> tuple[float, float]:
        total = sum(chance for chance, run in zip(chances, runs, strict=True) if run["source"] in sources)
        # Runs with the very same evidence, as bbh under several EOS sets, are one measurement.
        shifts: dict[float, float] = {}
        for chance, run in zip(chances, runs, strict=True):
            if chance:
                shift = chance * ((run["source"] in sources) - total) * run["ln_bayes_factor_error"]
                shifts[run["ln_bayes_factor"]] = shifts.get(run["ln_bayes_factor"], 0.0) + shift
        return min(total, 1.0), math.hypot(*shifts.values())

    present = [name for name in NEUTRON_STARS if any(run["source"] == name for run in runs)]
    classes = {
        name: of(members) for name, members in CLASSES.items() if name == "neutron_star" or {*members} & {*present}
    }
    return Classification(chances, {name: of([name])[0] for name in present}, classes)
