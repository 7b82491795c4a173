"""Small problems that several test files use."""

import importlib.util
import json
import multiprocessing
import os
import re
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from npexp.eos.eos_set import EOSSet
from npexp.gw.event import Event, Segment
from npexp.gw.noise import design_psd, gaussian_noise

TESTS, _PATTERNS = Path(__file__).parent, ("population.", "spin_J", "recalib_")
TRIGGER = 1400000000.0
INJECTION = {
    "mass_1": 1.45, "mass_2": 1.32, "lambda_1": 350.0, "lambda_2": 620.0, "a_1": 0.0, "a_2": 0.0, "tilt_1": 0.0,
    "tilt_2": 0.0, "phi_12": 0.0, "phi_jl": 0.0, "theta_jn": 0.6, "luminosity_distance": 110.0, "ra": 1.3,
    "dec": 0.5, "psi": 0.8, "phase": 1.2,
}  # fmt: skip
NO_SPINS = dict.fromkeys(("a_1", "a_2", "tilt_1", "tilt_2", "phi_12", "phi_jl"), 0.0)
# The command's overrides for a quick simulated problem.
QUICK = [
    "event.duration=4", "event.minimum_frequency=110", "event.maximum_frequency=800", "sampler.effective_samples=500",
    "sampler.target_error=0.06", "flow_arch.draws=30000", "waveform=XP_matter",
]  # fmt: skip
PAPER_MASSES = ["population=uniform"]
SEED = int(os.environ.get("NPEXP_SEED", "0"))
IMPORTED = [
    "npexp.workflow.cli.command", "npexp.workflow.python", "npexp.priors.training", "npexp.eos.metamodel_sets",
    "npexp.gw.strain", "npexp.report.page", "mlflow", "mlflow.store.tracking.sqlalchemy_store",
]  # fmt: skip


def missing(what):
    (pytest.fail if os.environ.get("NPEXP_REQUIRE_ALL") else pytest.skip)(f"needs {what}")


def optional(module):
    if not importlib.util.find_spec(module):
        missing(module)


def toy_set(count=300, seed=1):
    """Power laws Λ(m), with maximum masses that follow their stiffness."""
    rng = np.random.default_rng(seed)
    stiffness = rng.normal(size=count)
    m_tov = np.maximum(2.3 + 0.1 * stiffness + rng.uniform(-0.15, 0.15, count), rng.uniform(2.02, 2.05, count))
    mass = np.linspace(0.8, m_tov, 40, axis=1)
    tides = 400 * np.exp(0.4 * stiffness)[:, None] * (mass / 1.4) ** -rng.normal(6, 0.4, (count, 1))
    stars = {"mass": mass, "lambda": tides, "radius": 12 + 0.8 * stiffness[:, None] + 0 * mass}
    return EOSSet.from_sequences(stars, rng.uniform(0.2, 1, count))


def noise_event(detectors=("H1", "L1", "V1"), duration=4, band=(110, 800), chirp_mass=(1.19, 1.22), seed=0, after=1):
    segment = Segment(TRIGGER + after - duration, duration, *band)
    psd = [design_psd("AdV_asd" if name == "V1" else "aLIGO_O4_high_asd", segment) for name in detectors]
    strain = [gaussian_noise(values, segment, seed, name) for values, name in zip(psd, detectors, strict=True)]
    limits = (chirp_mass, (10, 300), band[0])
    return Event("test", TRIGGER, segment, detectors, np.array(strain), np.array(psd), *limits, "XP_matter")


def small_event(detectors=("H1", "L1", "V1"), **changes):
    from npexp.gw.simulation import inject

    return inject(noise_event(detectors), INJECTION | changes)


def deaf_event(chirp_mass):
    """So insensitive that the likelihood ratio is one everywhere."""
    event = noise_event(("L1",), band=(200, 400), chirp_mass=chirp_mass)
    return replace(event, strain=event.strain * 1e8, psd=event.psd * 1e16)


def npexp(folder, *arguments, check=True, cold=False, **options):
    """The command, in a process of its own. That is forked with the libraries imported, unless it needs `options`.

    Quick problems share their explorations and EOS sets with all other tests, unless the folder is to start `cold`.
    """
    if QUICK[1] in arguments and not (cold or options or (folder / "outputs").exists()):
        (folder / "outputs/cache").mkdir(parents=True)
        for step in ("exploration", "event_likelihood", "survey", "eos_set"):
            (shared := Path(os.environ["NPEXP_SHARED_CACHE"], step)).mkdir(exist_ok=True)
            (folder / "outputs/cache" / step).symlink_to(shared)
    command = [sys.executable, "-m", "npexp", *map(str, arguments)]
    if options:
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False, **options)
    else:
        done = _forked(folder, command)
    assert not check or done.returncode == 0, done.stderr
    return done


def _forked(folder, command):
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(IMPORTED)
    with tempfile.NamedTemporaryFile("r") as out, tempfile.NamedTemporaryFile("r") as err:
        process = context.Process(target=_main, args=(folder, command[2:], dict(os.environ), out.name, err.name))
        process.start()
        process.join()
        return subprocess.CompletedProcess(command, process.exitcode, out.read(), err.read())


def _main(folder, arguments, environment, *streams):
    from npexp.workflow.cli.command import main

    for number, name in enumerate(streams, 1):
        os.dup2(os.open(name, os.O_WRONLY), number)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    sys.argv = arguments
    main()


def summary(folder):
    """Every key that a test's job writes must be in the manual."""
    found = json.loads((folder / "summary.json").read_text())
    if not folder.is_relative_to(TESTS):
        known = set(re.findall(r"`([\w.]+)`", (TESTS.parent / "docs/summary.md").read_text()))
        keys = {*found, *found.get("diagnostics", ()), *found.get("parameters", ())}
        assert not {key.removesuffix("_source") for key in keys if not key.startswith(_PATTERNS)} - known
    return found


def configured_job(folder, *overrides):
    """A job as the command would build it, without running it."""
    import hydra
    from omegaconf import OmegaConf

    from npexp.workflow.inputs.job_config import register_configs
    from npexp.workflow.jobs.job import Job

    register_configs()
    with hydra.initialize_config_module("npexp.conf", version_base="1.3"):
        config = hydra.compose("config", [f"data_dir={folder / 'data'}", *overrides])
    return Job(OmegaConf.to_object(config), folder, folder / "outputs")


def event_of(job):
    from npexp.workflow.inputs.events import get_event

    return get_event(job.config.event, job.config.waveform, job.workspace)
