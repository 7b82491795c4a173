"""Small problems that several test files use."""

import importlib.util
import json
import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from npexp.eos.eos_set import EOSSet
from npexp.gw.event import Event, Segment
from npexp.gw.noise import design_psd, gaussian_noise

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
    "sampler.target_error=0.06", "flow_arch.draws=30000",
]  # fmt: skip
PAPER_MASSES = ["population=uniform"]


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
    return Event("test", TRIGGER, segment, detectors, np.array(strain), np.array(psd), chirp_mass, (10, 300), band[0])


def small_event(detectors=("H1", "L1", "V1"), **changes):
    from npexp.gw.simulation import inject

    return inject(noise_event(detectors), INJECTION | changes)


def deaf_event(chirp_mass):
    """So insensitive that the likelihood ratio is one everywhere."""
    event = noise_event(("L1",), band=(200, 400), chirp_mass=chirp_mass)
    return replace(event, strain=event.strain * 1e8, psd=event.psd * 1e16)


def npexp(folder, *arguments, check=True, **options):
    command = [sys.executable, "-m", "npexp", *map(str, arguments)]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False, **options)
    assert not check or done.returncode == 0, done.stderr
    return done


def summary(folder):
    return json.loads((folder / "summary.json").read_text())


def configured_job(folder, *overrides):
    """A job as the command would build it, without running it."""
    import hydra
    from omegaconf import OmegaConf

    from npexp.workflow.command import register_configs
    from npexp.workflow.job import Job

    register_configs()
    with hydra.initialize_config_module("npexp.conf", version_base="1.3"):
        config = hydra.compose("config", [f"data_dir={folder / 'data'}", *overrides])
    return Job(OmegaConf.to_object(config), folder, folder / "outputs")
