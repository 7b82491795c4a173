"""Fits the compact likelihoods of conf/eos_set/current.yaml to public samples, and measures what they lose.

    python benchmarks/fit_constraints.py DATA_DIR

It prints the mixtures. After changing them, make the shipped draws again; see docs/eos_sets.md.
"""

import sys
from pathlib import Path

import numpy as np
from sklearn.mixture import GaussianMixture as Fit

from npexp.eos.constraints import MassRadius, MassRadiusSamples, PulsarMass, constrained
from npexp.eos.metamodel_sets import draw_metamodel_set
from npexp.eos.mixtures import GaussianMixture
from npexp.eos.summary import summarise
from npexp.inference.constrain.mass_integral import MassIntegral
from npexp.inference.constrain.merger_tides import MergerTides
from npexp.inference.density import KernelDensity
from npexp.inference.event_samples import EventSamples
from npexp.priors.binary import chirp_mass_of, lambda_tilde, tidal_weights
from npexp.weights import resample

STARS = {"J0030": ("amsterdam", "maryland"), "J0740": ("amsterdam", "maryland"), "J0437": ("amsterdam",)}


def fitted(points, weight, components):
    points = points[resample(weight, 40_000, np.random.default_rng(0))]
    scale = points.std(axis=0)
    fit = Fit(components, n_init=3, tol=1e-4, max_iter=500, reg_covar=1e-3, random_state=0).fit(points / scale)
    widths = np.sqrt(np.einsum("kii->ki", fit.covariances_))
    rows = np.c_[fit.weights_, fit.means_ * scale, widths * scale, fit.covariances_[:, 0, 1] / widths.prod(axis=1)]
    rows = [[float(f"{value:.4g}") for value in row] for row in rows[np.argsort(-fit.weights_)]]
    print("      - " + "\n        ".join(f"- {row}" for row in rows))
    return GaussianMixture.of(rows, "fit")


class Given:
    name = "samples"

    def __init__(self, likelihood):
        self.ln_likelihood = lambda eos_set: np.log(likelihood(eos_set) + 1e-300)


def compare(eos_set, fit, samples):
    first, second = (constrained(eos_set, [constraint]) for constraint in (fit, samples))
    radii = [summarise(own)["parameters"]["radius_1.4"] for own in (first, second)]
    shifts = ", ".join(f"{radii[0][key] - radii[1][key]:+.3f}" for key in ("q05", "median", "q95"))
    print(f"# {fit.name}: {abs(first.weight - second.weight).sum() / 2:.1%} of the weight moves; R1.4 by {shifts} km")


def main(data):
    eos_set = draw_metamodel_set([PulsarMass("J0740+6620", 2.08, 0.07)], 3000)
    for star, groups in STARS.items():
        samples = [MassRadiusSamples.read(data / f"constraints/nicer/{star}_{group}.csv") for group in groups]
        mixtures = [fitted(np.c_[own.mass, own.radius], own.weight, 4) for own in samples]
        compare(eos_set, MassRadius(star, mixtures), MassRadius(star, samples))

    event = EventSamples.read(data / "posteriors/gw170817/low_spin_PhenomPNRT_posterior_samples.dat.gz")
    q = event.masses[:, 1] / event.masses[:, 0]
    tides, (wide, narrow) = lambda_tilde(q, *event.tides.T), tidal_weights(q)
    prior = np.minimum(tides / (narrow * event.largest_tides[1]), 1) / wide  # of Λ̃, when each Λ is flat
    mixture = fitted(np.c_[np.r_[q, 2 - q], np.r_[tides, tides]], np.tile(event.weight / prior, 2), 8)
    chirp_mass = float(np.median(chirp_mass_of(*event.masses.T)))
    density = KernelDensity.of(event)
    print(f"# chirp_mass: {chirp_mass:.4f}")
    compare(
        eos_set,
        MergerTides("GW170817", chirp_mass, mixture),
        Given(lambda own: MassIntegral(density, own).likelihood("bns")),
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
