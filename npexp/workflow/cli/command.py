"""The `npexp` command. Heavy libraries are imported only once a job needs them."""

import argparse
import gc
import importlib
import logging
import os
import sys
from pathlib import Path
from typing import Any

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig

from npexp.errors import require
from npexp.parallel import RARE_COLLECTION
from npexp.workflow.cli.guard import sweep_folders
from npexp.workflow.cli.head_start import dismiss
from npexp.workflow.inputs.job_config import job_config, register_configs, with_event_options, with_new_detectors
from npexp.workflow.jobs.messages import BAD_INPUT, message
from npexp.workflow.jobs.summaries import SUMMARY, holds_result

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
_reported: set[str] = set()


def run_job(hydra_config: DictConfig) -> None:
    """A job that fails in a sweep says why, once, and lets the others run."""
    del sys.argv[1:]  # importing bilby parses the command line, and some of Hydra's flags crash it
    runtime = HydraConfig.get()
    start, folder = Path(runtime.runtime.cwd), Path(runtime.runtime.output_dir)
    sweep_folder = start / runtime.sweep.dir if runtime.mode == RunMode.MULTIRUN else None
    try:
        config = job_config(hydra_config, runtime.overrides.task)
        task = config.task.name
        require(task in TASKS, f"Unknown task {task}; choose from {', '.join(TASKS)}.")
    except BAD_INPUT as error:
        sys.exit(message(error))
    from npexp.report.jobs import job_name
    from npexp.report.terminal import describe
    from npexp.workflow.jobs.job import Job

    identity: dict[str, Any] = {"task": task} | {group: getattr(config, group).name for group in TASKS[task]}
    if task == "constrain" and config.events:
        identity["event"] = f"{len(config.events)} events"
    if task == "infer" and not config.population.informed:
        identity |= {"eos_set": None, "prior": None}
    if task == "infer":  # for a job that fails before its hypothesis is built
        identity["ranked"] = config.population.informed and config.eos_set.kind != "uninformed"
    if task == "infer" and not config.event.is_samples:
        identity["waveform"] = config.waveform
    if config.experiment_name:
        identity["experiment"] = config.experiment_name
    job = Job(config, folder, start / "outputs", list(runtime.overrides.task), sweep_folder)
    job.shares_machine = bool(sweep_folder) and runtime.runtime.choices["hydra/launcher"] != "basic"
    try:
        summary = job.run(
            importlib.import_module(f"npexp.workflow.tasks.{task}").run, identity, job_name(identity) or task
        )
    except Exception as error:
        if message(error) not in _reported:
            _reported.add(message(error))
            log.error("%s", message(error), exc_info=not isinstance(error, BAD_INPUT))
        if not sweep_folder or holds_result(folder) or not (folder / SUMMARY).exists():
            sys.exit(1)
        return
    if sweep_folder:
        log.info("%s", describe(summary).splitlines()[0])
    else:
        print(f"{describe(summary)}\nResults are in {folder}")


def main() -> None:
    gc.set_threshold(RARE_COLLECTION)
    register_configs()
    os.environ["HYDRA_FULL_ERROR"] = "1"  # so that errors reach the handlers below
    os.environ["GWPY_RCPARAMS"] = "0"  # or figures would change their style once gwpy is imported
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # torch and other jobs may share the GPU
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    # Python 3.14 checks each help text as it is added, and one of Hydra's is not a string until it is shown.
    argparse.ArgumentParser._check_help = lambda *_: None  # type: ignore[attr-defined]
    try:
        if sys.argv[1:2] == ["rerun"]:
            from npexp.workflow.cli.rerun import rerun_arguments

            sys.argv[1:] = rerun_arguments(sys.argv[2:])
        sys.argv[1:] = with_event_options(with_new_detectors(sys.argv[1:]))
        hydra.main(config_path="pkg://npexp.conf", config_name="config", version_base="1.3")(run_job)()
    except BAD_INPUT as error:
        sys.exit(message(error))
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        try:
            failures = _finish_sweep() if sweep_folders else 0
        finally:
            dismiss()
    if failures:
        sys.exit(1)


def _finish_sweep() -> int:
    """Here and not in a callback, which Hydra would skip if the sweep were cut short."""
    from npexp.workflow.cli.sweep import finish_sweep

    try:
        return finish_sweep(sweep_folders.pop(), Path.cwd() / "outputs")
    except BAD_INPUT as error:
        sys.exit(message(error))
