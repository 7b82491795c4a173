"""From the command line and Hydra's config to a job's typed one."""

import re
from collections.abc import Sequence
from importlib import metadata
from typing import cast

from hydra.core.config_store import ConfigStore
from omegaconf import DictConfig, OmegaConf

from npexp.inference.odds import check_odds
from npexp.workflow.inputs.entries import choose_mass_prior, write_out
from npexp.workflow.inputs.schema import Config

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


def job_config(hydra_config: DictConfig, overrides: Sequence[str]) -> Config:
    # Hydra lets `+key=value` add any key, and suggests that for a misspelt one.
    checked = OmegaConf.merge(OmegaConf.structured(Config), OmegaConf.to_container(hydra_config, resolve=True))
    config = cast(Config, OmegaConf.to_object(checked))
    check_odds(config.odds)
    write_out(config)
    choose_mass_prior(config, overrides)
    return config
