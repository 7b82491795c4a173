"""A small seeded campaign, and the EOS from its events."""

import json

import numpy as np
import pandas as pd
import pytest
from cases import npexp, summary, toy_set
from scipy import stats

from npexp.eos.eos_set import EOSSet

pytestmark = [pytest.mark.xdist_group("campaign"), pytest.mark.slow]
TOY = [
    "waveform=XP_matter",
    "population=uniform",
    "eos_set=file",
    "eos_set.path=toy.npz",
    "sampler.effective_samples=400",
    "sampler.target_error=0.07",
]
CAMPAIGN = [
    *TOY, "task=campaign", "prior=direct", "event.duration=4", "event.maximum_frequency=800", "campaign.network=A+",
    "campaign.sources=[bns,bbh]", "source.maximum_black_hole_mass=2.5", "common_priors.black_hole_spin=[0,0.05]",
    "campaign.snr_threshold=12", "campaign.luminosity_distance=[40,400]",
]  # fmt: skip
SIZE = 10


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Part of the campaign alone, then all of it shared by two jobs."""
    folder = tmp_path_factory.mktemp("campaign")
    toy_set().save(folder / "toy.npz")
    npexp(folder, *CAMPAIGN, "campaign.size=2", "workers=1", "hydra.run.dir=first")
    shared = ["campaign.worker=0,1", "hydra/launcher=joblib", "hydra.sweep.dir=sweep"]
    npexp(folder, "-m", *CAMPAIGN, f"campaign.size={SIZE}", *shared)
    return folder


def test_it_is_calibrated_and_every_event_counts(folder):
    found, table = summary(folder / "sweep/0"), pd.read_csv(folder / "sweep/0/injections.csv")
    assert found["ok_fraction"] == 1 and found["pp_p_value"] > 0.01, found["failures"]
    # Ten events hardly test one parameter's levels, but together they tell posteriors that are too narrow or too wide.
    names = ["chirp_mass", "mass_ratio", "a_1", "a_2", "luminosity_distance", "ra", "dec", "log_likelihood"]
    levels = table.query("source == true_source")[[f"level_{name}" for name in names]].to_numpy()
    squares = np.square(stats.norm.ppf(levels.clip(5e-4, 1 - 5e-4))).sum()
    low, high = stats.chi2.interval(0.999, levels.size)
    assert low < squares < high and not any(low < squares * factor**2 < high for factor in (0.55, 1.8))
    assert {"mass_ratio", "lambda_tilde", "a_1", "luminosity_distance", "ra", "dec"} <= set(found["pp_p_values"])
    assert sum(sum(row.values()) for row in found["confusion"].values()) == SIZE and len(table) == 2 * SIZE
    assert (table.search_snr >= 12).all() and (abs(table.search_snr - table.optimal_snr) < 4).all()
    np.testing.assert_allclose(table.groupby("event").source_probability.sum(), 1)
    page = (folder / "sweep/report.html").read_text()
    assert page.count("data:image") == 2 and page.count("P-P p-value") == 1


def test_jobs_share_the_work_and_a_longer_campaign_goes_on_from_a_shorter(folder):
    first, *shared = ((folder / name / "injections.csv").read_text() for name in ("first", "sweep/0", "sweep/1"))
    assert shared[0] == shared[1] and shared[0].startswith(first)
    assert len(list(folder.glob("outputs/cache/campaign/*.npz"))) == 3 * SIZE


def test_its_events_constrain_a_set_that_then_refuses_them(folder):
    entries = [
        entry for entry in json.loads((folder / "sweep/0/events.json").read_text()) if entry["source"]["name"] == "bns"
    ]
    (folder / "two.json").write_text(json.dumps(entries[:2]))
    settings = [*TOY, "task=constrain", "task.smallest_effective_size=5", "workers=1", "task.infer_population=false"]
    npexp(folder, *settings, "events=[two.json]", "hydra.run.dir=both")
    found, table = summary(folder / "both"), pd.read_csv(folder / "sweep/0/injections.csv").query("source == 'bns'")
    assert found["status"] == "ok" and found["selection"] and len(found["conditioned_on"]) == 2
    for step in found["events"]:
        in_campaign = table.set_index("event").ln_bayes_factor[step["event"]]
        assert step["ln_bayes_factor"] == pytest.approx(in_campaign, abs=0.35)

    # One event after the other gives the same set, and selection favours the EOSs whose binaries are fainter.
    for name, events in (("one", entries[:1]), ("other", entries[1:2])):
        (folder / f"{name}.json").write_text(json.dumps(events))
    npexp(
        folder, "-m", *settings, "events=[one.json],[other.json]", "task.selection=true,false", "hydra.sweep.dir=each"
    )
    weights = [EOSSet.load(folder / f"each/{number}/eos_set.npz").weight for number in range(4)]
    product, both = weights[0] * weights[2] / toy_set().weight, EOSSet.load(folder / "both/eos_set.npz")
    np.testing.assert_allclose(both.weight, product / product.sum(), atol=1e-12)
    kept = weights[1] > 0
    assert np.corrcoef(np.log(weights[0][kept] / weights[1][kept]), both.m_tov[kept])[0, 1] < -0.99

    for again in (["events=[one.json,two.json]"], ["events=[other.json]", "eos_set.path=both/eos_set.npz"]):
        done = npexp(folder, *settings, *again, check=False)
        assert done.returncode != 0 and "conditioned twice" in done.stderr and "Weighing" not in done.stderr
