"""Eight parallel jobs on an empty folder, ten times, and a sweep killed at five moments, against a serial sweep.

python benchmarks/robustness.py
"""

import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing, suppress
from pathlib import Path

from measure import SHARED, npexp

SWEEP = [
    "-m", "event.duration=4", "event.minimum_frequency=110", "event.maximum_frequency=800", "prior=direct",
    "common_priors.neutron_star_spin=0", "sampler.effective_samples=300", "sampler.target_error=0.08", "eos_set=file",
    f"eos_set.path={SHARED / 'data/eos_sets/dietrich2020.npz'}", "source=bns,nsbh",
    "population=uniform,gaussian,double_gaussian,uninformed", "event.chirp_mass=[1.2,1.21]", "hydra.sweep.dir=sweep",
]  # fmt: skip


def outcome(folder: Path) -> tuple[list[str], int]:
    """The tables, and the number of runs that MLflow has as finished."""
    with closing(sqlite3.connect(folder / "outputs/mlflow.db")) as store:
        (finished,) = store.execute("select count(*) from runs where status = 'FINISHED'").fetchone()
    return [path.read_text() for path in sorted(folder.glob("sweep/*.csv"))], finished


with tempfile.TemporaryDirectory() as name:
    serial = npexp(Path(name), *SWEEP)
    expected = outcome(Path(name))
    print(f"serial: {serial}, {expected[1]} runs with their parent", flush=True)
for share in (0.15, 0.3, 0.5, 0.7, 0.85):
    with tempfile.TemporaryDirectory() as name:
        with suppress(subprocess.TimeoutExpired):
            command = [sys.executable, "-m", "npexp", *SWEEP]
            subprocess.run(command, cwd=name, capture_output=True, timeout=share * serial.wall)
        done = len(list(Path(name).glob("sweep/*/summary.json")))
        rest = npexp(Path(name), *SWEEP)
        print(f"killed with {done} jobs done; the rest: {rest}, same: {outcome(Path(name)) == expected}", flush=True)
for _ in range(10):
    with tempfile.TemporaryDirectory() as name:
        cost = npexp(Path(name), *SWEEP, "hydra/launcher=joblib", "hydra.launcher.n_jobs=8")
        print(f"eight at once: {cost.wall:.0f} s, same: {outcome(Path(name)) == expected}", flush=True)
