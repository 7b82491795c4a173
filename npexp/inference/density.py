"""A likelihood of masses and tides, as a kernel density of weighted samples (Appendix B of arXiv:1910.09740)."""

from dataclasses import dataclass

import numba
import numpy as np
from scipy.optimize import minimize_scalar

from npexp.arrays import Array
from npexp.errors import require
from npexp.inference.event_samples import EventSamples
from npexp.weights import resample

REACH = 5.0
"""Kernels count as zero beyond this many widths."""
_MOST_SAMPLES, _MOST_LEFT_OUT = 20_000, 4000
_BANDWIDTH_RANGE = (0.02, 1.0)


@dataclass(frozen=True)
class KernelDensity:
    """Gaussian kernels in (m1, m2, Λ1, Λ2), each `bandwidth` standard deviations wide and reflected at the
    limits of Λ. A body whose Λ is zero in every sample, a black hole, has no tidal dimension."""

    points: Array
    weight: Array
    widths: Array
    bandwidth: float
    largest_tides: tuple[float, float]
    reflect: bool = True

    @classmethod
    def of(cls, samples: EventSamples, bandwidth: float | None = None, reflect: bool = True) -> "KernelDensity":
        """By default the bandwidth maximises the leave-one-out likelihood."""
        points, weight, rng = np.hstack([samples.masses, samples.tides]), samples.weight, np.random.default_rng(0)
        if len(points) > _MOST_SAMPLES:
            points, weight = points[resample(weight, _MOST_SAMPLES, rng)], np.ones(_MOST_SAMPLES)
        # A repeated sample would predict itself, and drive the bandwidth to zero.
        points, copies = np.unique(points[weight > 0], axis=0, return_inverse=True)
        weight = np.bincount(copies, weight[weight > 0]) / weight.sum()
        scale = np.sqrt(weight @ (points - weight @ points) ** 2)
        require(
            len(points) >= 30 and (np.ptp(points[:, :2], axis=0) > 0).all(),
            "The posterior has too few distinct samples.",
        )
        require(bandwidth is None or 0.01 <= bandwidth <= 2, "task.bandwidth must lie between 0.01 and 2.")
        bandwidth = bandwidth or _best_bandwidth(points[:, scale > 0] / scale[scale > 0], weight, rng)
        return cls(points, weight, bandwidth * scale, bandwidth, samples.largest_tides, reflect)

    def has_tides(self, body: int) -> bool:
        """Body 0 is the heavier."""
        return bool(self.widths[2 + body] > 0)

    def mass_kernels(self, body: int, masses: Array) -> Array:
        """[mass, sample]."""
        return _gaussians(masses, self.points[None, :, body].copy(), self.widths[body])

    def tide_kernels(self, body: int, tides: Array, rows: Array | slice = slice(None)) -> Array:
        """[Λ, sample]."""
        centres, width, top = self.points[rows, 2 + body], self.widths[2 + body], self.largest_tides[body]
        if not self.has_tides(body):
            return np.ones((len(tides), len(centres)))
        mirrors = [centres, -centres, 2 * top - centres][: 1 if not self.reflect else 3 if np.isfinite(top) else 2]
        return _gaussians(np.where(tides <= top, tides, np.inf), np.array(mirrors), width)

    def __call__(self, points: Array) -> Array:
        """At points [n, 4]. Kernels that cross m1 = m2 are not folded back here, but they are in integrals."""
        kernels = [self.mass_kernels(i, points[:, i]) * self.tide_kernels(i, points[:, 2 + i]) for i in (0, 1)]
        return kernels[0] * kernels[1] @ self.weight


@numba.njit(cache=True)
def _gaussians(points: Array, centres: Array, width: float) -> Array:
    """[point, sample], summed over each sample's centres [mirror, sample]."""
    order = np.argsort(points)
    rising, result = points[order], np.zeros((centres.shape[1], len(points)))
    for sample in range(centres.shape[1]):
        for centre in centres[:, sample]:
            for k in range(np.searchsorted(rising, centre - REACH * width), len(rising)):
                if not rising[k] < centre + REACH * width:
                    break
                result[sample, order[k]] += np.exp(-0.5 * ((rising[k] - centre) / width) ** 2) / (
                    width * np.sqrt(2 * np.pi)
                )
    return result.T


def _best_bandwidth(points: Array, weight: Array, rng: np.random.Generator) -> float:
    """Equation 18, on whitened points."""
    from npexp.inference.left_out import left_out_likelihood  # JAX is slow to import

    score = left_out_likelihood(points, weight, rng.permutation(len(points))[:_MOST_LEFT_OUT])
    found = minimize_scalar(lambda ln: -score(np.exp(ln)), bounds=np.log(_BANDWIDTH_RANGE), options={"xatol": 3e-3})
    return float(np.exp(found.x))
