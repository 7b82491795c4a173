"""Running the command, with its time and memory."""

import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

SHARED = Path(__file__).resolve().parents[2] / "shared"
REFERENCE = ["--config-dir", str(SHARED / "reference/conf"), f"data_dir={SHARED / 'data'}"]


@dataclass(frozen=True)
class Cost:
    wall: float
    cpu: float
    gigabytes: float
    """The peak of the largest process."""

    def __str__(self) -> str:
        return f"{self.wall:7.1f} s wall {self.cpu:7.1f} s CPU {self.gigabytes:5.2f} GB"


def measure(command: list[str], folder: Path) -> Cost:
    started = time.perf_counter()
    with (folder / "output.txt").open("w") as output:
        process = subprocess.Popen(command, cwd=folder, stdout=output, stderr=output)
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit((folder / "output.txt").read_text()[-3000:])
    return Cost(time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e9)


def npexp(folder: Path, *arguments: str) -> Cost:
    return measure([sys.executable, "-m", "npexp", *arguments], folder)


def summaries(folder: Path) -> list[dict]:
    return [json.loads(path.read_text()) for path in sorted(folder.glob("**/summary.json"))]
