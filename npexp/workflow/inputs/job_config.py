"""From the command line and Hydra's config to a job's typed one."""

import itertools
import re
from collections.abc import Sequence
from importlib import metadata
from typing import cast

from hydra.core.config_store import ConfigStore
from omegaconf import DictConfig, OmegaConf

from npexp.inference.odds import check_odds
from npexp.storage import file_stem
from npexp.workflow.inputs.descriptions import described, event_option
from npexp.workflow.inputs.entries import choose_mass_prior, choose_sources, write_out
from npexp.workflow.inputs.schema import Config, EventConfig

_ADDED_TO_DETECTOR = re.compile(r"\+\+?event\.detectors\.(\w+)[.=]")


def register_configs() -> None:
    store = ConfigStore.instance()
    store.store("schema", Config)
    for name in metadata.entry_points(group="bilby.samplers").names:
        name = name.removeprefix("bilby.")
        if name != "dynesty":
            store.store(name, {"name": name}, group="sampler")


def with_new_detectors(arguments: list[str]) -> list[str]:
    """OmegaConf cannot make a typed entry on its way to a key, so the detectors that `+` names are made first."""
    added = {i: found[1] for i, argument in enumerate(arguments) if (found := _ADDED_TO_DETECTOR.match(argument))}
    if not added:
        return arguments
    # A new detector has every key, which a single `+` would refuse to set.
    forced = [f"++{argument.lstrip('+')}" if i in added else argument for i, argument in enumerate(arguments)]
    empty = ",".join(f"{name}:{{}}" for name in dict.fromkeys(added.values()))
    forced.insert(min(added), f"++event.detectors={{{empty}}}")
    return forced


def with_event_options(arguments: list[str]) -> list[str]:
    """A name from the catalogue, or the path of a coinc.xml or an ini, becomes an option of the group `event`."""
    words = [word for argument in arguments for word in argument.split("=", 1)]
    folders = [word for flag, word in itertools.pairwise(words) if flag in ("--config-dir", "-cd")]
    folders += re.findall(r"file://([^,\]'\"]+)", "\n".join(arguments))  # of hydra.searchpath

    def chosen(argument: str) -> str:
        key, _, value = argument.partition("=")
        if key != "event" or "(" in value:  # one of Hydra's functions
            return argument
        return "event=" + ",".join(event_option(text.strip("'\" "), folders) for text in value.split(","))

    return list(map(chosen, arguments))


def job_config(hydra_config: DictConfig, overrides: Sequence[str]) -> Config:
    # Hydra lets `+key=value` add any key, and suggests that for a misspelt one.
    checked = OmegaConf.merge(OmegaConf.structured(Config), OmegaConf.to_container(hydra_config, resolve=True))
    config = cast(Config, OmegaConf.to_object(checked))
    check_odds(config.odds)
    if config.task.name == "infer":
        config.event = _samples_if_given(config.event, {item.lstrip("+").partition("=")[0] for item in overrides})
    config.event = described(config.event, config.data_dir)
    write_out(config)
    choose_mass_prior(config, overrides)
    choose_sources(config, overrides)
    return config


def _samples_if_given(event: EventConfig, overridden: set[str]) -> EventConfig:
    """A file of samples that the user names takes the place of the strain, and keeps nothing of the default event."""
    if not (event.posterior and "event.posterior" in overridden):
        return event
    kept = ("posterior", "posterior_label", "mass_frame", "sampling_prior", "counterpart")
    own = {key: getattr(event, key) for key in kept}
    named = {key: getattr(event, key) for key in ("name", "trigger_time") if {"event", f"event.{key}"} & overridden}
    return EventConfig(**{"name": file_stem(event.posterior), **own, **named})
