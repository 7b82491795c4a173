"""Other cores start on their imports and compilation while this process does its own."""

from omegaconf import DictConfig

from npexp import parallel
from npexp.workflow.inputs.cores import cores, sampler_cores
from npexp.workflow.jobs import assistant


def head_start(config: DictConfig, sweep: bool) -> None:
    """Only where this process runs the jobs, and has more than one core."""
    if sweep and config.hydra.runtime.choices["hydra/launcher"] != "basic":
        return
    workers = config.workers if isinstance(config.workers, int) and config.workers > 0 else None
    if cores(workers) == 1 or config.task.name == "report":
        return
    if config.task.name == "infer" and config.sampler.name == "fast":
        parallel.prepare(sampler_cores(workers), "npexp.gw.warming")
    assistant.hire()


def dismiss() -> None:
    try:
        assistant.catch_up()
    finally:
        parallel.stop()
