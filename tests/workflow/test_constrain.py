import shutil
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from cases import QUICK, configured_job, npexp, summary, toy_set

from npexp.eos.eos_set import EOSSet
from npexp.workflow.inputs.entries import choose_mass_prior
from npexp.workflow.tasks import constrain

pytestmark = [pytest.mark.xdist_group("constrain"), pytest.mark.slow]


@pytest.mark.long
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


@pytest.mark.long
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


def constrained_by_samples(folder, data, *overrides):
    """In this process, with the command's choice of the mass prior, and without figures."""
    job = configured_job(folder, "task=constrain", "event=gw170817", f"data_dir={data}", *overrides)
    choose_mass_prior(job.config, overrides)
    with patch("npexp.report.eos_posterior.plot_eos_set"), patch("npexp.report.eos_posterior.corner_plot"):
        return constrain.run(job)


def test_the_mass_prior_goes_by_what_the_population_is(tmp_path, data):
    toy_set().save(tmp_path / "toy.npz")
    stated = ["population.means=[1.33]", "population.widths=[0.09]", "population.fractions=[1]"]
    choices = ([], ["population=uniform"], ["population=astrophysical"], ["population=gaussian"], stated)
    default, uniform, astrophysical, named, typed = (
        constrained_by_samples(tmp_path, data, "eos_set=file", f"eos_set.path={tmp_path / 'toy.npz'}", *choice)
        for choice in choices
    )
    assert [run["mass_prior"] for run in (default, uniform, astrophysical)] == ["flat", "flat", "astrophysical"]
    assert named["ln_evidence"] == typed["ln_evidence"] != default["ln_evidence"]


def test_evidences_with_selection_compare_between_populations(tmp_path, data):
    """Stars of nearly one mass are detected in a volume that grows as that mass to the power 2.5, less a little
    for the redshift."""
    toy_set().save(tmp_path / "toy.npz")
    toy, costs = ["eos_set=file", f"eos_set.path={tmp_path / 'toy.npz'}"], []
    for mean in (1.3, 1.5):
        stars = [f"population.means=[{mean}]", "population.widths=[0.08]", "population.fractions=[1]"]
        without, within = (
            constrained_by_samples(tmp_path, data, *toy, *stars, f"task.selection={on}")["ln_evidence"]
            for on in (False, True)
        )
        costs.append(without - within)
    assert costs[1] - costs[0] == pytest.approx(2.5 * np.log(1.5 / 1.3), abs=0.02)


def test_a_users_tables_are_ranked_with_their_constraints(tmp_path, data):
    (tables := tmp_path / "tables").mkdir()
    for number in (3, 9, 15):
        shutil.copy(data / f"eos_sets/nmma_example/eos/{number}.dat", tables)
    pulsar = "eos_set.extra_constraints=[{kind: pulsar_mass, mass: 2.2, error: 0.1}]"
    run = constrained_by_samples(tmp_path, data, "eos_set=file", f"eos_set.path={tables}", pulsar)
    weights = pd.read_csv(tmp_path / "eos_weights.csv").set_index("name").weight.sort_values(ascending=False)
    assert run["status"] == "ok" and [row["name"] for row in run["ranking"]] == list(weights.index)
    odds = [10 ** row["log10_bayes_factor"] for row in run["ranking"]]
    np.testing.assert_allclose(odds, weights / weights.max(), rtol=1e-6)


def test_gw170817s_samples_under_any_name_do_not_count_twice(tmp_path, data):
    shutil.copy(data / "posteriors/uninformed/GW170817_bns_default.csv", tmp_path / "mine.csv")
    given = ["event=simulated_bns", f"event.posterior={tmp_path / 'mine.csv'}", "eos_set.size=300"]
    run = constrained_by_samples(tmp_path, data, *given)
    assert "leaves out GW170817" in run["notes"][-1] and "the event at GPS 1187008882" not in run["conditioned_on"]
