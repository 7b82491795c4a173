"""From the Python functions' arguments to the config that the command would have."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, is_dataclass
from pathlib import Path
from typing import Any

import hydra
import numpy as np
from hydra.core.config_search_path import SearchPathQuery
from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra
from omegaconf import OmegaConf, open_dict

from npexp.errors import require
from npexp.storage import file_stem
from npexp.workflow.inputs.descriptions import event_option
from npexp.workflow.inputs.job_config import job_config, register_configs
from npexp.workflow.inputs.schema import GROUPS, Config

_OWN_EVENT = "_given_in_python"


def config_of(settings: Mapping[str, Any], config_dir: str | Path | None = None) -> Config:
    """A group takes an option's name, or a mapping of its keys in which `from` may name an option to start from.

    Without `from`, an event starts from nothing and any other group from its default.
    """
    settings, overrides, folders = _plain(settings), [], [Path(config_dir)] if config_dir else []
    keys_set: list[str] = []
    for group in set(GROUPS) & set(settings):
        given = settings[group]
        require(
            isinstance(given, str | dict), f"{group} must be an option's name or a mapping of its keys, not {given}."
        )
        settings[group] = {"from": given} if isinstance(given, str) else given
        option = settings[group].pop("from", None)
        if group == "event" and settings[group].get("posterior") and "detectors" not in settings[group]:
            keys_set = ["event.posterior="]
            settings[group] = ({} if option else {"name": file_stem(settings[group]["posterior"])}) | settings[group]
        if group == "event" and (option is None or Path(option).suffix.lower() in (".yaml", ".yml", ".json")):
            folders += _store_event(option)
            option = _OWN_EVENT
        elif group == "event":
            option = event_option(option, folders)
        overrides += [f"{group}='{option}'"] if option else []
    with _hydra(folders):
        composed = hydra.compose("config", overrides, return_hydra_config=True)
        with open_dict(composed):
            chosen = composed.pop("hydra").runtime.choices
        for group in GROUPS:
            if OmegaConf.is_interpolation(composed[group], "name"):
                composed[group].name = chosen[group]
        OmegaConf.set_struct(composed, False)  # a new detector or odds may be added; job_config refuses other keys
        for key, value in settings.items():
            OmegaConf.update(composed, key, value)
        return job_config(composed, [override.replace("'", "") for override in overrides] + keys_set)


def _store_event(file: str | None) -> list[Path]:
    """Returns the folder of configs in which the file's `defaults` may lie."""
    if file is None:
        ConfigStore.instance().store(_OWN_EVENT, {"name": "event"}, group="event")
        return []
    path = Path(file).expanduser().absolute()
    require(path.is_file(), f"The event file {file} does not exist.")
    keys = OmegaConf.to_container(OmegaConf.load(path))
    require(isinstance(keys, dict), f"{file} must hold the keys of one event.")
    ConfigStore.instance().store(_OWN_EVENT, {"name": path.stem, **keys}, group="event")  # type: ignore[dict-item]
    return [path.parent.parent]


@contextmanager
def _hydra(folders: list[Path]) -> Iterator[None]:
    """The caller may be a Hydra application too, so its own state is put back."""
    register_configs()
    callers = GlobalHydra.instance().hydra
    GlobalHydra.instance().clear()
    try:
        with hydra.initialize_config_module("npexp.conf", version_base="1.3"):
            loader: Any = GlobalHydra.instance().config_loader()
            for folder in folders:
                require(folder.is_dir(), f"The folder of configs {folder} does not exist.")
                loader.get_search_path().append("python", f"file://{folder.absolute()}", SearchPathQuery("main"))
            loader.repository.initialize_sources(loader.get_search_path())
            yield
    finally:
        GlobalHydra.instance().hydra = callers


def _plain(value: Any) -> Any:
    """A copy that holds only what YAML could."""
    if is_dataclass(value) and not isinstance(value, type):
        value = asdict(value)
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    return os.fspath(value) if isinstance(value, os.PathLike) else value
