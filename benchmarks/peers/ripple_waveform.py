"""ripple's batched JAX waveform against LAL's, for one binary on as many frequencies as the fast sampler uses.

It needs Python 3.12 or later, and runs on whatever device JAX finds: pip install ripplegw scipy lalsuite
"""

import time

import jax
import lal
import lalsimulation
import numpy as np
import ripplegw

jax.config.update("jax_enable_x64", True)
BATCH, FREQUENCIES = 1024, np.geomspace(30, 2048, 128)
SPINS = {"s1_x": 0.2, "s1_y": 0.1, "s1_z": 0.3, "s2_x": 0.01, "s2_y": 0.02, "s2_z": 0.01}


def microseconds(function):
    function()
    started = time.process_time(), time.perf_counter()
    function()
    return [
        round(1e6 * (now - then) / BATCH)
        for now, then in zip((time.process_time(), time.perf_counter()), started, strict=True)
    ]


def with_lal():
    sequence = lal.CreateREAL8Vector(len(FREQUENCIES))
    sequence.data = FREQUENCIES
    for mass in np.linspace(3, 3.1, BATCH) * lal.MSUN_SI:
        options = lal.CreateDict()
        lalsimulation.SimInspiralWaveformParamsInsertTidalLambda2(options, 500.0)
        lalsimulation.SimInspiralChooseFDWaveformSequence(
            0.0, mass, 1.4 * lal.MSUN_SI, *SPINS.values(), 30.0, 1e8 * lal.PC_SI, 0.6, options,
            lalsimulation.IMRPhenomXP_NRTidalv3, sequence,
        )  # fmt: skip


model = ripplegw.waveform("IMRPhenomXP_NRTidalv3", f_ref=30.0)
fixed = SPINS | {"eta": 0.217, "lambda_1": 0.0, "lambda_2": 500.0, "d_L": 100.0, "phase_c": 0.0, "iota": 0.6}
binaries = {name: np.full(BATCH, value) for name, value in fixed.items()} | {"M_c": np.linspace(1.76, 1.79, BATCH)}
started = time.perf_counter()
batched = jax.jit(jax.vmap(lambda binary: model(FREQUENCIES, binary))).lower(binaries).compile()
print(f"on {jax.devices()[0].device_kind}, ripple compiles in {time.perf_counter() - started:.0f} s")
print("µs of CPU and wall time a waveform: LAL", microseconds(with_lal), end=", ")
print("ripple", microseconds(lambda: jax.block_until_ready(batched(binaries))))
