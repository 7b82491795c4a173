"""Reports and reruns from what was logged, with a tracking server on loopback."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time

import pytest
from cases import QUICK, npexp, summary, toy_set

pytestmark = [pytest.mark.xdist_group("tracking"), pytest.mark.slow]
DIRECT = [*QUICK, "eos_set=file", "eos_set.path=toy.npz", "prior=direct"]


@pytest.fixture(scope="module")
def remote(tmp_path_factory):
    folder = tmp_path_factory.mktemp("server")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    quiet = {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false", "no_proxy": "127.0.0.1"}
    command = [sys.executable, "-m", "mlflow", "server", "--host=127.0.0.1", f"--port={port}", "--workers=1"]
    server = subprocess.Popen(
        [*command, "--backend-store-uri=sqlite:///store.db"], cwd=folder, env=os.environ | quiet, start_new_session=True
    )
    try:
        while server.poll() is None:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.2)
        yield os.environ | quiet | {"MLFLOW_TRACKING_URI": f"http://127.0.0.1:{port}"}
    finally:
        os.killpg(server.pid, signal.SIGKILL)


@pytest.fixture(scope="module")
def folder(tmp_path_factory, remote):
    folder = tmp_path_factory.mktemp("sweep")
    toy_set().save(folder / "toy.npz")
    npexp(folder, "-m", *DIRECT, "population=uniform,gaussian", "hydra.sweep.dir=sweep", env=remote)
    assert not (folder / "outputs/mlflow.db").exists()
    return folder


def test_a_report_from_the_server_alone_has_the_sweeps_tables(folder, remote, tmp_path):
    sweep = (folder / "sweep/mlflow_run_id").read_text()
    npexp(tmp_path, "task=report", f"task.sweep={sweep}", "hydra.run.dir=report", env=remote)
    for name in ("bayes_factors.csv", "credible_intervals.csv"):
        assert (tmp_path / "report" / name).read_text() == (folder / "sweep" / name).read_text()
    pages = [(place / "report.html").read_text() for place in (tmp_path / "report", folder / "sweep")]
    assert pages[0].count("data:image") == pages[1].count("data:image") == 3


def test_a_rerun_by_id_from_elsewhere_gives_the_same_numbers(folder, remote, tmp_path):
    first = summary(folder / "sweep/1")
    npexp(tmp_path, "rerun", first["mlflow_run_id"], "hydra.run.dir=again", env=remote)
    again = summary(tmp_path / "again")
    for key in ("ln_bayes_factor", "parameters", "population", "event", "eos_set"):
        assert again[key] == first[key]
    assert again["changed_inputs"] == []


def test_a_rerun_takes_overrides_and_names_a_changed_input_and_reports_do_not_mix_bands(folder, remote, tmp_path):
    shutil.copy(folder / "toy.npz", tmp_path)
    toy_set(seed=2).save(folder / "toy.npz")
    try:
        overrides = ["population=double_gaussian", "event.maximum_frequency=700", "hydra.run.dir=changed"]
        done = npexp(folder, "rerun", "sweep/0", *overrides, env=remote)
    finally:
        shutil.copy(tmp_path / "toy.npz", folder)
    run = summary(folder / "changed")
    assert "toy.npz has changed" in done.stderr and run["changed_inputs"] == [str(folder / "toy.npz")]
    assert (run["population"], run["analysed"]["maximum_frequency"], run["prior"]) == ("double_gaussian", 700, "direct")

    refused = npexp(tmp_path, "task=report", "task.filter=\"tags.source = 'bns'\"", env=remote, check=False)
    assert refused.returncode != 0 and "cannot be compared" in refused.stderr
    condition = f"task.filter=\"tags.data_key = '{run['data_key']}'\""
    npexp(tmp_path, "task=report", condition, "hydra.run.dir=report", env=remote)
    assert summary(tmp_path / "report")["runs"] == [run["mlflow_run_id"]]
