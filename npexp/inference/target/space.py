"""The coordinates that samplers move in.

Each has about unit variance under the base distribution, and most are standard normal. Those that data measure well
stay close to what is measured, so that degeneracies are nearly straight: the chirp mass, a fast spin's aligned part,
the distance and the phase of precession. The hypothesis enters as a weight on the base.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from npexp.arrays import Array, Columns, inside_unit_interval, ln_standard_normal, select
from npexp.cosmology import distance_at, redshift_at
from npexp.inference.sampler.target import Coordinates
from npexp.inference.target.precession import precession_angle
from npexp.inference.target.shears import CHIRP_MASS, MASS_RATIO, TIDES, sheared_columns
from npexp.priors.binary import chirp_mass_of, chirp_mass_per_mass_1
from npexp.priors.common import CommonPriors
from npexp.priors.prior import Prior

_HALF_WIDTH, _SPIN_SCALE, _DISTANCE_SCALE = np.sqrt(3), 3.0, 5.0  # each gives its coordinate about unit variance
_FARTHEST = 7.5  # a normal's distribution function rounds to one a little beyond
_FAST_SPIN = 0.1  # twice the papers' limit for stars; below it, data do not measure a spin's parts


class Box(NamedTuple):
    """The ranges that the base distribution fills."""

    chirp_mass: tuple[float, float]
    """In the detector frame."""
    mass_ratio: tuple[float, float]
    distance_level: tuple[float, float] = (0.0, 1.0)
    """Of the prior's distribution function."""


def marginalised_parameters(common: CommonPriors) -> set[str]:
    """Those that a likelihood can marginalise under these priors. Whatever it does not is a coordinate."""
    names = {name for name in ("psi", "phase") if common.is_isotropic(name)}
    names |= {name for name in ("geocent_time", "luminosity_distance") if not common.priors[name].is_fixed}
    sky = "geocent_time" in names and common.is_isotropic("ra") and common.is_isotropic("dec")
    return names | ({"ra", "dec"} if sky else set())


def support_box(prior: Prior, common: CommonPriors, window: tuple[float, float]) -> Box | None:
    """Where the prior meets the window of detector-frame chirp mass, if it does."""
    if not prior.source_frame:
        return Box(window, (prior.minimum_mass_ratio, 1.0))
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
    law, stretches = common.priors["luminosity_distance"], np.array(window) / chirp_mass_of(*np.flip(prior.bounds, 1))
    # A hypothesis that is nearly too heavy for the window needs a small redshift, and a light one a large.
    levels = np.where((near < stretches) & (stretches < far), law.cdf(distance_at(stretches - 1)), [0.0, 1.0])
    if not levels[0] < levels[1]:
        return None
    return Box((lightest[around].min(), heaviest[around].max()), (q[around][0], q[around][-1]), tuple(levels))


class Space(Coordinates):
    def __init__(
        self,
        prior: Prior,
        common: CommonPriors,
        box: Box,
        marginalised: Iterable[str] = (),
        precession_band: tuple[float, float] | None = None,
    ) -> None:
        self.common, self.box, self._band = common, box, precession_band
        equal_masses = float(np.mean(box.chirp_mass)) * 2**0.2
        self.prior = prior.focused_on(1.4 if prior.source.stars == [2] else equal_masses)
        self.given = given = {name: law for name, law in common.priors.items() if name not in marginalised}
        self._fixed = {name: law.peak for name, law in given.items() if law.is_fixed}
        self.names = ["chirp_mass", "mass_ratio", "tide_1", "tide_2", *(n for n in given if n not in self._fixed)]
        self.columns = columns = {name: column for column, name in enumerate(self.names)}
        largest = {body: common.limits(f"a_{body}")[1] for body in (1, 2)}
        self.lead = 1 if largest[1] >= largest[2] / 2 else 2
        """The body whose spin matters most."""
        self._spins = {
            body: (columns[f"a_{body}"], columns[f"tilt_{body}"])
            for body in (1, 2)
            if {f"a_{body}", f"tilt_{body}"} <= set(columns) and largest[body] > _FAST_SPIN
        }
        self._distance = columns.get("luminosity_distance")
        self.angle = columns["phi_jl"] if precession_band and common.is_isotropic("phi_jl") else None
        """The phase of precession."""
        self.fold = columns["theta_jn"] if common.is_isotropic("theta_jn") else None
        """A binary seen from below looks much like one seen from above."""
        self.dimensions, self.shears = len(self.names), sheared_columns(self)
        special = (CHIRP_MASS, self._distance, self.angle, *(aligned for _, aligned in self._spins.values()))
        self._normal = [column for column in columns.values() if column not in special]

    def from_unit(self, unit: Array) -> Array:
        unit = inside_unit_interval(unit)
        points = ndtri(unit)
        points[:, CHIRP_MASS] = _HALF_WIDTH * (2 * unit[:, CHIRP_MASS] - 1)
        if self._distance:
            points[:, self._distance] = _DISTANCE_SCALE * np.cbrt(unit[:, self._distance])
        if self.angle:
            points[:, self.angle] = np.pi * (2 * unit[:, self.angle] - 1)
        for size, tilt in self._spins.values():
            aligned = unit[:, size] * (1 - 2 * unit[:, tilt])
            in_plane = np.sqrt((unit[:, size] ** 2 - aligned**2) / (1 - aligned**2))
            points[:, size], points[:, tilt] = ndtri(inside_unit_interval(in_plane)), _SPIN_SCALE * aligned
        return points

    def ln_base(self, points: Array) -> Array:
        inside = (np.abs(points[:, CHIRP_MASS]) <= _HALF_WIDTH) & (np.abs(points) < _FARTHEST).all(axis=1)
        ln_base = ln_standard_normal(points[:, self._normal]) - np.log(2 * _HALF_WIDTH)
        ln_base -= np.log(2 * np.pi) if self.angle else 0.0
        if self._distance:
            root = points[:, self._distance] / _DISTANCE_SCALE
            inside &= (root > 0) & (root < 1)
            ln_base += np.log(3 * root**2 / _DISTANCE_SCALE)
        for size, tilt in self._spins.values():
            inside &= np.abs(points[:, tilt]) < _SPIN_SCALE
            aligned, in_plane = _spin_parts(points[:, size], points[:, tilt])
            ln_base += np.log(in_plane * np.sqrt(1 - aligned**2) / (aligned**2 + in_plane**2) / (2 * _SPIN_SCALE))
        return np.where(inside, ln_base, -np.inf)

    def moved_from(self, points: Array, names: Sequence[str], box: Box) -> Array:
        """The same binaries here, from a space with another box and with these coordinates, which hold ours."""
        moved = points[:, [names.index(name) for name in self.names]]
        chirp_mass, mass_ratio = map(_within, _chirp_mass_and_ratio(points, box), self.box)
        moved[:, CHIRP_MASS] = _HALF_WIDTH * (2 * chirp_mass - 1)
        moved[:, MASS_RATIO] = ndtri(inside_unit_interval(mass_ratio))
        if self._distance:
            moved[:, self._distance] = self._distance_coordinate(_distance_level(moved[:, self._distance], box))
        return moved

    def with_distances(self, points: Array, distances: Array) -> Array:
        """From the same space with the distance marginalised."""
        if not self._distance:
            return points
        level = inside_unit_interval(self.common.priors["luminosity_distance"].cdf(np.nan_to_num(distances)))
        return np.insert(points, self._distance, self._distance_coordinate(level), axis=1)

    def _distance_coordinate(self, level: Array) -> Array:
        return _DISTANCE_SCALE * np.cbrt(_within(level, self.box.distance_level))

    def common_parameters(self, points: Array, names: Iterable[str]) -> Columns:
        return {
            name: self.common.priors[name].rescale(inside_unit_interval(self._level(points, name)))
            if name in self.columns
            else np.full(len(points), self._fixed[name])
            for name in names
        }

    def _level(self, points: Array, name: str) -> Array:
        """The value of a common parameter's distribution function."""
        column = self.columns[name]
        for size, tilt in self._spins.values():
            if column in (size, tilt):
                aligned, in_plane = _spin_parts(points[:, size], points[:, tilt])
                length = np.hypot(aligned, in_plane)
                return length if column == size else (1 - aligned / length) / 2
        return _distance_level(points[:, column], self.box) if column == self._distance else ndtr(points[:, column])

    def mass_ratio(self, points: Array) -> Array:
        return _chirp_mass_and_ratio(points, self.box)[1]

    def masses(self, points: Array) -> Columns:
        """Detector-frame masses, `ln_prior`, and the distance and redshift unless they are marginalised."""
        chirp_mass, q = _chirp_mass_and_ratio(points, self.box)
        mass_1 = chirp_mass / chirp_mass_per_mass_1(q)
        masses = {"chirp_mass": chirp_mass, "mass_ratio": q, "mass_1": mass_1, "mass_2": mass_1 * q}
        if "luminosity_distance" in self.given:
            masses |= self.common_parameters(points, ["luminosity_distance"])
            masses["redshift"] = redshift_at(masses["luminosity_distance"])
        own_1, own_2 = self._in_prior_frame(masses)
        with np.errstate(invalid="ignore", divide="ignore"):
            ln_jacobian = np.log(own_1**2 / chirp_mass * np.prod(np.diff(self.box)))
            ln_prior = self.prior.ln_weight(own_1, own_2, points[:, TIDES]) + ln_jacobian
        return masses | {"ln_prior": np.where(np.isfinite(self.ln_base(points)), ln_prior, -np.inf)}

    def ln_prior(self, points: Array) -> Array:
        return self.masses(points)["ln_prior"]

    def binaries(self, points: Array) -> tuple[Array, Columns]:
        """Which points the prior allows, and all parameters of those."""
        masses = self.masses(points)
        allowed = np.isfinite(masses["ln_prior"])
        masses, points = select(masses, allowed), points[allowed]
        if not allowed.any():
            return allowed, masses
        tides = self.prior.tides(*self._in_prior_frame(masses), points[:, TIDES])
        binaries = masses | tides | self.common_parameters(points, self.given)
        if self.angle and self._band:
            # Seen from below, the same modulation comes half a turn later.
            turned = precession_angle(binaries, self.lead, self._band) + np.pi * (binaries["theta_jn"] > np.pi / 2)
            binaries["phi_jl"] = (points[:, self.angle] - turned) % (2 * np.pi)
        return allowed, binaries

    def _in_prior_frame(self, masses: Columns) -> tuple[Array, Array]:
        stretch = 1 + masses["redshift"] if self.prior.source_frame else 1.0
        return masses["mass_1"] / stretch, masses["mass_2"] / stretch


def _chirp_mass_and_ratio(points: Array, box: Box) -> tuple[Array, Array]:
    (lightest, heaviest), (lowest, highest), _ = box
    chirp_mass = lightest + (heaviest - lightest) * (points[:, CHIRP_MASS] / _HALF_WIDTH + 1) / 2
    return chirp_mass, lowest + (highest - lowest) * ndtr(points[:, MASS_RATIO])


def _within(values: Array, limits: tuple[float, float]) -> Array:
    return (values - limits[0]) / (limits[1] - limits[0])


def _distance_level(values: Array, box: Box) -> Array:
    low, high = box.distance_level
    return low + (high - low) * (values / _DISTANCE_SCALE) ** 3


def _spin_parts(size: Array, tilt: Array) -> tuple[Array, Array]:
    """The aligned and in-plane parts of a spin whose size is flat to one and whose direction is isotropic.

    Other priors on size and tilt are reached through their distribution functions.
    """
    aligned = np.clip(tilt / _SPIN_SCALE, -1 + 1e-12, 1 - 1e-12)
    return aligned, inside_unit_interval(ndtr(size)) * np.sqrt(1 - aligned**2)
