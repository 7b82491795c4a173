"""A Gaussian process for φ on a grid, from a table or from a file."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import h5py
import numpy as np

from npexp.arrays import Array
from npexp.eos import units
from npexp.eos.matter import Matter
from npexp.errors import InputError, require

# Published covariances have eigenvalues down to −1e-5, so nothing finer than this variance means anything.
VARIANCE_FLOOR = 1e-4
_GRID = np.arange(np.log(1e11), np.log(1e16), 0.0555)
_FITTED_RANGE = (np.log(1e10), np.log(3e16))
_MOST_FITTED_ROWS, _MOST_POINTS = 120, 2000
_DEGREE = 3
_LENGTHS, _SIGMAS, _NOISES = np.geomspace(0.2, 2.5, 12), np.geomspace(3e-3, 0.5, 24), np.geomspace(1e-4, 3e-2, 16)


@dataclass(frozen=True)
class Process:
    x: Array
    """ln(p/c²), with p/c² in g/cm³."""
    mean: Array
    covariance: Array

    @cached_property
    def safe_covariance(self) -> Array:
        values, vectors = np.linalg.eigh(self.covariance)
        return (vectors * np.maximum(values, VARIANCE_FLOOR)) @ vectors.T

    @classmethod
    def read(cls, path: Path) -> "Process":
        """The HDF5 layout of the `universality` package, with one component."""
        try:
            with h5py.File(path) as file:
                require(list(file) == ["0"], f"it has groups {list(file)}, not the single group 0")
                require(file["0/cov"].size <= _MOST_POINTS**2, f"it has more than the limit of {_MOST_POINTS} points")
                mean = file["0/mean"][:]
                process = cls(mean["log(pressurec2)"], mean["phi"], file["0/cov"][:])
            finite = np.isfinite(process.mean).all() and np.isfinite(process.covariance).all()
            rising = (np.diff(process.x) > 0).all()
            require(finite and rising and process.covariance.shape == process.x.shape * 2, "its arrays are damaged")
        except (OSError, KeyError, ValueError, IndexError) as error:
            raise InputError(f"{path} is not a process for phi against log(pressurec2): {error}") from error
        return process

    @classmethod
    def from_table(cls, matter: Matter) -> "Process":
        """ln ε against x as a cubic plus a process of the best marginal likelihood, carried over to φ linearly."""
        x, first = np.unique(np.log(matter.pressure / units.G_PER_CM3), return_index=True)
        inside = np.flatnonzero((x >= _FITTED_RANGE[0]) & (x <= _FITTED_RANGE[1]))
        require(len(inside) >= 8, f"{matter.name} has too few rows above p/c² = 1e10 g/cm³ to give a process.")
        rows = inside[
            np.unique(np.searchsorted(x[inside], np.linspace(x[inside[0]], x[inside[-1]], _MOST_FITTED_ROWS)))
        ]
        x, ln_energy = x[rows], np.log(matter.energy_density[first][rows] / units.G_PER_CM3)
        trend = np.polynomial.Polynomial.fit(x, ln_energy, _DEGREE)
        length, sigma, noise = _best_kernel(x, ln_energy - trend(x))

        grid = _GRID[(x[0] <= _GRID) & (x[-1] >= _GRID)]
        cross, cross_slope, _ = _kernel_and_slopes(grid, x, sigma, length)
        weights = np.linalg.inv(_kernel_and_slopes(x, x, sigma, length)[0] + noise**2 * np.eye(len(x)))
        fitted = weights @ (ln_energy - trend(x))
        ratio, slope = np.exp(trend(grid) + cross @ fitted - grid), trend.deriv()(grid) + cross_slope @ fitted
        # dε/dp = ratio × slope. Where that is below one the table is acausal, and has no φ.
        causal = ratio * slope > 1
        by_slope = ratio[causal] / (ratio * slope - 1)[causal]
        by_value = by_slope * slope[causal]
        plain, one_slope, two_slopes = _kernel_and_slopes(grid[causal], grid[causal], sigma, length)
        mixed = np.outer(by_slope, by_value) * one_slope
        prior = np.outer(by_value, by_value) * plain + mixed + mixed.T + np.outer(by_slope, by_slope) * two_slopes
        linked = by_value[:, None] * cross[causal] + by_slope[:, None] * cross_slope[causal]
        return cls(grid[causal], np.log((ratio * slope - 1)[causal]), prior - linked @ weights @ linked.T)


def _kernel_and_slopes(x: Array, other: Array, sigma: float, length: float) -> tuple[Array, Array, Array]:
    """The squared-exponential kernel, its derivative in x, and its derivative in both arguments."""
    gap = (x[:, None] - other) / length
    kernel = sigma**2 * np.exp(-(gap**2) / 2)
    return kernel, -gap / length * kernel, (1 - gap**2) / length**2 * kernel


def _best_kernel(x: Array, residual: Array) -> tuple[float, float, float]:
    """Length, amplitude and noise. One eigendecomposition for each length serves all amplitudes and noises."""
    ln_likelihood = []
    for length in _LENGTHS:
        values, vectors = np.linalg.eigh(_kernel_and_slopes(x, x, 1.0, length)[0])
        variances = _SIGMAS[:, None, None] ** 2 * np.maximum(values, 0) + _NOISES[:, None] ** 2
        ln_likelihood.append(-((residual @ vectors) ** 2 / variances + np.log(variances)).sum(axis=-1) / 2)
    best = np.unravel_index(np.argmax(ln_likelihood), np.shape(ln_likelihood))
    return _LENGTHS[best[0]], _SIGMAS[best[1]], _NOISES[best[2]]
