"""The agnostic Gaussian-process prior beside its authors' code, step by step and on the same inputs.

python benchmarks/gp_authors.py FOLDER CHECKOUT

CHECKOUT is a clone of github.com/reedessick/universality, which needs setuptools<81.
"""

# ruff: noqa: E402
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from measure import SHARED

from npexp.eos import units
from npexp.eos.drawing import sound_members
from npexp.eos.gp import families, tables
from npexp.eos.gp.conditioning import Conditioned, Ensemble
from npexp.eos.gp.hyperparameters import read_hyperparameters
from npexp.eos.gp.sets import MINIMUM_M_TOV, Mixture, solve_draws

np.infty = np.inf  # it was written for NumPy 1
warnings.simplefilter("ignore")
sys.path.insert(0, sys.argv[2])
from universality.gaussianprocess import gaussianprocess as theirs
from universality.gaussianprocess.utils import integrate_phi
from universality.properties.branches import Mrhoc2branches
from universality.tov.sequences import stellar_sequence

FOLDER, INPUTS = Path(sys.argv[1]), SHARED / "data/eos_tables/gp"
PROCESSES, BATCHES, BATCH, SOLVED_BY_BOTH = 16, 6, 512, 40
IN_STARS = (np.log(3e11) < tables.X) & (np.log(2e15) > tables.X)
LOW_DENSITY = 0.8 * 2.8e14
rng = np.random.default_rng(0)


def their_processes(composition, settings, degree):
    if not (kept := FOLDER / f"{composition}.npz").exists():  # it takes minutes
        models = [theirs.hdf5load(str(path))[0] for path in sorted(INPUTS.glob(f"families/*_{composition}-*"))]
        x = np.linspace(np.log(1e9), np.log(1e11), 100)
        anchor, variance = theirs.cov_phi_phi_stitch(x, 6.0, 6e10 * theirs.utils.c2, 5, 1.0)
        np.savez(kept, *theirs.cov_altogether_noise(models, [{"x": x, "f": anchor, "cov": variance}]))
    x, phi, noise, scatter, anchors = np.load(kept).values()
    print(f"  their scatter's smallest variance is {scatter.diagonal()[: -int(anchors)].min():.3f}")
    for own in settings:
        mean, covariance, _ = theirs.gpr_altogether(
            tables.X, phi, x, noise.copy(), scatter, int(anchors), degree, *np.square(own)
        )
        values, vectors = np.linalg.eigh(covariance)
        yield Conditioned(mean, vectors * np.sqrt(np.maximum(values, 0)))


def their_table(phi):
    """With its crust, SLy's."""
    return integrate_phi(np.exp(tables.X), phi, tables.MATCH_PRESSURE, 0.0, True, include_cs2c2=True)[0].T


def our_tables(phi):
    return tables.integrate(phi, np.zeros(len(phi), int), np.full(len(phi), tables.MATCH_PRESSURE))


def their_stars(phi):
    pressure, _, density, _ = table = their_table(phi)
    lowest = np.interp(LOW_DENSITY, density, pressure)
    centres, stars, _ = stellar_sequence(
        lowest, 1e16, tuple(table), min_num_models=40, formalism="logenthalpy_MRLambda", integration_rtol=1e-6
    )
    mass, radius, tides = stars.T
    branches = Mrhoc2branches(mass, np.interp(centres, pressure, density), radius)
    if len(branches) > 1:
        print("   ", [f"to {mass[own][-1]:.2f} M☉ at {radius[own][-1]:.0f} km, {own.sum()} stars" for own in branches])
    rows = next((own for own in branches if mass[own].min() < 1.4 < mass[own].max()), None)
    canonical = (
        [np.nan] * 2 if rows is None else [np.interp(1.4, mass[rows], own[rows]) for own in (radius, np.log(tides))]
    )
    return mass.max(), canonical[0], np.exp(canonical[1]), len(branches) > 1


def our_stars(phi):
    """Of the draws that pass the paper's cuts, with their rows."""
    stars, matter, labels = solve_draws(*our_tables(phi))
    members = sound_members(stars, matter, labels | {"row": np.arange(len(phi))})[0]
    kept = (members.m_tov > MINIMUM_M_TOV) & ~members.labels["spurious"] & (members.stars["mass"][:, 0] < 1)
    canonical = (members.at_mass(name, 1.4, branch_choice=0.0) for name in ("radius", "lambda"))
    return members.labels["row"][kept], np.column_stack([members.m_tov, *canonical, members.has_several_branches])[kept]


def compare(composition, members, settings, degree):
    processes = {"theirs": list(their_processes(composition, settings, degree))}
    for name in ("shared_points", "all"):
        ensemble = Ensemble(members, degree, anchored=True, scatter_on_shared_points=name != "all")
        processes[name] = [ensemble.conditioned(own, tables.X) for own in settings]
    means, widths = (
        {name: np.array([part(own) for own in found])[:, IN_STARS] for name, found in processes.items()}
        for part in (lambda own: own.mean, lambda own: np.linalg.norm(own.factor, axis=1))
    )
    for name in ("shared_points", "all"):
        shift = np.sqrt(np.mean(((means[name] - means["theirs"]) / widths["theirs"]) ** 2, axis=1))
        ratio = np.median(widths[name] / widths["theirs"], axis=1)
        print(f"  scatter={name}: means off by {np.median(shift):.2g} widths, at most {shift.max():.2g}; "
              f"widths {ratio.min():.3f} to {ratio.max():.3f} of theirs")  # fmt: skip

    phi = Mixture(processes["theirs"]).draw_phi(BATCH, rng)
    rows, ours = (own[:SOLVED_BY_BOTH] for own in our_stars(phi))
    energy = our_tables(phi[rows])[1] / units.G_PER_CM3
    misses = [
        abs(np.interp(np.exp(tables.X), *their_table(phi[row])[:2]) / own[-len(tables.X) :] - 1)[IN_STARS].max()
        for row, own in zip(rows, energy, strict=True)
    ]
    print(f"  the same φ: energy densities off by {np.median(misses):.2g}, at most {max(misses):.2g}")
    found = np.array([their_stars(own) for own in phi[rows]])
    print(f"  its stars: M_TOV, R1.4, Λ1.4 off by {np.nanmedian(abs(ours / found - 1)[:, :3], axis=0).round(4)}")
    print(f"  several branches in {ours[:, 3].sum():.0f} of {len(rows)}, theirs {found[:, 3].sum():.0f}", flush=True)
    for name, own in processes.items():
        stars = np.vstack([our_stars(Mixture(own).draw_phi(BATCH, rng))[1] for _ in range(BATCHES)])
        yield name, np.nanmean(stars, axis=0), np.nanvar(stars, axis=0) / len(stars)


FOLDER.mkdir(exist_ok=True)
priors = {}
for composition, own in families.read_families(INPUTS).items():
    print(composition)
    settings, degree = read_hyperparameters(INPUTS / f"hyperparams-mc_{composition}-agnostic.csv")
    for name, *moments in compare(composition, list(own.values()), settings[:PROCESSES], degree):
        priors.setdefault(name, []).append(moments)
for name, moments in priors.items():
    (mean, variance), labels = np.mean(moments, axis=0), ["M_TOV", "R1.4", "Λ1.4", "several branches"]
    print(name, pd.DataFrame({"mean": mean, "error": np.sqrt(variance / len(moments))}, labels).round(4).T, sep="\n")
