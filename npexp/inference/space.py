"""The coordinates that samplers move in.

Each is standard normal under the base distribution, except the chirp mass, which is flat across its window with
unit variance. The hypothesis enters as a weight on the base, so the masses are sampled where the data are sharp.
"""

from collections.abc import Iterable

import numpy as np
from scipy.special import lambertw, ndtr, ndtri

from npexp.arrays import Array, Columns, select
from npexp.inference.parameters import redshift_at
from npexp.priors.binary import chirp_mass_per_mass_1, ln_standard_normal
from npexp.priors.common import CommonPriors
from npexp.priors.prior import Prior, inside_unit_interval

CHIRP_MASS, MASS_RATIO, TIDES = 0, 1, slice(2, 4)
_HALF_WIDTH = np.sqrt(3)
_FARTHEST = 7.5
Box = tuple[tuple[float, float], tuple[float, float]]


def support_box(prior: Prior, common: CommonPriors, window: tuple[float, float]) -> Box | None:
    """The ranges of detector-frame chirp mass and mass ratio where the prior meets the window, if it does."""
    if not prior.source_frame:
        return window, (prior.minimum_mass_ratio, 1.0)
    near, far = 1 + redshift_at(np.array(common.limits("luminosity_distance")))
    (low_1, high_1), (low_2, high_2) = prior.bounds
    corners = [low_2 / low_1, high_2 / high_1]
    q = np.unique(np.r_[np.linspace(low_2 / high_1, min(1.0, high_2 / low_1), 2001), corners])
    lightest = np.maximum(near * chirp_mass_per_mass_1(q) * np.maximum(low_1, low_2 / q), window[0])
    heaviest = np.minimum(far * chirp_mass_per_mass_1(q) * np.minimum(high_1, high_2 / q), window[1])
    inside = np.flatnonzero(lightest < heaviest)
    if not len(inside):
        return None
    # One grid step of margin, since the true edges lie between grid points.
    around = slice(max(inside[0] - 1, 0), inside[-1] + 2)
    return (lightest[around].min(), heaviest[around].max()), (q[around][0], q[around][-1])


class Space:
    def __init__(self, prior: Prior, common: CommonPriors, box: Box, summed: Iterable[str] = ()) -> None:
        """`summed` names the common parameters that the likelihood marginalises itself."""
        self.common, self.box = common, box
        equal_masses = float(np.mean(box[0])) * 2**0.2
        self.prior = prior.focused_on(1.4 if prior.source.has_black_hole else equal_masses)
        self.given = given = {name: law for name, law in common.priors.items() if name not in summed}
        self._fixed = {name: law.peak for name, law in given.items() if law.is_fixed}
        self._free = [name for name in given if name not in self._fixed]
        self.names = ["chirp_mass", "mass_ratio", "tide_1", "tide_2", *self._free]

    @property
    def dimensions(self) -> int:
        return len(self.names)

    def from_unit(self, unit: Array) -> Array:
        points = ndtri(inside_unit_interval(unit))
        points[:, CHIRP_MASS] = _HALF_WIDTH * (2 * unit[:, CHIRP_MASS] - 1)
        return points

    def ln_base(self, points: Array) -> Array:
        inside = (np.abs(points[:, CHIRP_MASS]) <= _HALF_WIDTH) & (np.abs(points) < _FARTHEST).all(axis=1)
        return np.where(inside, ln_standard_normal(points[:, 1:]) - np.log(2 * _HALF_WIDTH), -np.inf)

    def moved_from(self, points: Array, box: Box) -> Array:
        """Points of a space that differs only in its box, at the same chirp mass and mass ratio."""
        moved = points.copy()
        unit = [
            (values - low) / (high - low)
            for values, (low, high) in zip(_chirp_mass_and_ratio(points, box), self.box, strict=True)
        ]
        moved[:, :2] = self.from_unit(np.column_stack(unit))
        return moved

    def common_parameters(self, points: Array, names: Iterable[str] | None = None) -> Columns:
        unit = dict(zip(self._free, inside_unit_interval(ndtr(points[:, TIDES.stop :].T)), strict=True))
        wanted = list(names or [*self._fixed, *self._free])
        for body in (1, 2):
            size, tilt = f"a_{body}", f"tilt_{body}"
            if size in unit and tilt in unit and size in wanted:
                unit[size], unit[tilt] = _along_aligned_spin(unit[size], unit[tilt])
        return {
            name: self.common.priors[name].rescale(unit[name])
            if name in unit
            else np.full(len(points), self._fixed[name])
            for name in wanted
        }

    def mass_ratio(self, points: Array) -> Array:
        return _chirp_mass_and_ratio(points, self.box)[1]

    def masses(self, points: Array) -> Columns:
        """Detector-frame masses, the distance and redshift, and `ln_prior`: the log weight on the base."""
        chirp_mass, q = _chirp_mass_and_ratio(points, self.box)
        mass_1 = chirp_mass / chirp_mass_per_mass_1(q)
        masses = {"chirp_mass": chirp_mass, "mass_ratio": q, "mass_1": mass_1, "mass_2": mass_1 * q}
        masses |= self.common_parameters(points, ["luminosity_distance"])
        masses["redshift"] = redshift_at(masses["luminosity_distance"])
        own_1, own_2 = self._in_prior_frame(masses)
        with np.errstate(invalid="ignore", divide="ignore"):
            ln_jacobian = np.log(own_1**2 / chirp_mass * np.prod(np.diff(self.box)))
            ln_prior = self.prior.ln_weight(own_1, own_2, points[:, TIDES]) + ln_jacobian
        return masses | {"ln_prior": np.where(np.isfinite(self.ln_base(points)), ln_prior, -np.inf)}

    def binaries(self, points: Array) -> tuple[Array, Columns]:
        """Which points the prior allows, and all parameters of those."""
        masses = self.masses(points)
        allowed = np.isfinite(masses["ln_prior"])
        masses, points = select(masses, allowed), points[allowed]
        if not allowed.any():
            return allowed, masses
        tides = self.prior.tides(*self._in_prior_frame(masses), points[:, TIDES])
        return allowed, masses | tides | self.common_parameters(points)

    def _in_prior_frame(self, masses: Columns) -> tuple[Array, Array]:
        stretch = 1 + masses["redshift"] if self.prior.source_frame else 1.0
        return masses["mass_1"] / stretch, masses["mass_2"] / stretch


def _chirp_mass_and_ratio(points: Array, box: Box) -> tuple[Array, Array]:
    (lightest, heaviest), (lowest, highest) = box
    chirp_mass = lightest + (heaviest - lightest) * (points[:, CHIRP_MASS] / _HALF_WIDTH + 1) / 2
    return chirp_mass, lowest + (highest - lowest) * ndtr(points[:, MASS_RATIO])


def _along_aligned_spin(size: Array, tilt: Array) -> tuple[Array, Array]:
    """A map of the unit square to itself that keeps areas, so it is valid under any priors on size and tilt.

    Under a uniform size and an isotropic tilt, its second input fixes the aligned spin, which data measure:
    |χ|/a_max has the distribution function s (1 − ln s), and given χ the size is log-uniform.
    """
    level = np.clip(np.abs(2 * tilt - 1), 1e-15, 1 - 1e-12)
    aligned = -level / lambertw(-level / np.e, -1).real
    new_size = aligned ** (1 - size)
    return new_size, (1 + np.sign(tilt - 0.5) * np.minimum(aligned / new_size, 1)) / 2
