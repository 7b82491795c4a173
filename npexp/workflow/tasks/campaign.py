"""`task=campaign`: many simulated events, each analysed under one or more hypotheses."""

import json
from dataclasses import asdict, fields, replace
from functools import partial
from typing import Any

from npexp import storage
from npexp.errors import require
from npexp.gw.simulation import INJECTION_PARAMETERS
from npexp.inference.analysis.campaign import LARGEST_SIZE, Study, origin_of, verdict
from npexp.inference.fast import check_waveform
from npexp.inference.injections import Campaign, Injection
from npexp.inference.settings import CampaignSettings, FastSettings
from npexp.parallel import each
from npexp.progress import progress_bar
from npexp.report.campaign import report_campaign
from npexp.workflow.inputs.cores import cores
from npexp.workflow.inputs.entries import typed
from npexp.workflow.inputs.events import segment_settings
from npexp.workflow.inputs.hypotheses import Choices, flow_trainer, get_source
from npexp.workflow.inputs.samplers import sampler_settings
from npexp.workflow.jobs.cache import Cache
from npexp.workflow.jobs.job import Job
from npexp.workflow.jobs.summaries import Summary


def run(job: Job) -> Summary:
    config = job.config
    require(1 <= config.campaign.size <= LARGEST_SIZE, f"campaign.size must lie between 1 and {LARGEST_SIZE:,}.")
    sources = config.campaign.sources or [config.source.name]
    require(len(set(sources)) == len(sources), "campaign.sources names a source twice.")
    study, numbers = _study(job, sources), range(config.campaign.size)
    # Jobs that run the same campaign share it: each takes the events that no other has, then waits for the rest.
    with progress_bar("Campaign", "events", len(numbers)) as bar:
        for _ in each(partial(_if_unclaimed, study, job.cache), numbers, cores(config.workers, job.shares_machine)):
            bar.update()
    events = [study.event(number) for number in numbers]
    storage.write_text(job.folder / "events.json", json.dumps([_entry(study, event) for event in events], indent=1))
    found = verdict(events)
    report_campaign(job.folder, events, found)
    distances = study.campaign.luminosity_distance
    return {"status": "ok", "source": " ".join(sources), "luminosity_distance": distances, **found}


def _study(job: Job, sources: list[str]) -> Study:
    config, workspace, choices = job.config, job.workspace, Choices.of(job.config)
    settings, train = sampler_settings(config.sampler), flow_trainer(config, workspace, job.tracker.log_metrics)
    require(isinstance(settings, FastSettings), "A campaign needs sampler=fast.")
    assert isinstance(settings, FastSettings)
    require(config.population.informed, "A campaign draws from an informed population, not from population=uninformed.")
    kinds = [replace(get_source(config.source), name=name) for name in sources]
    drawn_from = [replace(choices, source=source).recipe(workspace) for source in kinds]
    origins = [recipe.hypothesis for recipe in drawn_from if not recipe.impossibility]
    require(origins, str(drawn_from[0].impossibility))
    segment = segment_settings(config.event)
    campaign = Campaign(
        [origin_of(origin, config.odds) for origin in origins],
        CampaignSettings(**{item.name: getattr(config.campaign, item.name) for item in fields(CampaignSettings)}),
        replace(segment, lowest_frequency=config.event.minimum_frequency or segment.lowest_frequency),
        config.seed,
        config.waveform,
    )
    check_waveform(campaign.silence)
    under = [replace(choices, **typed(groups)).recipe(workspace) for groups in config.campaign.hypotheses] or drawn_from
    possible = [recipe.hypothesis for recipe in under if config.campaign.analyse and not recipe.impossibility]
    hypotheses = [hypothesis.with_flow(train) for hypothesis in possible]
    shared = config.odds, choices.shared_priors, not config.campaign.hypotheses
    return Study(campaign, origins, hypotheses, settings, workspace.cache, *shared)


def _if_unclaimed(study: Study, cache: Cache, number: int) -> None:
    with cache.claim("campaign", [study.key, number, "claim"]) as free:
        if free:
            study.event(number)


def _entry(study: Study, event: dict[str, Any]) -> dict[str, Any]:
    """As an entry of `events`, which makes the same data."""
    campaign, injection = study.campaign, Injection(**event["injection"])
    return {
        "name": event["name"],
        "source": asdict(study.origins[injection.origin].source),
        "trigger_time": campaign.silence.trigger_time,
        **asdict(campaign.segment_of(injection.chirp_mass)),
        "chirp_mass": injection.chirp_mass,
        "luminosity_distance": campaign.range_of(injection.chirp_mass),
        "detectors": {name: {"noise_curve": campaign.noise_curves[name]} for name in injection.detectors},
        "noise_seed": injection.noise_seed,
        "injection": {name: injection.truth[name] for name in INJECTION_PARAMETERS},
    }
