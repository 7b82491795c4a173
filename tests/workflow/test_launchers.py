"""Sweeps in parallel, and sweeps that are killed, give the numbers of a plain one."""

import os
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import matplotlib
import pytest
from cases import QUICK, npexp, optional, summary, toy_set

pytestmark = [pytest.mark.xdist_group("launchers"), pytest.mark.slow]
SWEEP = ["-m", *QUICK, "population=uninformed", "population.maximum_lambda=5000,3000", "hydra.sweep.dir=sweep"]


def prepared(folder):
    toy_set().save(folder / "toy.npz")
    return folder


def tables(folder):
    return [(folder / "sweep" / name).read_text() for name in ("bayes_factors.csv", "credible_intervals.csv")]


def statuses(folder, database="outputs/mlflow.db"):
    with closing(sqlite3.connect(folder / database)) as store:
        return sorted(status for (status,) in store.execute("select status from runs"))


def local_ray(home):
    """Ray stays on loopback. Without this file in the home folder it would ask cloud providers which one it runs on."""
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    local = {"RAY_ADDRESS": "local", "RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
    # Its workers would yield to the other tests, and build matplotlib's font cache again.
    quick = {"RAY_worker_niceness": "0", "MPLCONFIGDIR": matplotlib.get_cachedir()}
    return os.environ | local | quick | {"HOME": str(home)}


@pytest.fixture(scope="module")
def serial(tmp_path_factory):
    folder = prepared(tmp_path_factory.mktemp("serial"))
    npexp(folder, *SWEEP)
    return tables(folder)


@pytest.mark.parametrize(
    ("launcher", "module"), [("joblib", "joblib"), ("submitit_local", "submitit"), ("ray_cluster", "ray")]
)
def test_launchers_give_the_serial_numbers(serial, tmp_path, launcher, module):
    optional(module)
    environment = local_ray(tmp_path) if module == "ray" else None
    npexp(prepared(tmp_path), *SWEEP, f"hydra/launcher={launcher}", env=environment, timeout=300)
    assert tables(tmp_path) == serial and statuses(tmp_path) == ["FINISHED"] * 3
    assert [len(list(tmp_path.glob(f"outputs/cache/{step}/*.npz"))) for step in ("event", "exploration")] == [1, 1]


@pytest.mark.long
def test_a_running_ray_cluster_works_in_the_commands_folder_and_store(tmp_path):
    optional("ray")
    (elsewhere := tmp_path / "elsewhere").mkdir()
    script = "import ray; print(ray.init(num_cpus=1, include_dashboard=False)['gcs_address'], flush=True); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", script], cwd=elsewhere, env=local_ray(tmp_path), **pipes) as cluster:
        given = {"RAY_ADDRESS": cluster.stdout.readline().strip(), "MLFLOW_TRACKING_URI": "sqlite:///s3cret.db"}
        assert given["RAY_ADDRESS"].startswith("127.0.0.1:")
        job = [
            "task=eos",
            "eos_set=file",
            "eos_set.path=toy.npz",
            "hydra/launcher=ray_cluster",
            "hydra.sweep.dir=sweep",
        ]
        done = npexp(prepared(tmp_path), "-m", *job, env=local_ray(tmp_path) | given, timeout=300)
    assert summary(tmp_path / "sweep/0")["status"] == "ok" and statuses(tmp_path, "s3cret.db") == ["FINISHED"] * 2
    assert not list(elsewhere.iterdir()) and not (tmp_path / "outputs/mlflow.db").exists()
    assert "s3cret" not in done.stdout + done.stderr + (tmp_path / "sweep/multirun.yaml").read_text()


def test_a_killed_sweep_does_only_what_is_missing(serial, tmp_path):
    process = subprocess.Popen([sys.executable, "-m", "npexp", *SWEEP], cwd=prepared(tmp_path))
    while not (tmp_path / "sweep/1/mlflow_run_id").exists():
        assert process.poll() is None
        time.sleep(0.02)
    process.kill()
    process.wait()
    finished = summary(tmp_path / "sweep/0")
    npexp(tmp_path, *SWEEP)
    assert tables(tmp_path) == serial and summary(tmp_path / "sweep/0") == finished
    assert statuses(tmp_path) == ["FINISHED"] * 3 + ["KILLED"]
