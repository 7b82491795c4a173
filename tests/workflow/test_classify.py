"""`experiment=classify` and `experiment=sensitivity`, on posterior samples."""

import pandas as pd
import pytest
from astropy.table import Table
from cases import npexp, summary

pytestmark = pytest.mark.slow


def test_gw200105_is_an_nsbh_with_no_matter_outside_under_any_choice(tmp_path, data):
    given = [f"data_dir={data}", "event.posterior=posteriors/GW200105_pyEFPE.h5"]
    choices = [
        "waveform=XPHM_matter",
        "eos_set=file",
        "eos_set.path=eos_sets/dietrich2020.npz",
        "hydra.sweep.dir=sweep",
    ]
    printed = npexp(tmp_path, "-m", "experiment=sensitivity", *given, *choices).stdout
    table = pd.read_csv(tmp_path / "sweep/sensitivity.csv")
    default, flat, lowest, highest = table.itertuples()
    assert default.p_nsbh > 0.9 and default.p_bns == 0 and default.p_matter_outside < 0.01
    assert (flat.population, lowest.waveform) == ("uniform", "lowest") and "maximum_black_hole_mass" in flat.reason
    assert lowest.p_nsbh == highest.p_nsbh == default.p_nsbh and "highest" in printed
    assert "depends on choices" in (tmp_path / "sweep/report.html").read_text()

    run = summary(tmp_path / "sweep/1")
    assert (run["event"], run["reason_code"], run["from_samples"]) == ("GW200105_pyEFPE", None, True)
    for name in ("skymap.fits", "1/skymap.fits"):
        distance = Table.read(tmp_path / "sweep" / name).meta["DISTMEAN"]
        assert (
            run["parameters"]["luminosity_distance"]["q05"] < distance < run["parameters"]["luminosity_distance"]["q95"]
        )
    npexp(tmp_path, "rerun", "sweep/1", "hydra.run.dir=again")
    assert summary(tmp_path / "again")["ln_bayes_factor"] == run["ln_bayes_factor"]
