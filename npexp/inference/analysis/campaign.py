"""Many simulated events, each analysed under one or more hypotheses."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from npexp import storage
from npexp.arrays import Columns
from npexp.errors import InputError
from npexp.inference.analysis.hypothesis import Hypothesis
from npexp.inference.analysis.steps import Steps
from npexp.inference.coverage import by_parameter, credible_levels, pp_p_values, reliability
from npexp.inference.injections import Campaign, Injection, Origin
from npexp.inference.odds import classify
from npexp.inference.settings import FastSettings
from npexp.memory import Memory, ShortMemory
from npexp.progress import hidden_bars

FILE_KIND = "campaign record"
LARGEST_SIZE = 100_000
NO_ANSWER = "no answer"
Event = dict[str, Any]


def origin_of(hypothesis: Hypothesis, odds: Mapping[str, Any]) -> Origin:
    """The stated odds multiply the population's own."""
    assert hypothesis.informed
    own = hypothesis.informed.masses.odds or 1.0
    return Origin(hypothesis.informed, odds[hypothesis.source.name] * own, hypothesis.overrides)


class _Record(dict[str, Any]):
    def save(self, path: Path) -> None:
        storage.save(path, FILE_KIND, self, {})

    @classmethod
    def load(cls, path: Path) -> "_Record":
        return cls(storage.load(path, FILE_KIND)[0])


@dataclass(frozen=True)
class Study:
    """Only small records are kept, so neither memory nor a cache grows with the events' data."""

    campaign: Campaign
    origins: Sequence[Hypothesis]
    """Those that the campaign draws from."""
    hypotheses: Sequence[Hypothesis]
    settings: FastSettings
    memory: Memory
    odds: Mapping[str, Any] = field(default_factory=dict)
    shared_priors: dict[str, Any] = field(default_factory=dict)
    under_own: bool = True
    """Whether the hypotheses are the origins, whose limits are then nature's."""

    @cached_property
    def key(self) -> str:
        """Of the events."""
        campaign = self.campaign
        laws = [(origin.key[:2], own.odds) for origin, own in zip(self.origins, campaign.origins, strict=True)]
        return storage.digest(
            laws, asdict(campaign.settings), asdict(campaign.segment), campaign.waveform, campaign.seed
        )

    def event(self, number: int) -> Event:
        """Its `name`, `source`, `injection`, `analyses` and the position of its `own` among those; and if it was
        analysed as several sources, its `classes` and any `doubt` that a real event would have been told."""
        drawn = self.memory.get(
            "campaign", [self.key, number], lambda: _Record(asdict(self.campaign.injection(number))), _Record.load
        )
        name, origin = f"injection_{number:03d}", self.origins[drawn["origin"]]
        analyses = self._analyses(number, name, Injection(**drawn))
        ranked = [run for run in analyses if run["ranked"]]
        several = len({run["source"] for run in ranked}) > 1
        classes = classify(ranked, self.odds, limits_are_natures=self.under_own) if several else None
        doubt = classify(ranked, self.odds).reason if classes and not classes.reason else None
        found = {"analyses": analyses, "own": self._closest(origin), "classes": classes, "doubt": doubt}
        return {"name": name, "source": origin.source.name, "injection": drawn} | found

    def _analyses(self, number: int, name: str, injection: Injection) -> list[dict[str, Any]]:
        steps = Steps(ShortMemory(), self.settings, self.campaign.seed * LARGEST_SIZE + number)
        classified = len({hypothesis.source.name for hypothesis in self.hypotheses}) > 1
        data = cache(lambda: self.campaign.event(injection, name))

        def analyse(hypothesis: Hypothesis) -> _Record:
            result = steps.result(hypothesis, data())
            summary = {key: value for key, value in result.summary().items() if key != "parameters"}
            # The window is known to hold the truth.
            summary["rails"] = [limit for limit in result.rails if limit["parameter"] != "chirp_mass"]
            if classified and hypothesis.informed:
                survey = steps.survey(data(), self.shared_priors, steps.seed)  # it shares a BBH's exploration
                summary["survey"] = survey.against(hypothesis.informed, hypothesis.on(data()).common)
            return _Record(summary, levels=credible_levels(result.samples, injection.truth))

        analyses = []
        for hypothesis in self.hypotheses:
            key = [self.key, number, hypothesis.key, asdict(self.settings), classified]
            try:
                with hidden_bars():
                    outcome = self.memory.get("campaign", key, partial(analyse, hypothesis), _Record.load)
            except (InputError, OSError):
                raise
            except Exception as error:  # one event's fault must neither end the campaign nor vanish from it
                outcome = _Record(status="failed", reason=f"{type(error).__name__}: {error}", levels={})
            analyses.append(hypothesis.names | outcome)
        return analyses

    def _closest(self, origin: Hypothesis) -> int | None:
        """The analysis whose coverage is tested: under the event's own hypothesis, or the first with its source."""
        alike = [i for i, other in enumerate(self.hypotheses) if other.source.name == origin.source.name]
        return next((i for i in alike if self.hypotheses[i].key[:2] == origin.key[:2]), next(iter(alike), None))


def own_levels(events: Sequence[Event]) -> Columns:
    """The truths' credible levels, by parameter."""
    return by_parameter([event["analyses"][event["own"]]["levels"] for event in events if event["own"] is not None])


def verdict(events: Sequence[Event]) -> dict[str, Any]:
    snr = np.quantile([event["injection"]["optimal_snr"] for event in events], [0, 0.5, 1]).tolist()
    summary: dict[str, Any] = {"size": len(events), "snr": dict(zip(("lowest", "median", "highest"), snr, strict=True))}
    if not events[0]["analyses"]:
        return summary
    failures = [{"event": event["name"], "reason": fault} for event in events if (fault := _fault(event))]
    combined, each = pp_p_values(own_levels(events))
    summary |= {"ok_fraction": 1 - len(failures) / len(events), "pp_p_value": combined, "pp_p_values": each}
    return summary | {"failures": failures} | (_classification(events) if events[0]["classes"] else {})


def _fault(event: Event) -> str | None:
    """An event is ok if the analysis under its own source is, and if it can be classified."""
    for run in event["analyses"] if event["own"] is None else [event["analyses"][event["own"]]]:
        if run["status"] != "ok" and (run["status"] != "no_support" or event["own"] is not None):
            return f"{run['status']}: {run['reason']}"
    return event["classes"].reason if event["classes"] else None


def _classification(events: Sequence[Event]) -> dict[str, Any]:
    verdicts = [(event["source"], event["classes"].sources) for event in events]
    named = [*dict.fromkeys(run["source"] for run in events[0]["analyses"] if run["ranked"]), NO_ANSWER]
    confusion = {source: dict.fromkeys(named, 0) for source in sorted({source for source, _ in verdicts})}
    for source, chances in verdicts:
        confusion[source][max(chances, key=chances.get, default=NO_ANSWER)] += 1
    claims = [(chance, name == source) for source, chances in verdicts for name, chance in chances.items()]
    bins = reliability(*np.reshape(claims, (-1, 2)).T)
    doubts = [{"event": event["name"], "reason": event["doubt"]} for event in events if event["doubt"]]
    return {"confusion": confusion, "reliability": bins, "prior_odds": events[0]["classes"].prior, "doubts": doubts}
