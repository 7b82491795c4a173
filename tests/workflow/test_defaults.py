"""Events outside the first paper's corner: the defaults are right, and narrower hypotheses give no answer."""

import re

import numpy as np
import pandas as pd
import pytest
from cases import PAPER_MASSES, QUICK, configured_job, event_of, npexp, summary

from npexp.errors import InputError

pytestmark = [pytest.mark.xdist_group("defaults"), pytest.mark.slow]
ROUGH = ["sampler.effective_samples=600", "sampler.target_error=0.06", "prior=direct"]
ALL = "source=bns,nsbh,light_bh,bbh"


@pytest.fixture(scope="module")
def sweep(shared, tmp_path_factory):
    """Runs one, in a folder with one cache. Gives its classification, its runs and what it printed."""
    folder = tmp_path_factory.mktemp("defaults")

    def run(event, *overrides):
        options = ["-cd", shared / ("reference/conf" if event.startswith("ref_") else "cases/conf")]
        place = folder / str(len(list(folder.iterdir())))
        settings = [f"data_dir={shared / 'data'}", f"event={event}", *ROUGH, f"hydra.sweep.dir={place}"]
        settings += [] if "experiment=classify" in overrides else ["waveform=XP_matter"]  # at a third of the cost
        printed = npexp(folder, "-m", *options, *settings, *overrides).stdout
        verdict = pd.read_csv(place / "source_probabilities.csv").iloc[0]
        return verdict, [summary(job) for job in sorted(place.glob("[0-9]"))], printed

    return run


def holds(run, name, value):
    return run["parameters"][name]["q05"] < value < run["parameters"][name]["q95"]


def no_answer(verdict, *words):
    return verdict.filter(regex="^p_").isna().all() and all(word in verdict.reason for word in words)


def test_gw190814_has_its_published_masses(sweep):
    verdict, (*_, holes), printed = sweep("ref_gw190814", "experiment=classify", "source=bns,bbh")
    assert verdict.p_bbh > 0.5 and verdict.p_bns == verdict.p_matter_outside == 0 and verdict.p_mass_gap < 0.01
    assert (
        verdict.network_snr == pytest.approx(25, abs=1)
        and "HasNS" in printed
        and re.search("HasMassGap (0,|0.00|< 0.001)", printed)
    )
    lighter = holes["parameters"]["mass_2_source"]
    assert lighter["q95"] - lighter["q05"] < 0.4 and holds(holes, "luminosity_distance", 241)
    assert holes["parameters"]["mass_1_source"]["median"] == pytest.approx(23.2, abs=1.1)
    assert holes["parameters"]["mass_2_source"]["median"] == pytest.approx(2.59, abs=0.1)
    assert holes["parameters"]["chi_eff"]["median"] == pytest.approx(0, abs=0.06)
    assert verdict.population == "astrophysical" and f"prior odds {verdict.odds}" in printed

    verdict, runs, printed = sweep("ref_gw190814", "source=nsbh,bbh", *PAPER_MASSES)
    assert no_answer(verdict, "source.maximum_black_hole_mass") and "P(" not in printed
    assert runs[-1]["notes"][0].startswith("No signal was found under this hypothesis")


def test_a_heavy_nsbh_is_one(sweep):
    verdict, (nsbh, _), _ = sweep("heavy_nsbh", "source=nsbh,bbh")
    assert verdict.p_nsbh > 0.8 and verdict.p_matter_outside < 0.01
    assert holds(nsbh, "mass_1_source", 8.8) and holds(nsbh, "mass_2_source", 1.85)

    verdict, (nsbh, _), _ = sweep("heavy_nsbh", "source=nsbh,bbh", *PAPER_MASSES)
    assert no_answer(verdict, "source.maximum_black_hole_mass")
    assert any("rails against the upper edge of mass_1_source, 5" in note for note in nsbh["notes"])


def test_noise_is_not_classified(sweep):
    verdict, runs, printed = sweep("no_signal", "source=bns,bbh")
    assert no_answer(verdict, "No signal") and runs[0]["notes"][0].startswith("No signal")
    assert "decisive" not in printed and "reference" not in printed


@pytest.mark.long
def test_a_spinning_star_does_not_pass_for_tides(sweep):
    verdict, (run,), _ = sweep("spinning_bns")
    assert no_answer(verdict, "Only one source") and run["rails"] == []
    assert run["parameters"]["lambda_tilde"]["median"] == pytest.approx(470, abs=100) and holds(run, "chi_eff", 0.15)

    verdict, (run, _), _ = sweep("spinning_bns", "source=bns,bbh", "common_priors.neutron_star_spin=[0,0.05]")
    assert no_answer(verdict, "common_priors.neutron_star_spin")
    assert any("rails against the upper edge of a_1, 0.05" in note for note in run["notes"])


@pytest.mark.long
def test_gw170817_is_a_bns_whatever_becomes_of_its_nsbh_run(sweep):
    verdict, (bns, nsbh, light, _), _ = sweep("ref_gw170817", ALL, "sampler.max_calls=30000")
    assert verdict.p_bns > 0.999 and verdict.p_neutron_star == pytest.approx(1)
    assert (nsbh["status"], light["status"]) == ("unconverged", "no_support")
    assert any("leaves out GW170817" in note for note in bns["notes"])


@pytest.mark.long
def test_gw230529_as_a_bns_has_an_error_that_covers_the_draw_and_no_absurd_ejecta(sweep):
    hypothesis = [*PAPER_MASSES, "eos_set=psrs"]
    _, runs, _ = sweep("ref_gw230529", *hypothesis, "eos_set.seed=0,1")
    values, errors = np.array([(run["ln_bayes_factor"], run["ln_bayes_factor_error"]) for run in runs]).T
    assert abs(values[0] - values[1]) < 3.5 * np.hypot(*errors) and errors.max() < 0.12
    assert "ejecta_mass" not in runs[0]["parameters"] and runs[0]["outside_fit_range"]["ejecta_mass"] > 0.99

    _, (as_drawn,), _ = sweep("ref_gw230529", *hypothesis, "eos_set.draw_more=false")
    assert abs(as_drawn["ln_bayes_factor"] - values.mean()) < 3 * as_drawn["ln_bayes_factor_error"] < 4


@pytest.mark.long
def test_gw230529_seldom_leaves_matter_under_todays_data(sweep):
    _, runs, _ = sweep("ref_gw230529", "source=nsbh", "population=astrophysical,uniform")
    assert runs[0]["matter_outside_probability"] < 0.1 and 0.1 < runs[1]["matter_outside_probability"] < 0.45


@pytest.mark.parametrize(("frequency", "message"), [(1700, None), (1800, "filtered above 1700"), (2048, "1700")])
def test_gwoscs_4_khz_files_end_where_they_are_filtered(tmp_path, data, frequency, message):
    event = ["event=gw170817", "event.duration=16", "event.local_only=true", f"event.maximum_frequency={frequency}"]
    job = configured_job(tmp_path, *event, f"data_dir={data}")
    if message:
        with pytest.raises(InputError, match=message):
            event_of(job)
    else:
        assert event_of(job).segment.maximum_frequency == frequency


def test_the_shipped_gw190425_is_inside_its_window_and_the_paper_keeps_its_own(tmp_path, data):
    event = ["event=gw190425", "event.duration=16", "event.local_only=true", f"data_dir={data}"]
    npexp(tmp_path, *event, *ROUGH, "waveform=XP_matter", "hydra.run.dir=run")
    run = summary(tmp_path / "run")
    assert run["status"] == "ok" and "chirp_mass" not in [limit["parameter"] for limit in run["rails"]]
    paper = configured_job(tmp_path, "experiment=neural_priors", "event=gw190425").config
    assert (paper.event.chirp_mass, paper.waveform) == ([1.485, 1.49], "IMRPhenomXP_NRTidalv3")


def test_a_single_run_says_first_that_it_found_nothing(tmp_path):
    far = ["event.injection.luminosity_distance=1e6", "eos_set=uninformed", "eos_set.name=mine", "hydra.run.dir=run"]
    printed = npexp(tmp_path, *QUICK, *far).stdout
    assert printed.partition(": ")[2].startswith("No signal was found") and not summary(tmp_path / "run")["ranked"]
