"""Faults of the machine, and text that must stay text."""

import errno
import os
import socket
from pathlib import Path

import numpy as np
import pytest
from cases import QUICK, configured_job, npexp, summary, toy_set
from filelock import FileLock

from npexp import storage
from npexp.eos.eos_set import EOSSet
from npexp.eos.files import read_eos_set
from npexp.errors import InputError
from npexp.priors.flow import load_flow
from npexp.workflow.jobs.cache import Cache
from npexp.workflow.jobs.messages import without_credentials

STORED = Path(__file__).parents[1] / "stored/version_1"
SMALL_JOB = ["task=eos", "eos_set=file", f"eos_set.path={STORED / 'eos_set.npz'}"]


def cached_set(cache):
    return cache.get("eos_set", "key", toy_set, EOSSet.load)


@pytest.mark.parametrize("damage", ["cut", "one byte", "an array is missing", "a folder"])
def test_a_damaged_cache_entry_is_not_trusted(tmp_path, damage):
    cached_set(Cache(tmp_path))
    (entry,) = tmp_path.glob("eos_set/*.npz")
    contents = bytearray(entry.read_bytes())
    contents[len(contents) // 2] ^= 1
    entry.write_bytes(contents[: None if damage == "one byte" else 100])
    if damage == "an array is missing":
        storage.save(entry, "EOS set", {}, {"weight": np.ones(3)})
    if damage == "a folder":
        entry.unlink()
        entry.mkdir()
    assert cached_set(Cache(tmp_path)).digest == toy_set().digest


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EROFS])
def test_a_cache_that_cannot_be_written_loses_no_result(tmp_path, monkeypatch, code):
    """Permissions would not stop root, who may run the tests."""
    opened, opened_raw = Path.open, os.open

    def refuse(path, writing):
        if writing and tmp_path in Path(path).parents:
            raise OSError(code, os.strerror(code))

    with monkeypatch.context() as patch:
        patch.setattr(
            Path, "open", lambda path, mode="r", *a, **k: refuse(path, "w" in mode) or opened(path, mode, *a, **k)
        )
        patch.setattr(
            os, "open", lambda path, flags, *a, **k: refuse(path, flags & os.O_RDWR) or opened_raw(path, flags, *a, **k)
        )
        assert cached_set(Cache(tmp_path)).digest == toy_set().digest
    assert not list(tmp_path.rglob("*.npz"))
    assert cached_set(Cache(tmp_path)).digest == toy_set().digest and len(list(tmp_path.rglob("*.npz"))) == 1


def test_a_full_disk_leaves_no_part_of_a_record_and_the_next_run_works(tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(os, "fsync", full)
        configured_job(tmp_path).run(lambda job: {"status": "ok"}, {"task": "eos"}, "name")
    assert not list(tmp_path.glob("*.json"))
    (tmp_path / "summary.json").write_text('{"status": "o')
    assert configured_job(tmp_path).run(lambda job: {"status": "ok"}, {"task": "eos"}, "name") == summary(tmp_path)


def test_a_server_that_is_down_loses_nothing_and_its_password_shows_nowhere(tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        uri = f"http://ada:s3cret%21@127.0.0.1:{closed.getsockname()[1]}"
        environment = os.environ | {"MLFLOW_TRACKING_URI": uri, "no_proxy": "127.0.0.1"}
        done = npexp(tmp_path, "-m", *SMALL_JOB, "hydra.sweep.dir=sweep", env=environment)
    assert "not fully tracked" in done.stderr and summary(tmp_path / "sweep/0")["parameters"]["m_tov"]["median"] > 2
    written = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert "s3cret" not in done.stdout + done.stderr and b"s3cret" not in written
    npexp(tmp_path, "-m", *SMALL_JOB, "hydra.sweep.dir=sweep")
    assert summary(tmp_path / "sweep/0")["mlflow_run_id"]


@pytest.mark.parametrize(
    "uri", ["https://ada:p/4ss@w0rd@host/x", "postgresql://host/db?password=p4ssw0rd", "https://p4ss@host"]
)
def test_credentials_are_struck_out_wherever_they_stand(monkeypatch, uri):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
    cleaned = without_credentials(f"Failed on {uri}: cannot parse '{uri.partition('://')[2]}'")
    assert "4ss" not in cleaned and "w0rd" not in cleaned and "host" in cleaned


def test_two_commands_cannot_write_into_one_folder(tmp_path):
    with FileLock(tmp_path / "sweep/.lock"):
        done = npexp(tmp_path, "-m", *SMALL_JOB, "hydra.sweep.dir=sweep", check=False)
    assert done.returncode != 0 and "Another command is writing" in done.stderr
    assert not list(tmp_path.rglob("*.yaml"))


@pytest.mark.slow
def test_names_stay_text_in_paths_pages_and_tables(tmp_path):
    (work := tmp_path / "a/b/c d é").mkdir(parents=True)
    toy_set().save(work / "toy.npz")
    name = "../../../../../<script>a_b%"
    hypothesis = ["hypothesis=uniform_psrs", "source=bns", "prior=direct", "eos_set.kind=file", "eos_set.path=toy.npz"]
    names = [f"population.name='{name}'", "event=simulated_bns", "event.name='=1+1'", "eos_set.constraints=[]"]
    npexp(work, "-m", "experiment=neural_priors", *QUICK, *hypothesis, *names, "hydra.sweep.dir=sweep")
    assert (
        summary(work / "sweep/0")["population"] == name and "<script>" not in (work / "sweep/report.html").read_text()
    )
    assert len(list(work.glob("sweep/figure_2*.png"))) == 1
    assert all(work in path.parents for path in tmp_path.rglob("*") if path.is_file())
    for table in ("bayes_factors", "credible_intervals", "source_probabilities", "averaged_posterior"):
        assert (work / f"sweep/{table}.csv").read_text().splitlines()[1].startswith("'=1+1,")


@pytest.mark.parametrize("name", ["eos_set", "flow"])
def test_a_shared_file_with_any_array_missing_or_cut_is_refused_by_name(tmp_path, name):
    arrays, read = storage.read_npz(STORED / f"{name}.npz", name), {"eos_set": read_eos_set, "flow": load_flow}[name]
    needed = {
        "eos_set": ["branch", "weight", "stars.mass", "stars.lambda"],
        "flow": ["m_tov", "tide_trend", list(arrays)[-1]],
    }
    for key in needed[name]:
        for changed in (arrays | {key: arrays[key][:-1]}, {other: arrays[other] for other in arrays if other != key}):
            np.savez(tmp_path / "shared.npz", **changed)
            with pytest.raises(InputError, match=r"shared\.npz"):
                read(tmp_path / "shared.npz")


def test_a_huge_input_is_refused_before_it_is_read(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(2**36)
    with pytest.raises(InputError, match="limit of 8 GiB"):
        configured_job(tmp_path).workspace.input(str(tmp_path / "huge.csv"), "EOS set")
