"""The packaged EOS sets and constraints, through their configs."""

import functools
import hashlib
import http.server
import threading

import numpy as np
import pytest
from cases import configured_job, npexp, summary

from npexp.eos.constraints import MassRadius, MassRadiusSamples
from npexp.eos.eos_set import EOSSet
from npexp.eos.metamodel_sets import draw_metamodel_set
from npexp.eos.summary import summarise
from npexp.errors import InputError
from npexp.inference.constrain.mass_integral import MassIntegral
from npexp.inference.density import KernelDensity
from npexp.inference.event_samples import EventSamples
from npexp.priors import populations
from npexp.priors.flow_settings import PAPER
from npexp.workflow.inputs.downloads import fetch
from npexp.workflow.inputs.eos_constraints import build_constraint
from npexp.workflow.inputs.eos_schema import constraint_config
from npexp.workflow.inputs.eos_sets import get_eos_set, without_events
from npexp.workflow.inputs.events import real_names
from npexp.workflow.inputs.hypotheses import Choices, flow_settings

# 5% and 95% of Λ1.4, read from Figure 1 of arXiv:2511.22987.
PUBLISHED = {"psrs": (327, 1035), "psrs_chieft": (235, 695), "psrs_nicer": (445, 1031)}


def eos_set_of(job):
    return get_eos_set(job.config.eos_set, job.workspace)


def constraints_of(job):
    return [build_constraint(constraint_config(entry), job.workspace) for entry in job.config.eos_set.entries]


@pytest.mark.parametrize("name", PUBLISHED)
def test_the_paper_variant_meets_the_paper_with_no_files(tmp_path, name):
    found = summarise(eos_set_of(configured_job(tmp_path, f"eos_set={name}", "eos_set.variant=paper")))
    assert found["effective_size"] >= 5000 and found["ln_evidence_error"] < 0.02
    edges = [found["parameters"]["lambda_1.4"][key] for key in ("q05", "q95")]
    np.testing.assert_allclose(edges, PUBLISHED[name], rtol=0.2)


@pytest.mark.parametrize("variant", ["corrected", "paper"])
def test_the_shipped_draws_are_what_the_samples_give(tmp_path, data, variant):
    settings = ["eos_set=psrs_nicer", f"eos_set.variant={variant}", "eos_set.size=300"]
    job = configured_job(tmp_path, *settings, f"data_dir={data}")
    drawn = draw_metamodel_set(constraints_of(job), 300, variant)
    for files in ([], [f"data_dir={data}"]):
        shipped = eos_set_of(configured_job(tmp_path, *settings, *files))
        np.testing.assert_allclose(shipped.m_tov, drawn.m_tov, rtol=1e-6)
        np.testing.assert_allclose(shipped.weight, drawn.weight, rtol=1e-4)


def test_the_current_set_is_what_the_public_samples_give_and_leaves_out_its_event(tmp_path, data):
    job = configured_job(tmp_path, "event=gw170817")
    job.config.eos_set, notes = without_events(job.config.eos_set, real_names(job.config.event))
    without, whole = eos_set_of(job), eos_set_of(configured_job(tmp_path))
    assert notes and set(whole.conditioned_on) - set(without.conditioned_on) == {"the event at GPS 1187008882"}
    first = draw_metamodel_set(constraints_of(job), 100)
    np.testing.assert_allclose(without.m_tov[: len(first)], first.m_tov, rtol=1e-6)

    def moved(fit, ln_likelihood):
        ours, theirs = (base.weight * np.exp(values) for values in (fit.ln_likelihood(base), ln_likelihood))
        return abs(ours / ours.sum() - theirs / theirs.sum()).sum() / 2

    base = eos_set_of(configured_job(tmp_path, "eos_set=psrs_nicer", "eos_set.size=1000"))
    *_, first_star, second_star, third_star, merger = constraints_of(configured_job(tmp_path))
    for star in (first_star, second_star, third_star):
        groups = list(map(MassRadiusSamples.read, sorted(data.glob(f"constraints/nicer/{star.name[:5]}_*"))))
        assert moved(star, MassRadius("", groups).ln_likelihood(base)) < 0.05
    samples = EventSamples.read(data / "posteriors/gw170817/low_spin_PhenomPNRT_posterior_samples.dat.gz")
    by_kernels = MassIntegral(KernelDensity.of(samples), base).likelihood("bns")
    assert moved(merger, np.log(by_kernels + 1e-300)) < 0.08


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
        summarise(eos_set_of(configured_job(tmp_path, "eos_set.size=1500", f"data_dir={data}", *options)))
        for options in (["eos_set=psrs_chieft"], ["eos_set=psrs", band])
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
        return eos_set_of(job).weight

    with pytest.raises(InputError, match="downloading it failed"):
        weights("0" * 64)
    assert not list((tmp_path / "data/downloads").iterdir())
    assert weights(checksum)[0] > 0.999
    server.shutdown()
    server.server_close()
    assert weights(checksum)[0] > 0.999


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("kind: pulsar_mass, mass: 2.1", r"needs \['error', 'mass'\]"),
        ("kind: m_tov, maximum: 2.3, mass: 2", "may have .*, not .*'mass'"),
        ("kind: pulsar_mass, name: J1, mass: heavy, error: 0.1", "J1, mass: .*heavy"),
        ("mass: 2.1", "needs a kind"),
    ],
)
def test_a_constraint_with_the_wrong_keys(tmp_path, keys, message):
    with pytest.raises(InputError, match=message):
        eos_set_of(configured_job(tmp_path, f"eos_set.extra_constraints=[{{{keys}}}]"))


def test_an_unnamed_constraint_keeps_the_name_that_stored_sets_know_it_by():
    given = {"maximum": 3, "kind": "m_tov", "error": 0.1, "minimum": None}
    assert constraint_config(given).name == "m_tov {'error': 0.1, 'maximum': 3.0}"


def test_config_options_equal_the_python_constants(tmp_path):
    assert flow_settings(configured_job(tmp_path, "flow_arch=paper").config.flow_arch) == PAPER
    for name in ("uniform", "gaussian", "double_gaussian", "astrophysical"):
        job = configured_job(tmp_path, f"population={name}", "eos_set=tabulated", "eos_set.names=[SLY]")
        assert Choices.of(job.config).recipe(job.workspace).direct.masses.population == getattr(
            populations, name.upper()
        )


def test_nicers_own_files_are_read_by_their_layout(tmp_path):
    np.savetxt(tmp_path / "star.txt", np.random.default_rng(0).normal([11.8, 1.4, 5], [0.1, 0.05, 1], (500, 3)))
    constraint = f"kind: mass_radius, samples: [{tmp_path / 'star.txt'}]"
    named = ["eos_set=tabulated", "eos_set.names=[SLY,H4]"]
    with pytest.raises(InputError, match="layouts"):
        eos_set_of(configured_job(tmp_path, *named, f"eos_set.constraints=[{{{constraint}}}]"))
    job = configured_job(tmp_path, *named, f"eos_set.constraints=[{{{constraint}, layouts: [radius mass weight]}}]")
    assert eos_set_of(job).weight[0] > 0.999


def test_a_download_is_tried_again_and_shared_with_the_group(tmp_path):
    answers = [503, 200]

    class Busy(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(answers.pop(0))
            self.end_headers()
            self.wfile.write(b"contents")

    (folder := tmp_path / "data").mkdir()
    folder.chmod(0o750)
    with http.server.HTTPServer(("127.0.0.1", 0), Busy) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        fetch(f"http://127.0.0.1:{server.server_port}/file", folder / "file", tmp_path)
        server.shutdown()
    assert not answers and (folder / "file").read_bytes() == b"contents"
    assert (folder / "file").stat().st_mode & 0o777 == 0o640
    assert all(item.sha256 for item in configured_job(tmp_path).config.downloads)
