"""`task=campaign`: many simulated events, each analysed under one or more hypotheses."""

import json
from dataclasses import asdict, dataclass, fields, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from npexp import storage
from npexp.errors import InputError, require
from npexp.gw.event import Event
from npexp.gw.simulation import INJECTION_PARAMETERS
from npexp.inference.coverage import credible_levels
from npexp.inference.exploration import Exploration, explore
from npexp.inference.fast import check_waveform, run_fast_or_direct
from npexp.inference.injections import Campaign, Injection, Origin
from npexp.inference.settings import CampaignSettings, FastSettings
from npexp.inference.survey import Survey, surveyed
from npexp.parallel import each
from npexp.priors.common import CommonPriors
from npexp.priors.sources import Source
from npexp.progress import hidden_bars, progress_bar
from npexp.report.campaign import report_campaign
from npexp.workflow.cache import Cache
from npexp.workflow.entries import typed
from npexp.workflow.events import segment_settings
from npexp.workflow.hypotheses import Hypothesis, can_occur, get_hypothesis, shared_priors, with_flow
from npexp.workflow.job import Job
from npexp.workflow.summaries import Summary

FILE_KIND = "campaign record"
LARGEST_SIZE = 100_000


def run(job: Job) -> Summary:
    config = job.config
    require(1 <= config.campaign.size <= LARGEST_SIZE, f"campaign.size must lie between 1 and {LARGEST_SIZE:,}.")
    require(config.sampler.name == "fast", "A campaign needs sampler=fast.")
    config.sampler.check()
    sources = config.campaign.sources or [config.source.name]
    require(len(set(sources)) == len(sources), "campaign.sources names a source twice.")
    drawn_from = list(filter(can_occur, (job.varied(source=replace(config.source, name=name)) for name in sources)))
    require(drawn_from, f"Under population={config.population.name} no black hole is lighter than a neutron star.")
    origins = [get_hypothesis(own) for own in drawn_from]
    campaign = _campaign(job, origins)
    under = [job.varied(**typed(groups)) for groups in config.campaign.hypotheses] or drawn_from
    under = list(filter(can_occur, under))
    hypotheses = [get_hypothesis(own) for own in under] if config.campaign.hypotheses else origins
    if not config.campaign.analyse:
        under, hypotheses = [], []
    hypotheses = [with_flow(own, hypothesis) for own, hypothesis in zip(under, hypotheses, strict=True)]

    settings = [asdict(campaign.settings), asdict(campaign.segment), config.waveform, config.seed]
    key = storage.digest(
        [(origin.key[:2], own.odds) for origin, own in zip(origins, campaign.origins, strict=True)], settings
    )
    work = _Work(campaign, hypotheses, config.sampler, job.cache, key, shared_priors(job))
    numbers = range(config.campaign.size)
    # Jobs that run the same campaign share it: each takes the events that no other has, then waits for the rest.
    with progress_bar("Campaign", "events", len(numbers)) as bar:
        for _ in each(work.if_unclaimed, numbers, job.cores):
            bar.update()
    events = [work.event(number) for number in numbers]

    entries = [_event_entry(campaign, event, origins) for event in events]
    storage.write_text(job.folder / "events.json", json.dumps(entries, indent=1))
    for event in events:
        origin = origins[event["injection"]["origin"]]
        event |= {"source": origin.source.name, "own": _closest(origin, hypotheses)}
    found = report_campaign(job.folder, events, config.odds, under_own=not config.campaign.hypotheses)
    return {"status": "ok", "source": " ".join(sources), "luminosity_distance": campaign.luminosity_distance, **found}


def _campaign(job: Job, origins: list[Hypothesis]) -> Campaign:
    config = job.config
    require(config.population.informed, "A campaign draws from an informed population, not from population=uninformed.")
    segment = segment_settings(config.event)
    campaign = Campaign(
        [
            Origin(own.informed, config.odds[own.source.name] * (own.informed.masses.odds or 1.0), own.overrides)
            for own in origins
            if own.informed
        ],
        CampaignSettings(**{item.name: getattr(config.campaign, item.name) for item in fields(CampaignSettings)}),
        replace(segment, lowest_frequency=config.event.minimum_frequency or segment.lowest_frequency),
        config.seed,
        config.waveform,
    )
    check_waveform(campaign.silence)
    return campaign


def _closest(origin: Hypothesis, hypotheses: list[Hypothesis]) -> int | None:
    """The analysis whose coverage is tested: under the event's own hypothesis, or else the first with its source."""
    same_source = [i for i, other in enumerate(hypotheses) if other.source.name == origin.source.name]
    return next((i for i in same_source if hypotheses[i].key[:2] == origin.key[:2]), next(iter(same_source), None))


def _event_entry(campaign: Campaign, event: dict[str, Any], origins: list[Hypothesis]) -> dict[str, Any]:
    """As an entry of `events`, which makes the same data."""
    injection = Injection(**event["injection"])
    return {
        "name": event["name"],
        "source": asdict(origins[injection.origin].source),
        "trigger_time": campaign.silence.trigger_time,
        **asdict(campaign.segment_of(injection.chirp_mass)),
        "chirp_mass": injection.chirp_mass,
        "luminosity_distance": campaign.range_of(injection.chirp_mass),
        "detectors": {name: {"noise_curve": campaign.noise_curves[name]} for name in injection.detectors},
        "noise_seed": injection.noise_seed,
        "injection": {name: injection.truth[name] for name in INJECTION_PARAMETERS},
    }


class _Record(dict[str, Any]):
    def save(self, path: Path) -> None:
        storage.save(path, FILE_KIND, self, {})

    @classmethod
    def load(cls, path: Path) -> "_Record":
        return cls(storage.load(path, FILE_KIND)[0])


@dataclass(frozen=True)
class _Work:
    """Only small records are kept, so neither memory nor the cache grows with the events' data."""

    campaign: Campaign
    hypotheses: list[Hypothesis]
    settings: FastSettings
    cache: Cache
    key: str
    shared_priors: dict[str, Any]

    def if_unclaimed(self, number: int) -> None:
        with self.cache.claim("campaign", [self.key, number, "claim"]) as free:
            if free:
                self.event(number)

    def event(self, number: int) -> dict[str, Any]:
        name, seed = f"injection_{number:03d}", self.campaign.seed * LARGEST_SIZE + number
        drawn = self.cache.get(
            "campaign", [self.key, number], lambda: _Record(asdict(self.campaign.injection(number))), _Record.load
        )
        injection, explorations = Injection(**drawn), dict[str, Exploration]()
        classified = len({hypothesis.source.name for hypothesis in self.hypotheses}) > 1

        @cache
        def data() -> Event:
            return self.campaign.event(injection, name)

        def explored(event: Event, source: Source, common: CommonPriors) -> Exploration:
            key = storage.digest(event.waveform, source.name, common.specification)
            explorations[key] = explorations.get(key) or explore(event, source, common, seed)
            return explorations[key]

        @cache
        def survey() -> Survey:
            wide = surveyed(data(), self.shared_priors)
            return Survey.of(*wide, explored(*wide))

        def analyse(hypothesis: Hypothesis) -> _Record:
            problem = hypothesis.on(data())
            exploration = explored(problem.event, hypothesis.source, problem.common) if problem.box else None
            result = run_fast_or_direct(problem, self.settings, seed, exploration, workers=1)
            summary = {key: value for key, value in result.summary().items() if key != "parameters"}
            # The window is known to hold the truth.
            summary["rails"] = [limit for limit in result.rails if limit["parameter"] != "chirp_mass"]
            summary["survey"] = survey().against(problem) if classified and hypothesis.informed else None
            return _Record(summary, levels=credible_levels(result.samples, injection.truth))

        analyses = []
        for hypothesis in self.hypotheses:
            key = [self.key, number, hypothesis.key, asdict(self.settings), classified]
            try:
                with hidden_bars():
                    outcome = self.cache.get("campaign", key, partial(analyse, hypothesis), _Record.load)
            except (InputError, OSError):
                raise
            except Exception as error:  # one event's fault must neither end the campaign nor vanish from it
                outcome = _Record(status="failed", reason=f"{type(error).__name__}: {error}", levels={})
            analyses.append(hypothesis.names | outcome)
        return {"name": name, "injection": drawn, "analyses": analyses}
