"""Sweeps in parallel, and sweeps that are killed, give the numbers of a plain one."""

import os
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import pytest
from cases import QUICK, npexp, optional, summary, toy_set

pytestmark = pytest.mark.xdist_group("launchers")
SWEEP = ["-m", *QUICK, "eos_set=file", "eos_set.path=toy.npz", "population=uniform,uninformed", "hydra.sweep.dir=sweep"]


def prepared(folder):
    toy_set().save(folder / "toy.npz")
    return folder


def tables(folder):
    return [(folder / "sweep" / name).read_text() for name in ("bayes_factors.csv", "credible_intervals.csv")]


def statuses(folder):
    with closing(sqlite3.connect(folder / "outputs/mlflow.db")) as store:
        return sorted(status for (status,) in store.execute("select status from runs"))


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
    # Ray stays on loopback. Without this file in the home folder it would ask cloud providers which one it runs on.
    (tmp_path / "ray_bootstrap_config.yaml").write_text("{}")
    local = {"RAY_ADDRESS": "local", "RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
    local |= {"HOME": str(tmp_path)} if module == "ray" else {}
    npexp(prepared(tmp_path), *SWEEP, f"hydra/launcher={launcher}", env=os.environ | local, timeout=300)
    assert tables(tmp_path) == serial and statuses(tmp_path) == ["FINISHED"] * 3
    assert [len(list(tmp_path.glob(f"outputs/cache/{step}/*.npz"))) for step in ("event", "exploration")] == [1, 1]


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
