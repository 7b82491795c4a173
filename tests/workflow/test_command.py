import json
import os
import signal
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest
from cases import QUICK, configured_job, npexp, optional, summary, toy_set

from npexp.eos.eos_set import EOSSet
from npexp.priors.flow import load_flow
from npexp.workflow.tasks import infer

TOY = ["eos_set=file", "eos_set.path=toy.npz"]


@pytest.fixture
def folder(tmp_path):
    toy_set().save(tmp_path / "toy.npz")
    return tmp_path


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    """Half of its jobs have an EOS set without light stars, which only they can find out."""
    folder = tmp_path_factory.mktemp("sweep")
    toy_set().save(folder / "toy.npz")
    heavy = {name: values[:, 20:] for name, values in toy_set().stars.items()}
    EOSSet.from_sequences(heavy).save(folder / "heavy.npz")
    hypotheses = ["eos_set=file", "eos_set.path=heavy.npz,toy.npz", "source=bns,nsbh", "population=uniform,gaussian"]
    done = npexp(
        folder, "-m", *QUICK, *hypotheses, "event.name='=<b>x'", "hydra.sweep.dir=sweep", check=False, cold=True
    )
    return folder, done


@pytest.mark.xdist_group("sweep")
@pytest.mark.slow
class TestSweep:
    def test_failures_are_reported_once_and_the_rest_is_tabled(self, sweep):
        folder, done = sweep
        assert done.returncode != 0 and "Traceback" not in done.stderr
        assert done.stderr.count("lacks stable stars") == 1
        assert "best" in done.stdout
        table = pd.read_csv(folder / "sweep/bayes_factors.csv")
        assert list(table.status) == ["failed"] * 4 + ["ok"] * 2 + ["no_support"] * 2
        measured = table[table.status == "ok"]
        np.testing.assert_allclose(
            measured.log10_bayes_factor, (measured.ln_bayes_factor - measured.ln_bayes_factor.max()) / np.log(10)
        )
        intervals = pd.read_csv(folder / "sweep/credible_intervals.csv").query("parameter == 'chirp_mass'")
        assert len(intervals) == 2 and (abs(intervals["median"] - 1.2041) < 0.005).all()

    def test_names_stay_text(self, sweep):
        assert "<b>x" not in (sweep[0] / "sweep/report.html").read_text()
        assert set(pd.read_csv(sweep[0] / "sweep/bayes_factors.csv").event) == {"'=<b>x"}

    def test_each_step_is_computed_once(self, sweep):
        counts = {step.name: len(list(step.glob("*.npz"))) for step in (sweep[0] / "outputs/cache").iterdir()}
        assert counts.pop("event_likelihood") >= 3  # a guide, its check, and at least one block
        assert counts == {"event": 1, "event_figure": 1, "exploration": 2, "survey": 1, "flow": 2, "result": 4}

    def test_plain_bilby_opens_the_result(self, sweep):
        script = (
            "import sys; sys.modules['npexp'] = None; import bilby; r = bilby.read_in_result('sweep/4/result.hdf5');"
            "print(len(r.posterior), r.log_bayes_factor, r.priors['luminosity_distance'].maximum)"
        )
        words = subprocess.run(
            [sys.executable, "-c", script], cwd=sweep[0], capture_output=True, check=True
        ).stdout.split()
        assert int(words[0]) >= 1000 and float(words[2]) == 300
        assert float(words[1]) == summary(sweep[0] / "sweep/4")["ln_bayes_factor"]

    def test_pesummary_opens_the_result(self, sweep):
        optional("pesummary")
        from pesummary.io import read

        samples = read(str(sweep[0] / "sweep/4/result.hdf5"), package="gw", disable_prior=True).samples_dict
        expected = summary(sweep[0] / "sweep/4")["parameters"]["lambda_tilde"]
        assert (
            expected["q05"] < np.median(samples["lambda_tilde"]) < expected["q95"] and samples.number_of_samples >= 1000
        )

    def test_mlflow_has_everything_under_one_parent(self, sweep):
        os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
        from mlflow import MlflowClient

        client, expected = MlflowClient(f"sqlite:///{sweep[0]}/outputs/mlflow.db"), summary(sweep[0] / "sweep/4")
        run = client.get_run(expected["mlflow_run_id"])
        parent = run.data.tags["mlflow.parentRunId"]
        children = client.search_runs([run.info.experiment_id], f"tags.mlflow.parentRunId = '{parent}'")
        assert sorted(child.info.status for child in children) == ["FAILED"] * 4 + ["FINISHED"] * 4
        assert run.data.metrics["ln_bayes_factor"] == expected["ln_bayes_factor"]
        assert len(run.data.metrics) < 14 and run.data.tags["ranked"] == "True"
        told = client.get_run(parent).data.tags
        assert told["event"] == "=<b>x" and "source=bns,nsbh" in told["command"]
        assert "lacks stable stars" in told["mlflow.note.content"] and "<b>" not in told["mlflow.note.content"]
        assert run.data.params["event.injection.mass_1"] == "1.45"
        assert run.data.tags["input_sha256.0.toy.npz"] == expected["inputs"][str(sweep[0] / "toy.npz")]
        assert {"versions.bilby", "versions.source_hash"} <= set(run.data.tags)
        assert len(client.get_metric_history(run.info.run_id, "validation_loss")) == expected["flow"]["epochs"]
        assert {"config.json", "summary.json", "corner.png"} <= {
            item.path for item in client.list_artifacts(run.info.run_id)
        }
        assert "report.html" in {item.path for item in client.list_artifacts(parent)}

    def test_a_cold_run_alone_gives_the_sweeps_numbers_after_an_interruption(self, sweep, folder):
        arguments = [*QUICK, *TOY, "population=gaussian", "hydra.run.dir=run"]
        process = subprocess.Popen([sys.executable, "-m", "npexp", *arguments], cwd=folder, stderr=subprocess.DEVNULL)
        while not list(folder.glob("outputs/cache/flow/*/trial/latest.ckpt")):
            assert process.poll() is None
            time.sleep(0.02)
        process.send_signal(signal.SIGKILL)
        process.wait()
        assert not list((folder / "outputs/cache/flow").glob("*.npz"))
        next((folder / "outputs/cache/event").glob("*.npz")).write_bytes(b"damaged")
        npexp(folder, *arguments)
        alone, swept = summary(folder / "run"), summary(sweep[0] / "sweep/5")
        assert (alone["ln_bayes_factor"], alone["parameters"]) == (swept["ln_bayes_factor"], swept["parameters"])

    @pytest.mark.parametrize("arguments", [["hydra.run.dir=sweep/4"], ["-m", "hydra.sweep.dir=sweep"]])
    def test_no_result_is_overwritten(self, sweep, arguments):
        before = {path: path.read_bytes() for path in (sweep[0] / "sweep").rglob("*") if path.is_file()}
        done = npexp(sweep[0], *arguments, "seed=5", check=False)
        assert done.returncode != 0 and "already holds a result" in done.stderr
        assert all(path.read_bytes() == contents for path, contents in before.items())


@pytest.mark.slow
def test_what_merged_and_the_averaged_posterior(folder):
    np.savetxt(folder / "masses.txt", np.random.default_rng(0).normal(1.35, 0.07, 400))
    population = ["population=file", "population.path=masses.txt", "population.black_hole_spin=[0,0.05]"]
    sweep = ["source=bns,nsbh,light_bh,bbh", "odds.bbh=20", "+odds.file=2", "prior=direct", "hydra.sweep.dir=sweep"]
    done = npexp(folder, "-m", *QUICK, *TOY, *population, *sweep)
    runs = [summary(folder / f"sweep/{number}") for number in range(4)]
    assert [run["status"] for run in runs] == ["ok", "no_support", "ok", "ok"]
    terms = np.exp([run["ln_bayes_factor"] or -np.inf for run in runs]) * [1, 1, 1, 20]
    bns, _, light, bbh = terms / terms.sum()
    found = pd.read_csv(folder / "sweep/source_probabilities.csv").iloc[0]
    assert [found.p_bns, found.p_nsbh, found.p_bbh, found.p_neutron_star] == pytest.approx([bns, light, bbh, 1 - bbh])
    assert f"P(BNS) = {bns:.3f}" in done.stdout and f"{bns:.3f}" in (folder / "sweep/report.html").read_text()
    samples = pd.read_csv(folder / "sweep/averaged_posterior.csv")
    assert [(samples.lambda_2 > 0).mean(), samples.radius_1.isna().mean()] == pytest.approx([bns, bbh], abs=1e-3)
    assert runs[2]["parameters"]["lambda_2"]["q95"] == 0 < runs[2]["matter_outside_probability"]
    assert runs[2]["outside_fit_range"]["remnant_mass"] > 0.5  # no hole in those simulations is the lighter body


@pytest.mark.slow
def test_training_alone_and_a_changed_file_under_the_same_name(folder):
    m_tov = []
    for seed in (1, 2):
        toy_set(seed=seed).save(folder / "toy.npz")
        npexp(folder, "task=train", "source=nsbh", *TOY, "flow_arch.draws=20000", f"hydra.run.dir={seed}")
        assert summary(folder / str(seed))["flow"]["max_js_divergence_bits"] < 5e-3
        m_tov.append(load_flow(folder / f"{seed}/flow.npz").masses.m_tov)
    np.testing.assert_array_equal(m_tov, [toy_set(seed=1).m_tov, toy_set(seed=2).m_tov])


@pytest.mark.slow
def test_a_poor_flow_gives_way_to_the_direct_prior(folder, monkeypatch):
    monkeypatch.setattr("npexp.inference.findings.checks.LARGEST_SHIFT", 0.0)
    arguments = [*QUICK, "eos_set=file", f"eos_set.path={folder / 'toy.npz'}"]
    replaced, direct = (infer.run(configured_job(folder, *arguments, f"prior={name}")) for name in ("flow", "direct"))
    assert (replaced["status"], replaced["prior"]) == ("ok", "direct") and "poor fit" in str(replaced["notes"])
    assert replaced["parameters"] == direct["parameters"]


@pytest.mark.slow
def test_one_eos_runs_with_the_direct_prior(folder):
    npexp(folder, *QUICK, "eos_set=tabulated", "eos_set.names=[SLY]", "hydra.run.dir=run")
    assert (summary(folder / "run")["status"], summary(folder / "run")["prior"]) == ("ok", "direct")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["population=gausian"], "population/gausian"),
        (["sampler.target_eror=0.1"], "target_eror"),
        (["+sampler.target_eror=0.1"], "target_eror"),
        (["seed=first"], "first"),
        (["-m", "source=bns,nsbh", "odds.bns=-1"], "not negative"),
        (["-m", "source=bns,nsbh", "+odds.gausian=2"], "odds.gausian names no"),
        (["population=file"], "population.path"),
        (["task=constrain", "events=[gw170817,kilonova]"], "event/kilonova"),
        (["-m", "source=bns,kilonova"], "source/kilonova"),
        (["-cd", "mine", "event=typo"], "trigger_tim"),
        (["-cd", "clash"], "would be hidden"),
        (["-cd", "mine", "event=lost"], "nowhere.hdf5 does not exist"),
        (["event.start_time=1400000100"], "event.trigger_time"),
        (["eos_set=file", "eos_set.path=empty"], "empty"),
        (["eos_set.path=toy.npz"], "kind file"),
        (["sampler=dynesty", "+sampler.options.nlife=3"], "nlife"),
    ],
)
def test_bad_input_gets_one_message(folder, arguments, message):
    for name in ("empty", "mine/event", "clash/population"):
        (folder / name).mkdir(parents=True)
    (folder / "mine/event/typo.yaml").write_text("trigger_tim: 1")
    (folder / "mine/event/lost.yaml").write_text(json.dumps({"detectors": {"L1": {"strain": "nowhere.hdf5"}}}))
    (folder / "clash/population/uniform.yaml").write_text("minimum_mass: 1.1")
    done = npexp(folder, *arguments, check=False)
    assert done.returncode != 0 and message in done.stderr
    assert done.stderr.count("npexp: ") == 1 and "Traceback" not in done.stderr
    assert not list(folder.glob("outputs/cache/flow/*"))
