"""What measurements say about each EOS of a set."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Protocol

import numpy as np
from scipy.signal import fftconvolve
from scipy.special import log_ndtr, ndtr

from npexp.arrays import Array
from npexp.eos.eos_set import NUMBER_DENSITIES, EOSSet
from npexp.eos.mixtures import GaussianMixture
from npexp.eos.star_columns import MASS_NAMES, RADIUS_NAMES
from npexp.errors import InputError, require
from npexp.kernels import Grid, kernels
from npexp.sample_columns import read_columns, sample_weights
from npexp.weights import effective_size

_POINTS = 100
_CHUNK = 4096


class Constraint(Protocol):
    @property
    def name(self) -> str: ...

    def ln_likelihood(self, eos_set: EOSSet) -> Array: ...


@dataclass(frozen=True)
class PulsarMass:
    """A Gaussian measurement, with the pulsar's mass a priori flat from `minimum_mass` to M_TOV."""

    name: str
    mass: float
    error: float
    minimum_mass: float = 1.0

    def __post_init__(self) -> None:
        require(
            self.error > 0 and self.mass > self.minimum_mass,
            f"{self.name}: needs error > 0 and mass > {self.minimum_mass}.",
        )

    def ln_likelihood(self, eos_set: EOSSet) -> Array:
        m_tov = np.maximum(eos_set.m_tov, self.minimum_mass + 1e-9)
        inside = ndtr((m_tov - self.mass) / self.error) - ndtr((self.minimum_mass - self.mass) / self.error)
        with np.errstate(divide="ignore"):
            return np.log(np.maximum(inside, 0) * (eos_set.m_tov > self.minimum_mass) / (m_tov - self.minimum_mass))


@dataclass(frozen=True)
class MaximumMassBound:
    """M_TOV lies between the limits. With an `error`, each limit is itself a Gaussian measurement."""

    name: str
    minimum: float = 0.0
    maximum: float = np.inf
    error: float = 0.0

    def __post_init__(self) -> None:
        require(
            self.minimum < self.maximum and self.error >= 0, f"{self.name}: needs minimum < maximum and error >= 0."
        )

    def ln_likelihood(self, eos_set: EOSSet) -> Array:
        above, below = eos_set.m_tov - self.minimum, self.maximum - eos_set.m_tov
        if self.error:
            return log_ndtr(above / self.error) + log_ndtr(below / self.error)
        return np.where((above >= 0) & (below >= 0), 0.0, -np.inf)


@dataclass(frozen=True)
class PressureBand:
    """ln L is the mean over densities of −6 × the distance outside the band, in units of its width
    (after Koehn et al., arXiv:2402.04172). Edges are rows of (n in fm⁻³, p in MeV/fm³), joined by power laws."""

    name: str
    low: Array
    high: Array
    density_range: tuple[float, float] | None = None
    up_to_break: bool = False
    """Stop where a metamodel EOS hands over to its extension."""

    def __post_init__(self) -> None:
        for edge in (self.low, self.high):
            require(
                len(edge) >= 2 and (edge > 0).all() and (np.diff(edge[:, 0]) > 0).all(),
                f"{self.name}: each edge needs two or more rows of positive pressure at rising densities.",
            )
        start, end = self._range
        covered = (
            max(self.low[0, 0], self.high[0, 0], NUMBER_DENSITIES[0]),
            min(self.low[-1, 0], self.high[-1, 0], NUMBER_DENSITIES[-1]),
        )
        require(
            covered[0] <= start < end <= covered[1],
            f"{self.name}: density_range must lie within {covered[0]:g} to {covered[1]:g} fm⁻³.",
        )
        low, high = self._edges(np.linspace(start, end, _POINTS))
        require((low < high).all(), f"{self.name}: the low edge must lie below the high one at every density.")

    @property
    def _range(self) -> tuple[float, float]:
        return self.density_range or (max(self.low[0, 0], self.high[0, 0]), min(self.low[-1, 0], self.high[-1, 0]))

    def _edges(self, density: Array) -> list[Array]:
        return [np.exp(np.interp(np.log(density), *np.log(edge).T)) for edge in (self.low, self.high)]

    def ln_likelihood(self, eos_set: EOSSet) -> Array:
        require(eos_set.matter, f"{self.name} needs the pressure, but this EOS set holds only stars.")
        start, end = self._range
        ends = (
            np.clip(eos_set.labels["n_break"], start, end)
            if self.up_to_break and "n_break" in eos_set.labels
            else [end]
        )
        density = np.linspace(start, ends, _POINTS, axis=1, dtype=float)
        pressure, (low, high) = eos_set.pressure_at(density), self._edges(density)
        outside = np.maximum(np.maximum(pressure - high, low - pressure), 0) / (high - low)
        return np.nan_to_num(-6 * outside.mean(axis=1), nan=-np.inf)


@dataclass(frozen=True)
class MassRadiusSamples:
    """A Gaussian kernel density of posterior samples, tabulated on a grid."""

    mass: Array
    radius: Array
    weight: Array

    _GRID = 512
    # Scott's bandwidth is taken for at most this many samples, as in arXiv:2511.22987, so long files smooth alike.
    _BANDWIDTH_SAMPLES = 10_000

    @classmethod
    def read(cls, path: str | Path, layout: str | None = None) -> "MassRadiusSamples":
        names, columns = read_columns(path, "mass-radius file", (*MASS_NAMES, *RADIUS_NAMES), layout)
        found = [[columns[name] for name in aliases if name in columns] for aliases in (MASS_NAMES, RADIUS_NAMES)]
        advice = f"it has {names}" if names else "give the constraint's `layouts`, such as ['radius mass weight']"
        require(all(found), f"{path} needs columns named mass and radius; {advice}.")
        mass, radius = found[0][0], found[1][0]
        weight = sample_weights(columns, len(mass), path)
        require(
            effective_size(weight) >= 10 and np.ptp(mass) * np.ptp(radius) > 0, f"{path} has too few distinct samples."
        )
        require(
            0.1 < np.median(mass) < 4 and 5 < np.median(radius) < 30,
            f"{path}: its median mass is {np.median(mass):.3g} and radius {np.median(radius):.3g}; give M☉ and km.",
        )
        return cls(mass, radius, weight / weight.sum())

    @cached_property
    def _table(self) -> tuple[Grid, Array]:
        points = np.column_stack([self.mass, self.radius])
        size = min(effective_size(self.weight), self._BANDWIDTH_SAMPLES)
        covariance = np.cov(points.T, aweights=self.weight) * size ** (-1 / 3)
        (mass_width, _), (shift, radius_width) = np.linalg.cholesky(covariance)
        reach = 7 * np.sqrt(np.diag(covariance))
        grid = Grid(points.min(axis=0) - reach, points.max(axis=0) + reach, self._GRID)
        masses, radii = (
            np.arange(-n, n + 1) * step for n, step in zip(np.ceil(reach / grid.step), grid.step, strict=True)
        )
        kernel = kernels(masses, np.zeros(1), mass_width) * kernels(radii, masses * shift / mass_width, radius_width).T
        density = fftconvolve(grid.counts(points, self.weight), kernel / kernel.sum() / grid.step.prod(), mode="same")
        # Below this the FFT's rounding, not the data, would set the value.
        return grid, np.where(density > 1e-13 * density.max(), density, 0.0)

    def density(self, mass: Array, radius: Array) -> Array:
        grid, table = self._table
        return grid.look_up(table, np.column_stack([mass, radius]))


@dataclass(frozen=True)
class MassRadius:
    """One star, analysed by one or several groups, which are averaged. Its mass is a priori flat up to M_TOV."""

    name: str
    groups: Sequence[MassRadiusSamples | GaussianMixture]
    minimum_mass: float = 1.0

    def ln_likelihood(self, eos_set: EOSSet) -> Array:
        require("radius" in eos_set.stars, f"{self.name} needs radii, but this EOS set has none.")
        share = (np.arange(_POINTS) + 0.5) / _POINTS
        mass = (self.minimum_mass + np.outer(eos_set.m_tov - self.minimum_mass, share)).ravel()
        eos, turn = np.divmod(np.arange(len(mass)), _POINTS)
        radius = eos_set.at_mass("radius", mass, eos, eos_set.twin_choice(eos, turn))
        density = np.mean([group.density(mass, radius) for group in self.groups], axis=0)
        with np.errstate(divide="ignore"):
            return np.log(density.reshape(-1, _POINTS).mean(axis=1) * (eos_set.m_tov > self.minimum_mass))


def ln_likelihoods(eos_set: EOSSet, constraints: Sequence[Constraint]) -> Array:
    """[constraint, EOS], in chunks that keep memory flat."""
    result = np.zeros((len(constraints), len(eos_set)))
    for start in range(0, len(eos_set), _CHUNK):
        rows = slice(start, start + _CHUNK)
        chunk = eos_set.subset(rows, weighted=False)
        for values, constraint in zip(result, constraints, strict=True):
            values[rows] = constraint.ln_likelihood(chunk)
            if not (good := values[rows] < np.inf).all():
                raise InputError(
                    f"The constraint {constraint.name} gives EOS number {start + np.argmin(good) + 1} a likelihood "
                    "that is not a finite number: check its values."
                )
    return result


def event_at(gps_time: float) -> str:
    """A real event is known by its time, whatever its files are called."""
    return f"the event at GPS {gps_time:.0f}"


def same_data(first: str, second: str) -> bool:
    """Searches and analyses round an event's time differently."""
    times = [int(found[1]) for name in (first, second) if (found := re.fullmatch(r"the event at GPS (\d+)", name))]
    return first == second or (len(times) == 2 and abs(times[0] - times[1]) <= 1)


def check_not_repeated(names: Sequence[str]) -> None:
    repeated = sorted({first for first, second in itertools.combinations(names, 2) if same_data(first, second)})
    require(not repeated, f"The EOS set would be conditioned twice on {', '.join(repeated)}.")


def unmet(constraints: Sequence[Constraint], best: Array, count: int) -> InputError:
    """`best` is each constraint's largest log likelihood."""
    names = [constraint.name for constraint, value in zip(constraints, best, strict=True) if value == -np.inf]
    culprits = (
        f"the constraint {', '.join(names)}" if names else f"all of {', '.join(c.name for c in constraints)} at once"
    )
    return InputError(f"None of {count:,} EOSs meets {culprits}.")


def constrained(eos_set: EOSSet, constraints: Sequence[Constraint]) -> EOSSet:
    """The set with its weights updated. Its evidence grows by that of the constraints under it."""
    if not constraints:
        return eos_set
    names = (*eos_set.conditioned_on, *(constraint.name for constraint in constraints))
    check_not_repeated(names)
    terms = ln_likelihoods(eos_set, constraints)
    terms[:, eos_set.weight == 0] = -np.inf
    ln_likelihood = terms.sum(axis=0)
    peak = ln_likelihood.max()
    if peak == -np.inf:
        raise unmet(constraints, terms.max(axis=1), len(eos_set))
    weight = eos_set.weight * np.exp(ln_likelihood - peak)
    known = eos_set.diagnostics
    diagnostics = known | {
        "ln_evidence": known.get("ln_evidence", 0.0) + float(peak + np.log(weight.sum())),
        "ln_evidence_error": float(
            np.hypot(known.get("ln_evidence_error", 0.0), np.linalg.norm(weight / weight.sum() - eos_set.weight))
        ),
    }
    return replace(eos_set, weight=weight / weight.sum(), conditioned_on=names, diagnostics=diagnostics)
