"""A multi-order HEALPix map with distances (Singer et al. 2016, arXiv:1605.04242), from posterior samples."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

import astropy_healpix as healpix
import lal
import numba
import numpy as np
from astropy import units
from astropy.table import Table
from scipy.spatial import KDTree
from scipy.special import ndtr

from npexp import storage
from npexp.arrays import Array, Columns
from npexp.gw.projection import direction
from npexp.kernels import distinct

PARAMETERS = ("ra", "dec", "luminosity_distance")
_MOST_SAMPLES, _FEWEST_SAMPLES, _LEFT_OUT = 3000, 100, 600
# A kernel has the shape of its neighbours' cloud. These are tried for their number, and its size against the cloud's.
_NEIGHBOURS, _SCALES = (30, 100, 300), (0.25, 0.35, 0.5, 0.7, 1.0, 1.4)
_DISTANCE_SCALE = 0.3  # of the neighbours' spread in distance: about Scott's rule for them
_FIRST_DAY = datetime(1858, 11, 17)  # of modified Julian dates; astropy's clock would go online for its leap seconds
_FIRST_ORDER, _LAST_ORDER, _SPLIT = 4, 11, 768  # as BAYESTAR's maps: 19,200 pixels, down to 1.7 arcminutes


@dataclass(frozen=True)
class SkyMap:
    order: Array
    pixel: Array
    """In the nested scheme."""
    density: Array
    """Per steradian."""
    distance: Array
    """[mean or standard deviation, pixel], in Mpc."""

    @classmethod
    def of(cls, samples: Columns) -> "SkyMap | None":
        """From equal-weight samples in random order. None if they have no sky position, or too few distinct ones."""
        if not set(PARAMETERS) <= set(samples):
            return None
        points = np.column_stack([samples[name][:_MOST_SAMPLES] for name in PARAMETERS]).astype(float)
        points, weight = distinct(points, np.ones(len(points)))
        if min(len(np.unique(angles)) for angles in points[:, :2].T) < _FEWEST_SAMPLES:
            return None
        kernels = _kernels(direction(*points[:, :2].T), points[:, 2], weight)
        held = _pixel_at(_LAST_ORDER, *points[:, :2].T)
        pixels, parts = np.arange(12 * 4**_FIRST_ORDER), []
        for order in range(_FIRST_ORDER, _LAST_ORDER + 1):
            centres = healpix.healpix_to_xyz(pixels, 2**order, order="nested")
            sums = _sums(np.column_stack(centres), *kernels)
            # A narrow peak can hide between coarse pixels' centres, so the samples in a pixel count too.
            places = np.searchsorted(pixels, own := held >> 2 * (_LAST_ORDER - order)) % len(pixels)
            shares = sums[0] * _area(order) + np.bincount(places, weight * (pixels[places] == own), len(pixels))
            kept, split = np.split(np.argsort(shares, kind="stable"), [len(pixels) - _SPLIT * (order < _LAST_ORDER)])
            parts.append((np.full(len(kept), order), pixels[kept], sums[:, kept]))
            pixels = (4 * np.sort(pixels[split])[:, None] + np.arange(4)).ravel()
        orders, pixels, (density, first, second) = (np.hstack(values) for values in zip(*parts, strict=True))
        mean = first / density
        spread = np.sqrt(np.maximum(second / density - mean**2, 0))
        return cls(orders, pixels, density / (density @ _area(orders)), np.array([mean, spread]))

    @property
    def probability(self) -> Array:
        return self.density * _area(self.order)

    def level_at(self, ra: float, dec: float) -> float:
        """The probability of the smallest credible region that holds this place."""
        (here,) = self.density[self.pixel == _pixel_at(_LAST_ORDER, ra, dec) >> 2 * (_LAST_ORDER - self.order)]
        return float(self.probability[self.density > here].sum())

    def save(self, path: Path, name: str, gps_time: float | None = None) -> None:
        """In the FITS layout of LVK alerts."""
        (mean, spread), (location, scale, norm) = self.distance, _ansatz(*self.distance)
        overall = self.probability @ mean
        table = Table(
            {
                "UNIQ": 4 ** (self.order + 1) + self.pixel,
                "PROBDENSITY": self.density / units.sr,
                "DISTMU": location * units.Mpc,
                "DISTSIGMA": scale * units.Mpc,
                "DISTNORM": norm / units.Mpc**2,
            },
            meta={
                "PIXTYPE": "HEALPIX",
                "ORDERING": "NUNIQ",
                "COORDSYS": "C",
                "MOCORDER": _LAST_ORDER,
                "INDXSCHM": "EXPLICIT",
                "OBJECT": name.encode("unicode_escape").decode(),
                "CREATOR": "npexp",
                "NPEXPFMT": storage.FORMAT_VERSION,
                "DISTMEAN": overall,
                "DISTSTD": np.sqrt(self.probability @ (spread**2 + (mean - overall) ** 2)),
            },
        )
        if gps_time:
            utc = datetime(*lal.GPSToUTC(int(gps_time))[:6]) + timedelta(seconds=gps_time % 1)
            table.meta |= {"DATE-OBS": utc.isoformat(), "MJD-OBS": (utc - _FIRST_DAY) / timedelta(days=1)}
        table.sort("UNIQ")
        with storage.atomic(path) as partial:
            table.write(partial, format="fits")


def _area(order: Array | int) -> Array:
    return np.pi / 3 / np.power(4.0, order)


def _pixel_at(order: int, ra: Array | float, dec: Array | float) -> Array:
    return healpix.lonlat_to_healpix(ra * units.rad, dec * units.rad, 2**order, order="nested")


def _kernels(centres: Array, distance: Array, weight: Array) -> tuple[Array, Array]:
    """The arguments of `_sums` that best predict samples which are left out."""
    nearest = KDTree(centres).query(centres, min(max(_NEIGHBOURS), len(centres)))[1]
    first = np.cross(centres, np.eye(3)[np.abs(centres).argmin(axis=1)])
    first /= np.linalg.norm(first, axis=1, keepdims=True)
    plane = np.stack([first, np.cross(centres, first)], axis=1)
    offsets, tried = plane @ centres[nearest].swapaxes(1, 2), []
    rows = np.random.default_rng(0).permutation(len(centres))[:_LEFT_OUT]
    for count in _NEIGHBOURS:
        cloud, around = offsets[..., :count] - offsets[..., :count].mean(axis=2, keepdims=True), nearest[:, :count]
        factor = np.linalg.cholesky(cloud @ cloud.swapaxes(1, 2) / cloud.shape[2] + _area(_LAST_ORDER) / 12 * np.eye(2))
        # Distances are drawn in by as much as their kernels spread them.
        middle, spread = distance[around].mean(axis=1), _DISTANCE_SCALE * distance[around].std(axis=1)
        drawn_in = middle + (distance - middle) * np.sqrt(1 - _DISTANCE_SCALE**2)
        moments = np.array([np.ones(len(centres)), drawn_in, drawn_in**2 + spread**2])
        for scale in _SCALES:
            peaks = weight / (2 * np.pi * scale**2 * factor[:, 0, 0] * factor[:, 1, 1])
            axes = np.concatenate([np.linalg.solve(scale * factor, plane), centres[:, None]], axis=1)
            kernels = np.ascontiguousarray(axes.transpose(1, 2, 0)), peaks * moments
            others = _sums(centres[rows], *kernels)[0] - peaks[rows]
            tried.append((weight[rows] @ np.log(np.maximum(others, 1e-12 * peaks[rows])), kernels))
    return max(tried, key=lambda pair: pair[0])[1]


@numba.njit(cache=True, error_model="numpy")
def _sums(places: Array, axes: Array, moments: Array) -> Array:
    """[moment, place], over Student's kernels with 8 degrees of freedom, whose tails leave no direction impossible.

    `axes` [axis, coordinate, kernel] give a place's two offsets in widths, and the cosine of its angle from a centre.
    """
    sums, terms = np.empty((len(places), len(moments))), np.empty(axes.shape[2])
    for i in range(len(places)):
        x, y, z = places[i, 0], places[i, 1], places[i, 2]
        for k in range(len(terms)):
            u = axes[0, 0, k] * x + axes[0, 1, k] * y + axes[0, 2, k] * z
            v = axes[1, 0, k] * x + axes[1, 1, k] * y + axes[1, 2, k] * z
            height = axes[2, 0, k] * x + axes[2, 1, k] * y + axes[2, 2, k] * z
            # In Lambert's projection, which keeps areas.
            root = (1 + height) / (1 + height + (u * u + v * v) / 4 + 1e-12)
            terms[k] = root * root * root * root * root
        sums[i] = moments @ terms
    return sums.T


def _ansatz(mean: Array, spread: Array) -> tuple[Array, Array, Array]:
    """μ, σ and the norm of r² N(r; μ, σ) on positive r that has this mean and standard deviation."""
    z = np.sinh(np.linspace(-2.5, 9, 2000))  # μ/σ
    moments = [ndtr(z), z * ndtr(z) + np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)]
    for power in (1, 2, 3):
        moments.append(z * moments[-1] + power * moments[-2])
    relative = np.sqrt(moments[4] * moments[2] / moments[3] ** 2 - 1)
    z, second, third = (np.interp(-spread / mean, -relative, values) for values in (z, moments[2], moments[3]))
    scale = mean * second / third
    return z * scale, scale, 1 / (scale**2 * second)
