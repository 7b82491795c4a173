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
from hydra.core.hydra_config import HydraConfig
from hydra.errors import HydraException
from hydra.experimental.callback import Callback
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError

from npexp.errors import InputError, require
from npexp.workflow.schema import Config

log = logging.getLogger(__name__)

# For each task, the groups whose options name one of its jobs.
TASKS = {
    "infer": ("event", "source", "population", "eos_set", "prior", "sampler"),
    "train": ("source", "population", "eos_set", "flow_arch"),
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
        self._check(config, folder, "**/summary.json")
        _sweep_folders.append(folder)

    def _check(self, config: DictConfig, folder: Path, pattern: str) -> None:
        if any('"status": "failed"' not in path.read_text(encoding="utf-8") for path in folder.glob(pattern)):
            sys.exit(f"npexp: {folder} already holds a result. Choose another folder, or remove that one.")
        packaged = resources.files("npexp.conf")
        for source in config.hydra.runtime.config_sources:
            for path in Path(source.path).glob("*/*.yaml") if source.provider == "command-line" else ():
                twin = packaged / path.parent.name / path.name
                if twin.is_file() and twin.read_bytes() != path.read_bytes():
                    sys.exit(f"npexp: {path} would be hidden by npexp's own option of that name. Rename your file.")


def run_job(hydra_config: DictConfig) -> None:
    del sys.argv[1:]  # importing bilby parses the command line, and some of Hydra's flags crash it
    from npexp.report.terminal import describe
    from npexp.workflow.job import Job

    runtime = HydraConfig.get()
    in_sweep = runtime.mode == RunMode.MULTIRUN
    start = Path(runtime.runtime.cwd)
    try:
        config = cast(Config, OmegaConf.to_object(hydra_config))
        task = config.task.name
        require(task in TASKS, f"Unknown task {task}; choose from {', '.join(TASKS)}.")
        identity = {"task": task} | {group: getattr(config, group).name for group in TASKS[task]}
        if task == "infer" and not config.population.informed:
            identity |= {"eos_set": None, "prior": None}
        folder = Path(runtime.runtime.output_dir)
        job = Job(config, folder, start / "outputs", list(runtime.overrides.task), start / runtime.sweep.dir if in_sweep else None)
        summary = job.run(importlib.import_module(f"npexp.workflow.{task}").run, identity)
    except Exception as error:
        if not in_sweep:
            raise
        if _message(error) not in _reported:
            _reported.add(_message(error))
            log.error("npexp: %s", _message(error), exc_info=not isinstance(error, _BAD_INPUT))
        raise JobFailed from None
    if in_sweep:
        log.info("%s", describe(summary).splitlines()[0])
    else:
        print(f"{describe(summary)}\nResults are in {folder}")


class JobFailed(Exception):
    """A job of a sweep failed, and has said why."""


def _message(error: BaseException) -> str:
    """Hydra's and OmegaConf's messages, with their causes and without their internals."""
    text = str(error).partition("Config search path:")[0]
    lines = [line for line in text.splitlines() if line.strip() and "_type=" not in line]
    if isinstance(error, HydraException) and isinstance(error.__cause__, OmegaConfBaseException):
        lines.append(_message(error.__cause__))
    return "\n".join(dict.fromkeys("\n".join(lines).splitlines()))


def main() -> None:
    register_configs()
    os.environ["HYDRA_FULL_ERROR"] = "1"  # so that errors reach the handlers below
    try:
        hydra.main(config_path="pkg://npexp.conf", config_name="config", version_base="1.3")(run_job)()
    except JobFailed:
        sys.exit(1)
    except _BAD_INPUT as error:
        sys.exit(f"npexp: {_message(error)}")
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        # Hydra skips its own end-of-sweep callback when a job fails.
        if _sweep_folders:
            from npexp.workflow.sweep import finish_sweep

            finish_sweep(_sweep_folders.pop(), Path.cwd() / "outputs")
