import pandas as pd
import pytest
from cases import QUICK, npexp, summary, toy_set

from npexp.eos.eos_set import EOSSet

pytestmark = pytest.mark.xdist_group("constrain")


def test_the_second_papers_experiment(tmp_path, data):
    families = ["eos_set.families=eos_tables/gp/families", "eos_set.size=4500", "task.bandwidth_study=false"]
    npexp(tmp_path, "experiment=nonparametric_eos", f"data_dir={data}", *families, "hydra.sweep.dir=sweep")
    tables = {name: pd.read_csv(tmp_path / f"sweep/table_{name}.csv") for name in (1, 2, 3, 4, 5, 6, 8, 9, 10)}
    assert all(table["median"].notna().all() for table in tables.values() if "median" in table)
    assert {path.stem.split("_")[1] for path in (tmp_path / "sweep").glob("figure_*.png")} == set("1234567")
    masses = tables[4].query("parameter == 'm_tov'")
    assert (abs(masses["median"] - masses.paper_median) < 0.08).all()
    shares = tables[6][tables[6].quantity.str.startswith("P(")]
    assert shares.groupby("prior").npexp.sum().to_numpy() == pytest.approx(100)
    # The informed hadronic and hyperonic priors depend least on the paper's lost inputs.
    radii = tables[9].query("prior == 'informed' and composition != 'quark' and parameter == 'radius_1.4'")
    assert len(radii) == 2 and (abs(radii["median"] - radii.paper_median) < 0.5).all()


def test_a_gaussian_process_set_needs_no_files_and_trains_a_flow(tmp_path):
    npexp(tmp_path, *QUICK, "eos_set=gp_agnostic", "eos_set.size=1500", "hydra.run.dir=run")
    assert summary(tmp_path / "run")["status"] == "ok"
    assert summary(tmp_path / "run")["flow"]["max_js_divergence_bits"] < 5e-3


def test_npexps_own_result_constrains_a_set_that_then_remembers_it(tmp_path):
    toy_set().save(tmp_path / "toy.npz")
    npexp(tmp_path, *QUICK, "population=uninformed", "hydra.run.dir=infer")
    arguments = ["task=constrain", "eos_set=file", "event.posterior=infer/result.hdf5"]
    npexp(tmp_path, *arguments, "eos_set.path=toy.npz", "population=gaussian", "hydra.run.dir=first")
    found, posterior = summary(tmp_path / "first"), EOSSet.load(tmp_path / "first/eos_set.npz")
    assert found["status"] == "ok" and found["mass_prior"] == "gaussian"
    assert found["effective_size"] == pytest.approx(posterior.effective_size)
    assert found["parameters"]["lambda_tilde"]["q05"] < 470 < found["parameters"]["lambda_tilde"]["q95"]
    assert "conditioned twice" in npexp(tmp_path, *arguments, "eos_set.path=first/eos_set.npz", check=False).stderr
