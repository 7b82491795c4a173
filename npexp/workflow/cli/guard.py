"""What is refused before Hydra writes anything."""

import sys
from importlib import resources
from pathlib import Path
from typing import Any

import hydra
from filelock import FileLock, Timeout
from hydra.core.global_hydra import GlobalHydra
from hydra.experimental.callback import Callback
from omegaconf import DictConfig, OmegaConf

from npexp.errors import InputError, require
from npexp.inference.odds import GROUPS, ambiguous_odds, check_odds
from npexp.priors.sources import NEUTRON_STARS
from npexp.workflow.cli.head_start import head_start
from npexp.workflow.cli.preflight import check_sweep
from npexp.workflow.jobs.messages import BAD_INPUT, message
from npexp.workflow.jobs.summaries import SUMMARY, holds_result

sweep_folders: list[Path] = []
"""Of the sweep that was let through, for the command to finish."""
_locks: list[FileLock] = []


class Guard(Callback):
    """It exits, because an exception in a callback is only a warning."""

    def on_run_start(self, config: DictConfig, **_: Any) -> None:
        _admit(config, Path(config.hydra.run.dir), sweep=False)

    def on_multirun_start(self, config: DictConfig, **_: Any) -> None:
        _admit(config, Path(config.hydra.sweep.dir), sweep=True)
        sweep_folders.append(Path(config.hydra.sweep.dir).resolve())


def _admit(config: DictConfig, folder: Path, sweep: bool) -> None:
    try:
        _require_no_hidden_option(config)
        _check_odds(config)
        _lock(folder)
        if not (sweep and _same_sweep(config, folder)):
            require(
                not any(holds_result(path.parent) for path in folder.glob(f"**/{SUMMARY}" if sweep else SUMMARY)),
                f"{folder} already holds a result. Choose another folder, or remove that one.",
            )
        del sys.argv[1:]  # importing bilby parses the command line, also in the processes that this one starts
        head_start(config, sweep)
        if sweep:
            check_sweep(config)
    except BAD_INPUT as error:
        sys.exit(message(error))


def _lock(folder: Path) -> None:
    """Until the command ends, however it does."""
    try:
        _locks.append(FileLock(folder / ".lock", blocking=False).acquire().lock)
    except Timeout:
        raise InputError(f"Another command is writing to {folder}. Wait for it, or choose another folder.") from None


def _same_sweep(config: DictConfig, folder: Path) -> bool:
    earlier = folder / "multirun.yaml"
    return (
        earlier.is_file()
        and OmegaConf.select(OmegaConf.load(earlier), "hydra.overrides.task") == config.hydra.overrides.task
    )


def _require_no_hidden_option(config: DictConfig) -> None:
    packaged = resources.files("npexp.conf")
    for source in config.hydra.runtime.config_sources:
        for path in Path(source.path).glob("*/*.yaml") if source.provider == "command-line" else ():
            twin = packaged / path.parent.name / path.name
            require(
                not twin.is_file() or twin.read_bytes() == path.read_bytes(),
                f"{path} would be hidden by npexp's own option of that name. Rename your file.",
            )


def _check_odds(config: DictConfig) -> None:
    """Against every population and EOS set that the command could run, and against those that it names."""
    odds: Any = OmegaConf.to_container(config.odds)
    loader, options, named = GlobalHydra.instance().config_loader(), dict[str, set[str]](), dict[str, list[str]]()
    for group in GROUPS:
        given = (item.partition("=") for item in config.hydra.overrides.task)
        named[group] = [name for key, _, value in given if key in (group, f"{group}.name") for name in value.split(",")]
        options[group] = set(named[group])
        for option in loader.get_group_options(group) if set(odds) - set(NEUTRON_STARS) else ():
            own: Any = OmegaConf.to_container(hydra.compose(f"{group}/{option}")[group])
            options[group] |= {option, own.get("name", option)}
    check_odds(odds, options)
    if fault := ambiguous_odds(odds, named):
        raise InputError(fault)
