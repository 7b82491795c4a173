"""Lists in the config whose entries pick options of a group: `events` and `campaign.hypotheses`.

An entry is an option's name, or a mapping of its keys in which `from` may name an option to start from. Entries are
written out in full before a job starts, so that its recorded config stands alone.
"""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import hydra
import yaml
from hydra.core.global_hydra import GlobalHydra
from omegaconf import OmegaConf

from npexp.errors import require
from npexp.priors.mass_function import MassFunction
from npexp.workflow.inputs.descriptions import described, event_option
from npexp.workflow.inputs.eos_schema import EOSSetConfig
from npexp.workflow.inputs.schema import RECORDED, Config, EventConfig, PopulationConfig, SourceConfig

_SCHEMAS = {"event": EventConfig, "source": SourceConfig, "population": PopulationConfig, "eos_set": EOSSetConfig}
_HYPOTHESIS = ("source", "population", "eos_set")
MOST_ENTRIES, _LARGEST_FILE = 2000, 8 * 2**20


def write_out(config: Config) -> None:
    events = [entry for given in config.events for entry in _listed(given, config)]
    require(len(events) <= MOST_ENTRIES, f"events lists more than the limit of {MOST_ENTRIES:,}.")
    config.events = []
    for number, given in enumerate(events, 1):
        keys = _as_mapping(given)
        source = {"source": _full("source", keys.pop("source"), config)} if "source" in keys else {}
        config.events.append(_full("event", keys, config, f"event {number}") | source)
    for number, given in enumerate(config.campaign.hypotheses):
        require(
            isinstance(given, dict) and set(given) <= set(_HYPOTHESIS),
            f"Each of campaign.hypotheses is a mapping with some of {', '.join(_HYPOTHESIS)}, not {given}.",
        )
        config.campaign.hypotheses[number] = {group: _full(group, entry, config) for group, entry in given.items()}


def choose_mass_prior(config: Config, overrides: Sequence[str]) -> None:
    """For `constrain`: a population other than a flat one is used if it is named, or differs from the default."""
    population = config.population
    if config.task.name != "constrain" or config.task.mass_prior or not population.informed or population.is_flat:
        return
    named = any(item.startswith("population=") and item != f"population={RECORDED}" for item in overrides)
    if named or population != PopulationConfig(population.name, mass_function=MassFunction()):
        config.task.mass_prior = "population"


def choose_sources(config: Config, overrides: Sequence[str]) -> None:
    """For `constrain`: a source that is named is that of every listed event which does not say."""
    named = any(item.startswith("source=") and item != f"source={RECORDED}" for item in overrides)
    if config.task.name == "constrain" and named and not config.task.sources:
        config.task.sources = [config.source.name]


def typed(groups: dict[str, Any]) -> dict[str, Any]:
    """Written-out entries, by group, as their dataclasses."""
    return {group: OmegaConf.to_object(OmegaConf.merge(_SCHEMAS[group], keys)) for group, keys in groups.items()}


def _listed(given: Any, config: Config) -> list[Any]:
    """A YAML or JSON file holds one entry or a list of them."""
    if not isinstance(given, str) or Path(given).suffix.lower() not in (".yaml", ".yml", ".json"):
        return [given]
    found = [place for place in (Path(given), Path(config.data_dir).expanduser() / given) if place.is_file()]
    require(found, f"The file of events {given} does not exist.")
    require(found[0].stat().st_size <= _LARGEST_FILE, f"{given} is larger than the limit of 8 MiB for events.")
    contents = yaml.safe_load(found[0].read_bytes())
    return contents if isinstance(contents, list) else [{"name": Path(given).stem} | _as_mapping(contents)]


def _as_mapping(given: Any) -> dict[str, Any]:
    require(isinstance(given, str | dict), f"An entry is an option's name or a mapping, not {given}.")
    return {"from": given} if isinstance(given, str) else dict(given)


def _full(group: str, given: Any, config: Config, name: str = "custom") -> dict[str, Any]:
    keys = _as_mapping(given)
    option = keys.pop("from", None)
    if option and group == "event":
        option = event_option(option, [source.path for source in GlobalHydra.instance().config_loader().get_sources()])
    start = hydra.compose(f"{group}/{option}")[group] if option else {}
    merged = OmegaConf.merge(_SCHEMAS[group], {"name": option or name}, start, keys)
    root: Any = OmegaConf.to_container(
        OmegaConf.create({"data_dir": config.data_dir, group: merged}), resolve=True, throw_on_missing=True
    )
    if root[group].get("described_by"):
        return asdict(described(typed({group: root[group]})[group], config.data_dir))
    return dict(root[group])
