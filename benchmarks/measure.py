"""Running the command, with its time and memory."""

import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from npexp.workflow.jobs.summaries import read_summaries

SHARED = Path(__file__).resolve().parents[2] / "shared"
REFERENCE = ["--config-dir", str(SHARED / "reference/conf"), f"data_dir={SHARED / 'data'}"]
PAPER = {"population": "uniform", "eos_set": "psrs", "waveform": "IMRPhenomXP_NRTidalv3"}


@dataclass(frozen=True)
class Cost:
    wall: float
    cpu: float
    gigabytes: float
    """The peak of the largest process."""

    def __str__(self) -> str:
        return f"{self.wall:7.1f} s wall {self.cpu:7.1f} s CPU {self.gigabytes:5.2f} GB"


def npexp(
    folder: Path, *arguments: str, check: bool = True, env: dict[str, str] | None = None, paper: bool = True
) -> Cost:
    """With `paper`, what the arguments leave open is as in the first paper, as it is for the peers."""
    named = {argument.partition("=")[0] for argument in arguments}
    if paper and not {"experiment", "--help", "--cfg"} & named:
        arguments += tuple(f"{key}={value}" for key, value in PAPER.items() if key not in named)
    started = time.perf_counter()
    with (folder / "output.txt").open("w") as output:
        process = subprocess.Popen(
            [sys.executable, "-m", "npexp", *arguments], cwd=folder, stdout=output, stderr=output, env=env
        )
        _, status, usage = os.wait4(process.pid, 0)
    if status and check:
        sys.exit((folder / "output.txt").read_text()[-3000:])
    return Cost(time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e9)


def conditioned(folder: Path, name: str, *arguments: str) -> tuple[Path, Path]:
    """The event's file and the flow's, from a job in a folder of this name."""
    (folder / name).mkdir()
    npexp(folder / name, *arguments, "hydra.run.dir=run")
    return next((folder / name).glob("outputs/cache/event/*.npz")), folder / name / "run/flow.npz"


def summaries(folder: Path) -> list[dict]:
    """In the order of the jobs."""
    return list(read_summaries(folder).values())


def job_seconds(folder: Path) -> np.ndarray:
    """From the end of one job of a sweep to that of the next, so with everything in between. Zero for the first."""
    ends = [(path / "summary.json").stat().st_mtime for path in read_summaries(folder)]
    return np.diff(ends, prepend=ends[:1])
