import pytest
from cases import QUICK, npexp, summary

pytestmark = pytest.mark.slow

UNINFORMED = [*QUICK, "population=uninformed", "hydra.run.dir=run"]


def test_a_default_window_is_widened_for_all_and_a_users_edge_is_kept(tmp_path):
    """The signal's chirp mass, 1.2041, is 3.7% below the rough value, and it lies at 110 Mpc."""
    ranges = ["event.chirp_mass=1.25", "event.luminosity_distance=[10,100]"]
    sweep = ["source=bns,nsbh", "population=uninformed", "hydra.sweep.dir=sweep"]
    npexp(tmp_path, "-m", *QUICK, *ranges, *sweep)
    bns, nsbh = (summary(tmp_path / f"sweep/{number}") for number in (0, 1))
    assert bns["analysed"] == nsbh["analysed"] and bns["data_key"] == nsbh["data_key"]
    assert bns["analysed"]["chirp_mass"][0] < 1.2 and bns["analysed"]["luminosity_distance"] == [10, 100]
    assert bns["parameters"]["chirp_mass"]["median"] == pytest.approx(1.2041, abs=0.003)
    page = (tmp_path / "sweep/report.html").read_text()
    assert "chirp_mass was widened" in page and "upper edge of luminosity_distance" in page


@pytest.mark.parametrize("waveform", ["IMRPhenomD_NRTidalv2", "IMRPhenomPv2_NRTidalv2"])
def test_other_waveforms_pass_the_exact_check(tmp_path, waveform):
    npexp(tmp_path, *UNINFORMED, f"waveform={waveform}")
    run = summary(tmp_path / "run")
    assert (run["status"], run["analysed"]["waveform"]) == ("ok", waveform), run["reason"]
    assert run["diagnostics"]["likelihood_error_rms"] < 0.05 and run["ln_bayes_factor"] > 50


def test_a_waveform_that_lal_lacks(tmp_path):
    done = npexp(tmp_path, *UNINFORMED, "waveform=Phenom", check=False)
    assert done.returncode != 0 and "no waveform named Phenom" in done.stderr and "Traceback" not in done.stderr
