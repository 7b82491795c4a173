"""A likelihood of masses and tides, as a kernel density of weighted samples (Appendix B of arXiv:1910.09740)."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize_scalar

from npexp.arrays import Array
from npexp.errors import require
from npexp.inference.event_samples import EventSamples
from npexp.kernels import distinct, kernels, spread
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
        points, weight = distinct(points, weight)
        scale = spread(points, weight)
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
        return kernels(masses, self.points[:, body], self.widths[body], reach=REACH)

    def tide_kernels(self, body: int, tides: Array, rows: Array | slice = slice(None)) -> Array:
        """[Λ, sample]."""
        centres, width, top = self.points[rows, 2 + body], self.widths[2 + body], self.largest_tides[body]
        if not self.has_tides(body):
            return np.ones((len(tides), len(centres)))
        mirrors = (0.0, top) if self.reflect else ()
        return kernels(np.where(tides <= top, tides, np.inf), centres, width, mirrors, REACH)

    def __call__(self, points: Array) -> Array:
        """At points [n, 4]. Kernels that cross m1 = m2 are not folded back here, but they are in integrals."""
        first, second = (self.mass_kernels(i, points[:, i]) * self.tide_kernels(i, points[:, 2 + i]) for i in (0, 1))
        return first * second @ self.weight


def _best_bandwidth(points: Array, weight: Array, rng: np.random.Generator) -> float:
    """Equation 18, on whitened points."""
    from npexp.inference.samples.left_out import left_out_likelihood  # JAX is slow to import

    score = left_out_likelihood(points, weight, rng.permutation(len(points))[:_MOST_LEFT_OUT])
    found = minimize_scalar(lambda ln: -score(np.exp(ln)), bounds=np.log(_BANDWIDTH_RANGE), options={"xatol": 3e-3})
    return float(np.exp(found.x))
