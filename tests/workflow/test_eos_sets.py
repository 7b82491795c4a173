"""The packaged EOS sets and constraints, through their configs."""

import functools
import hashlib
import http.server
import threading

import numpy as np
import pytest
from cases import configured_job, npexp, summary

from npexp.eos.eos_set import EOSSet
from npexp.eos.summary import summarise
from npexp.errors import InputError
from npexp.priors import populations
from npexp.priors.flow_settings import PAPER
from npexp.workflow.eos_sets import get_eos_set
from npexp.workflow.hypotheses import flow_settings, get_direct_prior

# 5% and 95% of Λ1.4, read from Figure 1 of arXiv:2511.22987.
PUBLISHED = {"psrs": (327, 1035), "psrs_chieft": (235, 695), "psrs_nicer": (445, 1031)}


@pytest.mark.parametrize("name", PUBLISHED)
def test_the_paper_variant_meets_the_paper_with_no_files(tmp_path, name):
    found = summarise(get_eos_set(configured_job(tmp_path, f"eos_set={name}", "eos_set.variant=paper")))
    assert found["effective_size"] >= 5000 and found["ln_evidence_error"] < 0.02
    edges = [found["parameters"]["lambda_1.4"][key] for key in ("q05", "q95")]
    np.testing.assert_allclose(edges, PUBLISHED[name], rtol=0.2)


@pytest.mark.parametrize("variant", ["corrected", "paper"])
def test_the_shipped_draws_are_what_the_samples_give(tmp_path, data, variant):
    settings = ["eos_set=psrs_nicer", f"eos_set.variant={variant}"]
    shipped, drawn = (get_eos_set(configured_job(tmp_path, *settings, *more)) for more in ([], [f"data_dir={data}"]))
    np.testing.assert_allclose(shipped.m_tov, drawn.m_tov, rtol=1e-6)
    np.testing.assert_allclose(shipped.weight, drawn.weight, rtol=1e-4)


def test_a_user_adds_a_measurement_on_the_command_line(tmp_path):
    extra = "eos_set.extra_constraints=[{kind: m_tov, name: remnant, maximum: 2.3}]"
    done = npexp(tmp_path, "task=eos", "eos_set=psrs_nicer", "eos_set.size=2000", extra, "hydra.run.dir=run")
    found, saved = summary(tmp_path / "run"), EOSSet.load(tmp_path / "run/eos_set.npz")
    assert found["conditioned_on"][-1] == "remnant" and "radius_1.4" in done.stdout
    assert saved.m_tov[saved.weight > 0].max() <= 2.3 and found["effective_size"] >= 2000
    assert {path.stem for path in (tmp_path / "run").glob("*.png")} == {
        "mass_radius",
        "mass_lambda",
        "pressure",
        "sound_speed",
    }


def test_the_typed_band_is_close_to_the_whole_one(tmp_path, data):
    files = "low_file: constraints/chieft/low.dat, high_file: constraints/chieft/high.dat"
    band = (
        f"eos_set.extra_constraints=[{{kind: pressure_band, {files}, density_range: [0.12, 0.32], up_to_break: true}}]"
    )
    typed, whole = (
        summarise(get_eos_set(configured_job(tmp_path, "eos_set.size=1500", f"data_dir={data}", option)))
        for option in ("eos_set=psrs_chieft", band)
    )
    assert typed["ln_evidence"] == pytest.approx(whole["ln_evidence"], abs=0.1)
    assert typed["parameters"]["radius_1.4"]["median"] == pytest.approx(
        whole["parameters"]["radius_1.4"]["median"], abs=0.1
    )


def test_samples_are_downloaded_once_and_checked(tmp_path):
    (served := tmp_path / "served").mkdir()
    np.savetxt(
        served / "star.csv", np.random.default_rng(0).normal([1.4, 11.8], [0.05, 0.1], (500, 2)), header="mass radius"
    )
    checksum = hashlib.sha256((served / "star.csv").read_bytes()).hexdigest()
    server = http.server.HTTPServer(
        ("127.0.0.1", 0), functools.partial(http.server.SimpleHTTPRequestHandler, directory=served)
    )
    threading.Thread(target=server.serve_forever, daemon=True).start()

    def weights(sha256):
        source = (
            f"downloads=[{{path: star.csv, url: 'http://127.0.0.1:{server.server_port}/star.csv', sha256: '{sha256}'}}]"
        )
        constraint = "eos_set.constraints=[{kind: mass_radius, samples: [star.csv]}]"
        job = configured_job(tmp_path, "eos_set=tabulated", "eos_set.names=[SLY,H4]", constraint, source)
        return get_eos_set(job).weight

    with pytest.raises(InputError, match="downloading it failed"):
        weights("0" * 64)
    assert not list((tmp_path / "data/downloads").iterdir())
    assert weights(checksum)[0] > 0.999
    server.shutdown()
    server.server_close()
    assert weights(checksum)[0] > 0.999


def test_a_constraint_with_the_wrong_keys(tmp_path):
    with pytest.raises(InputError, match="needs"):
        get_eos_set(configured_job(tmp_path, "eos_set.extra_constraints=[{kind: pulsar_mass, mass: 2.1}]"))


def test_config_options_equal_the_python_constants(tmp_path):
    assert flow_settings(configured_job(tmp_path, "flow_arch=paper")) == PAPER
    for name in ("uniform", "gaussian", "double_gaussian"):
        job = configured_job(tmp_path, f"population={name}", "eos_set=tabulated", "eos_set.names=[SLY]")
        assert get_direct_prior(job).masses.population == getattr(populations, name.upper())
