"""Detections whose likelihoods are Gaussians in ln M, q and Λ̃, with their samples and a search's injections."""

from dataclasses import dataclass

import h5py
import numpy as np
from astropy.cosmology import Planck15

from npexp.priors.binary import chirp_mass_of, chirp_mass_per_mass_1, lambda_tilde, tidal_weights

LARGEST_LAMBDA = 5000.0
# At an SNR of 10, and how the errors of q and Λ̃ go together.
ERRORS, CORRELATION = np.array([0.012, 0.12, 350.0]), 0.3


def euclidean_volume(first, second):
    return 1e7 * chirp_mass_of(first, second) ** 2.5


@dataclass(frozen=True)
class MockEvent:
    masses: tuple
    measured: np.ndarray
    covariance: np.ndarray

    @classmethod
    def of(cls, first, second, tides, snr, rng):
        errors = ERRORS * 10 / snr * [1, 1, min(1.0, (1.2 / chirp_mass_of(first, second)) ** 2)]
        covariance = np.outer(errors, errors) * [[1, 0, 0], [0, 1, CORRELATION], [0, CORRELATION, 1]]
        truth = [np.log(chirp_mass_of(first, second)), second / first, lambda_tilde(second / first, *tides)]
        return cls((first, second), rng.multivariate_normal(truth, covariance, method="cholesky"), covariance)

    def likelihood(self, first, second, tides):
        q = second / first
        parts = np.broadcast_arrays(np.log(chirp_mass_of(first, second)), q, lambda_tilde(q, *tides))
        offset = np.stack(parts, axis=-1) - self.measured
        return np.exp(-np.vecdot(offset @ np.linalg.inv(self.covariance), offset) / 2)

    def samples(self, size, rng, largest_lambda):
        """Under a prior that is flat in both masses and both Λ. By importance sampling without replacement."""
        ln_chirp, q, effective = rng.multivariate_normal(
            self.measured, self.covariance, 100 * size, method="cholesky"
        ).T
        inside = (q > 0.1) & (q < 1) & (effective > 0)
        q, effective, share = q[inside], effective[inside], rng.random(inside.sum())
        first, weights = np.exp(ln_chirp[inside]) / chirp_mass_per_mass_1(q), np.array(tidal_weights(q))
        tides = effective * np.array([share, 1 - share]) / weights
        weight = first**2 * effective / weights.prod(axis=0) * (tides < largest_lambda).all(axis=0)
        rows = rng.choice(len(q), min(size, np.count_nonzero(weight) // 10), replace=False, p=weight / weight.sum())
        names = ("mass_1_source", "mass_2_source", "lambda_1", "lambda_2")
        return {name: values[rows] for name, values in zip(names, (first, q * first, *tides), strict=True)}

    def entry(self, path, rng, size=5000, largest_lambda=LARGEST_LAMBDA, **keys):
        """Of `events`."""
        np.savez(path, **self.samples(size, rng, largest_lambda))
        return {
            "name": path.stem,
            "posterior": str(path),
            "sampling_prior": {"masses": "source_frame_components", "maximum_lambda": [largest_lambda] * 2},
        } | keys


def detections(density, heaviest_star, eos_set, eos, count, rng, volume=euclidean_volume, top=None, threshold=10.0):
    """From a density of both masses up to `top`. Bodies above the heaviest star are holes."""
    second, first = np.sort(rng.uniform(1, top or heaviest_star, (2, 200_000)), axis=0)
    weight = density(first, second) * volume(first, second)
    events = []
    for row in rng.choice(len(weight), count, p=weight / weight.sum()):
        tides = [
            eos_set.at_mass("lambda", mass, np.array([eos]))[0] if mass <= heaviest_star else 0.0
            for mass in (first[row], second[row])
        ]
        events.append(MockEvent.of(first[row], second[row], tides, threshold * rng.random() ** (-1 / 3), rng))
    return events


def write_injections(
    path, rng, layout="O3", size=200_000, masses=(1.0, 3.0), largest_spin=0.05, volume=euclidean_volume
):
    """Flat in ln m and in each spin's size, and uniform in comoving volume. They are found within `volume`."""
    second, first = np.sort(np.exp(rng.uniform(*np.log(masses), (2, size))), axis=0)
    redshifts = np.linspace(0, 1, 10_001)
    volumes, reach = Planck15.comoving_volume(redshifts).value, volume(masses[1], masses[1])
    redshift = np.interp(within := rng.uniform(0, reach, size), volumes, redshifts)
    sizes, directions = rng.uniform(0, largest_spin, (2, 1, size)), rng.standard_normal((2, 3, size))
    spins = sizes * directions / np.linalg.norm(directions, axis=1, keepdims=True)
    columns = {f"spin{body + 1}{axis}": spins[body, index] for body in (0, 1) for index, axis in enumerate("xyz")}
    columns |= {"mass1_source": first, "mass2_source": second}
    of_masses = 2 / (first * second * np.log(masses[1] / masses[0]) ** 2)
    of_redshift = (
        4 * np.pi * np.interp(redshift, redshifts, Planck15.differential_comoving_volume(redshifts).value) / reach
    )
    density = of_masses * of_redshift / (4 * np.pi * sizes**2 * largest_spin).prod(axis=0)[0]
    rate = np.where(within < volume(first, second), 0.01, 100.0)
    if layout == "O3":
        columns |= {"redshift": redshift, "sampling_pdf": density, "ifar_gstlal": 1 / rate, "ifar_mbta": 0 * rate}
    elif layout == "O4 mixture":
        name = "lnpdraw_mass1_source_mass2_source_redshift_spin1x_spin1y_spin1z_spin2x_spin2y_spin2z"
        columns |= {
            "redshift": redshift,
            name: np.log(2 * density),
            "weights": np.full(size, 2.0),
            "o4a_gstlal_far": rate,
        }
    else:
        factors = {"mass1_source": of_masses, "mass2_source_GIVEN_mass1_source": np.ones(size), "z": of_redshift}
        for body in (0, 1):
            factors[f"spin{body + 1}_magnitude"] = np.full(size, 1 / largest_spin)
            factors[f"spin{body + 1}_polar_angle"] = np.hypot(*spins[body, :2]) / sizes[body, 0] / 2
        columns |= {"z": redshift, "gstlal_far": rate} | {f"lnpdraw_{key}": np.log(own) for key, own in factors.items()}
    with h5py.File(path, "w") as file:
        if layout == "O3":
            file.create_group("injections").update(columns)
            file["injections"].attrs.update(total_generated=size, analysis_time_s=3e7)
        else:
            file["events"] = np.rec.fromarrays(list(columns.values()), names=list(columns))
            file.attrs.update(total_generated=size, total_analysis_time=3e7)
    return path
