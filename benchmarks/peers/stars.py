"""Stellar sequences on one core, against LAL and jester."""

import os
import tempfile
import time
from pathlib import Path

os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})

import jax  # noqa: E402
import lal  # noqa: E402
import lalsimulation  # noqa: E402
import numpy as np  # noqa: E402
from jesterTOV.eos import construct_family  # noqa: E402

from npexp.eos import metamodel, units  # noqa: E402
from npexp.eos.enthalpy import enthalpy  # noqa: E402
from npexp.eos.eos_set import EOSSet  # noqa: E402
from npexp.eos.sequences import faults  # noqa: E402
from npexp.eos.structure import solve  # noqa: E402

jax.config.update("jax_enable_x64", True)
COMPARED = 16


def seconds(function):
    """Of a second call, so without compilation."""
    function()
    started = time.perf_counter()
    result = function()
    return time.perf_counter() - started, result


def canonical(mass, radius, tides):
    stars = EOSSet.from_sequences({"mass": np.array(mass), "radius": np.array(radius), "lambda": np.array(tides)})
    return np.column_stack([stars.m_tov, stars.at_mass("radius", 1.4), stars.at_mass("lambda", 1.4)])


def ours(tables, **options):
    stars = solve(*tables, **options)[0]
    return stars["mass"], stars["radius"], stars["lambda"]


def with_lal(tables, folder):
    families = []
    for number, (pressure, energy) in enumerate(zip(*tables[:2], strict=True)):
        np.savetxt(folder / f"{number}.dat", np.column_stack([pressure, energy]) / units.PER_M2)
        families.append(lalsimulation.SimNeutronStarEOSFromFile(str(folder / f"{number}.dat")))
    cost, families = seconds(lambda: [lalsimulation.CreateSimNeutronStarFamily(eos, 1) for eos in families])
    found = []
    for family in families:
        radius, love = (
            f(1.4 * lal.MSUN_SI, family)
            for f in (lalsimulation.SimNeutronStarRadius, lalsimulation.SimNeutronStarLoveNumberK2)
        )
        found.append(
            [
                lalsimulation.SimNeutronStarMaximumMass(family) / lal.MSUN_SI,
                radius / 1e3,
                2 / 3 * love * (radius / 1.4 / lal.MRSUN_SI) ** 5,
            ]
        )
    return cost, np.array(found)


def with_jester(tables):
    pressure, energy = (values / units.PER_M2 for values in tables[:2])
    index = np.array([np.gradient(np.log(e), np.log(p)) for p, e in zip(pressure, energy, strict=True)])
    arguments = (tables[2] * 1e45, pressure, enthalpy(np.log(pressure), np.log(energy)) + 1e-12, energy, index)
    family = jax.jit(jax.vmap(lambda eos: construct_family(eos, ndat=80, min_nsat=1)))
    cost, found = seconds(lambda: jax.block_until_ready(family(arguments)))
    return cost, canonical(*found[1:])


drawn = np.array(metamodel.tables(metamodel.draw_parameters(512, np.random.default_rng(1))))
cost, stars = seconds(lambda: solve(*drawn)[0])
per_eos = cost / 512
# LAL and jester both need a smooth EOS with one branch.
smooth = (np.diff(drawn[0]) / np.diff(drawn[1]))[:, -140:].min(axis=1) > 5e-3
tables = drawn[:, np.flatnonzero(smooth & (faults(stars) < 0) & (np.nanmax(stars["mass"], axis=1) > 1.9))[:COMPARED]]
truth = canonical(*ours(tables, stars=2560))
with tempfile.TemporaryDirectory() as name:
    results = {
        "npexp": (per_eos * COMPARED, canonical(*ours(tables))),
        "LAL": with_lal(tables, Path(name)),
        "jester": with_jester(tables),
    }
    print("solver   ms an EOS   times npexp's   median error of M_TOV, R1.4, Lambda1.4 against npexp at 32x resolution")
    for solver, (cost, found) in results.items():
        errors = ", ".join(f"{error:.1e}" for error in np.nanmedian(np.abs(found / truth - 1), axis=0))
        print(f"{solver:8} {1e3 * cost / COMPARED:9.3f} {cost / COMPARED / per_eos:15.0f}   {errors}", flush=True)
