"""The steps that can use a GPU, with their results. Run it again without one to compare both.

python benchmarks/gpu.py [stars flows bandwidth]
CUDA_VISIBLE_DEVICES= JAX_PLATFORMS=cpu python benchmarks/gpu.py
"""

import os
import sys
import time
from dataclasses import replace

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

import jax
import numpy as np
import torch

from npexp.eos.constraints import PulsarMass
from npexp.eos.metamodel_sets import draw_metamodel_set
from npexp.inference.constrain.mass_integral import MassIntegral
from npexp.inference.density import KernelDensity
from npexp.inference.event_samples import EventSamples
from npexp.priors.direct import DirectPrior
from npexp.priors.flow_settings import PAPER, FlowSettings
from npexp.priors.populations import UNIFORM
from npexp.priors.sources import Source
from npexp.priors.training import train_flow

PULSARS = [PulsarMass("J0740+6620", 2.08, 0.07)]


def timed(name, function, shown):
    """The first call has the compilation in it."""
    seconds = []
    for _ in range(2):
        started = time.perf_counter()
        found = function()
        seconds.append(time.perf_counter() - started)
    print(f"{name:44} {seconds[0]:6.1f} s, then {seconds[1]:6.2f} s: {shown(found)}", flush=True)
    return found


def means(eos_set):
    values = (eos_set.m_tov, eos_set.at_mass("radius", 1.4), eos_set.at_mass("lambda", 1.4))
    averages = ", ".join(f"{np.nansum(eos_set.weight * own):.7g}" for own in values)
    return f"{len(eos_set)} EOSs; M_TOV, R1.4, Λ1.4 {averages}"


def stars():
    for size in (5000, 100_000):
        timed(f"{size:,} EOSs, drawn and solved", lambda size=size: draw_metamodel_set(PULSARS, size), means)


def flows():
    direct = DirectPrior(Source("bns"), UNIFORM, draw_metamodel_set(PULSARS))
    short = replace(PAPER, max_epochs=3, max_divergence=1)
    for name, settings in (("A compact flow", FlowSettings()), ("Three epochs of the paper's flow", short)):
        timed(name, lambda settings=settings: train_flow(direct, settings), lambda flow: flow.summary())


def bandwidth():
    rng, count = np.random.default_rng(0), 20_000
    masses, tides = rng.normal([1.5, 1.25], 0.05, (count, 2)), rng.gamma(2, [150, 300], (count, 2))
    samples, eos_set = EventSamples(masses, tides, np.full(count, 1 / count)), draw_metamodel_set(PULSARS)
    density = timed("The bandwidth of 20,000 samples", lambda: KernelDensity.of(samples), lambda own: own.bandwidth)
    timed("Their integrals over 5,000 EOSs", lambda: MassIntegral(density, eos_set).likelihood("bns"), np.mean)


print(f"JAX on {jax.devices()[0].device_kind}, torch on {'CUDA' if torch.cuda.is_available() else 'the CPU'}")
for part in (stars, flows, bandwidth):
    if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
        part()
