"""The `npexp` command. Heavy libraries are imported only once a job needs them."""

import importlib
import logging
import os
import sys
from importlib import metadata, resources
from pathlib import Path
from typing import Any, cast

import hydra
from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra
from hydra.core.hydra_config import HydraConfig
from hydra.errors import HydraException
from hydra.experimental.callback import Callback
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError

from npexp.errors import InputError, require
from npexp.inference.odds import check_odds
from npexp.priors.sources import NEUTRON_STARS
from npexp.workflow.entries import write_out
from npexp.workflow.schema import Config

log = logging.getLogger(__name__)

# For each task, the groups whose options name one of its jobs.
TASKS = {
    "infer": ("event", "source", "population", "eos_set", "prior", "sampler"),
    "train": ("source", "population", "eos_set", "flow_arch"),
    "eos": ("eos_set",),
    "constrain": ("event", "eos_set"),
    "campaign": ("source", "population", "eos_set", "prior"),
    "report": (),
}
_BAD_INPUT = (InputError, HydraException, OmegaConfBaseException, YAMLError, OSError)
_sweep_folders: list[Path] = []
_reported: set[str] = set()


def register_configs() -> None:
    store = ConfigStore.instance()
    store.store("schema", Config)
    for name in metadata.entry_points(group="bilby.samplers").names:
        name = name.removeprefix("bilby.")
        if name != "dynesty":
            store.store(name, {"name": name}, group="sampler")


class Guard(Callback):
    """Runs before Hydra writes anything. It exits, because an exception in a callback is only a warning."""

    def on_run_start(self, config: DictConfig, **_: Any) -> None:
        self._check(config, Path(config.hydra.run.dir), "summary.json")

    def on_multirun_start(self, config: DictConfig, **_: Any) -> None:
        folder = Path(config.hydra.sweep.dir).resolve()
        earlier = folder / "multirun.yaml"
        same_sweep = earlier.is_file() and OmegaConf.load(earlier).hydra.overrides.task == config.hydra.overrides.task
        self._check(config, folder, None if same_sweep else "**/summary.json")
        _sweep_folders.append(folder)

    def _check(self, config: DictConfig, folder: Path, results: str | None) -> None:
        if any(not _recorded_failure(path.parent) for path in (folder.glob(results) if results else ())):
            sys.exit(f"npexp: {folder} already holds a result. Choose another folder, or remove that one.")
        packaged = resources.files("npexp.conf")
        for source in config.hydra.runtime.config_sources:
            for path in Path(source.path).glob("*/*.yaml") if source.provider == "command-line" else ():
                twin = packaged / path.parent.name / path.name
                if twin.is_file() and twin.read_bytes() != path.read_bytes():
                    sys.exit(f"npexp: {path} would be hidden by npexp's own option of that name. Rename your file.")
        try:
            check_odds(config.odds, _hypothesis_names(config))
        except (InputError, OmegaConfBaseException) as error:
            sys.exit(_message(error))


def _hypothesis_names(config: DictConfig) -> set[str]:
    """Of every population and EOS set that the command could run."""
    loader, names = GlobalHydra.instance().config_loader(), set()
    for group in ("population", "eos_set") if set(config.odds) - set(NEUTRON_STARS) else ():
        for option in loader.get_group_options(group):
            own: Any = OmegaConf.to_container(hydra.compose(f"{group}/{option}")[group])
            names |= {option, own.get("name", option)}
        renamed = (item.partition("=")[2] for item in config.hydra.overrides.task if item.startswith(f"{group}.name="))
        names |= {name for value in renamed for name in value.split(",")}
    return names


def run_job(hydra_config: DictConfig) -> None:
    """A job that fails in a sweep says why, once, and lets the others run."""
    del sys.argv[1:]  # importing bilby parses the command line, and some of Hydra's flags crash it
    from npexp.report.terminal import describe, job_name
    from npexp.workflow.job import Job

    runtime = HydraConfig.get()
    start, folder = Path(runtime.runtime.cwd), Path(runtime.runtime.output_dir)
    sweep_folder = start / runtime.sweep.dir if runtime.mode == RunMode.MULTIRUN else None
    try:
        config = cast(Config, OmegaConf.to_object(_checked(hydra_config)))
        task = config.task.name
        require(task in TASKS, f"Unknown task {task}; choose from {', '.join(TASKS)}.")
        check_odds(config.odds)
        write_out(config)
    except _BAD_INPUT as error:
        sys.exit(_message(error))
    identity = {"task": task} | {group: getattr(config, group).name for group in TASKS[task]}
    if task == "infer" and not config.population.informed:
        identity |= {"eos_set": None, "prior": None}
    if config.experiment_name:
        identity["experiment"] = config.experiment_name
    job = Job(config, folder, start / "outputs", list(runtime.overrides.task), sweep_folder)
    job.shares_machine = bool(sweep_folder) and runtime.runtime.choices["hydra/launcher"] != "basic"
    try:
        summary = job.run(importlib.import_module(f"npexp.workflow.{task}").run, identity, job_name(identity) or task)
    except Exception as error:
        if _message(error) not in _reported:
            _reported.add(_message(error))
            log.error("%s", _message(error), exc_info=not isinstance(error, _BAD_INPUT))
        if not sweep_folder or not _recorded_failure(folder):
            sys.exit(1)
        return
    if sweep_folder:
        log.info("%s", describe(summary).splitlines()[0])
    else:
        print(f"{describe(summary)}\nResults are in {folder}")


def _recorded_failure(folder: Path) -> bool:
    path = folder / "summary.json"
    return path.is_file() and '"status": "failed"' in path.read_text(encoding="utf-8")


def _checked(config: DictConfig) -> Any:
    """Hydra lets `+key=value` add any key, and suggests that for a misspelt one."""
    return OmegaConf.merge(
        OmegaConf.structured(Config), OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
    )


def _message(error: BaseException) -> str:
    """Hydra's and OmegaConf's messages, with their causes and without their internals."""
    cause = error.__cause__ if isinstance(error, HydraException) else None
    text = f"{error}\n{cause}" if isinstance(cause, OmegaConfBaseException) else str(error)
    lines = [
        line for line in text.partition("Config search path:")[0].splitlines() if line.strip() and "_type=" not in line
    ]
    return "npexp: " + "\n".join(dict.fromkeys(lines))


def main() -> None:
    register_configs()
    os.environ["HYDRA_FULL_ERROR"] = "1"  # so that errors reach the handlers below
    os.environ["GWPY_RCPARAMS"] = "0"  # or figures would change their style once gwpy is imported
    try:
        if sys.argv[1:2] == ["rerun"]:
            from npexp.workflow.rerun import rerun_arguments

            sys.argv[1:] = rerun_arguments(sys.argv[2:])
        hydra.main(config_path="pkg://npexp.conf", config_name="config", version_base="1.3")(run_job)()
    except _BAD_INPUT as error:
        sys.exit(_message(error))
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        failures = _finish_sweep() if _sweep_folders else 0
    if failures:
        sys.exit(1)


def _finish_sweep() -> int:
    """Here and not in a callback, which Hydra would skip if the sweep were cut short."""
    from npexp.workflow.sweep import finish_sweep

    return finish_sweep(_sweep_folders.pop(), Path.cwd() / "outputs")
