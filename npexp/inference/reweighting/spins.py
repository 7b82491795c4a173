"""The spins of posterior samples, and a hypothesis's prior on them over the one that they were sampled under."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from npexp.arrays import Array, Columns, inside_unit_interval
from npexp.errors import require
from npexp.inference.reweighting.edges import at_sharp_edge
from npexp.inference.samples.posterior_files import PosteriorFile
from npexp.inference.samples.sample_masses import pair
from npexp.priors.common import CommonPriors

_SIZES, _ALIGNED = ("a_{}", "a{}", "spin{}", "spin{}_a"), ("spin_{}z", "spin{}z", "a{}z", "chi_{}", "chi{}z")
_TILTS, _COSINES = ("tilt_{}", "tilt{}"), ("cos_tilt_{}", "costilt{}")
COLUMNS = {"chi_eff", *(name.format(body) for name in (*_SIZES, *_ALIGNED, *_TILTS, *_COSINES) for body in (1, 2))}
_HIGH_SPIN, _LOW_SPIN = 0.99, 0.05  # the LVK's usual priors
ENOUGH = 0.75
"""Of a hypothesis's prior on a spin: the LVK's limit of 0.89 covers a hole's, and that of 0.05 not a star's."""
_LEVELS = (np.arange(64) + 0.5) / 64
_GRID, _SMOOTHING = np.linspace(-1, 1, 801), 0.03  # the last is a few steps between the levels of a fast spin


@dataclass(frozen=True)
class Spins:
    """Arrays are [sample, body], or None if the file does not tell."""

    sizes: Array | None
    aligned: Array | None
    chi_eff: Array | None
    largest: tuple[float, float]
    """Where the sampling prior ends."""
    guessed: bool
    """Whether nothing told that."""

    @classmethod
    def of(
        cls, file: PosteriorFile, path: Path, mass_ratio: Array, swapped: Any, stated: list[float] | None, tides: Array
    ) -> "Spins":
        columns = file.columns
        sizes, aligned, cosines = (pair(columns, names) for names in (_SIZES, _ALIGNED, _COSINES))
        if cosines is None and (tilts := pair(columns, _TILTS)) is not None:
            cosines = np.cos(tilts)
        if aligned is None and sizes is not None and cosines is not None:
            aligned = sizes * cosines
        sizes, aligned = (
            values if values is None else np.where(np.reshape(swapped, (-1, 1)), values[:, ::-1], values)
            for values in (sizes, aligned)
        )
        chi_eff = columns.get("chi_eff")
        if aligned is not None:
            chi_eff = (aligned[:, 0] + mass_ratio * aligned[:, 1]) / (1 + mass_ratio)
        for values in (sizes, aligned, chi_eff):
            require(values is None or (np.abs(values) <= 1).all(), f"{path}: spins must be dimensionless, at most 1.")
        largest = stated or [_limit(file, path, body, sizes, aligned, chi_eff, tides) for body in (1, 2)]
        require(
            sizes is None or (np.abs(sizes) <= 1.001 * np.array(largest)).all(),
            f"{path} has spins above event.sampling_prior.maximum_spin, {largest}.",
        )
        # The size of an aligned spin is not flat, and a spin that was held at zero has no density.
        if sizes is not None and (
            (sizes <= 0).any(axis=0).any() or (aligned is not None and np.allclose(abs(aligned), sizes))
        ):
            sizes = None
        told = stated or {"a_1", "chi_1"} & set(file.priors) or sizes is not None or chi_eff is not None
        return cls(sizes, aligned, chi_eff, (largest[0], largest[1]), not told)

    def ratio(self, common: CommonPriors, mass_ratio: Array) -> Array:
        """The hypothesis's density over the sampling prior's."""
        laws, covered = [common.priors[f"a_{body}"] for body in (1, 2)], self.covered(common, 2)
        if self.sizes is not None and not self.by_chi_eff(common):
            first, second = (law.prob(self.sizes[:, i]) * self.largest[i] for i, law in enumerate(laws))
            return first * second / covered if covered else first
        if self.chi_eff is None or not self.chi_eff.any():
            return np.full(len(mass_ratio), self.covered(common, 1))
        own = _density(self.chi_eff, mass_ratio, *(law.rescale(inside_unit_interval(_LEVELS)) for law in laws))
        sampled = _density(self.chi_eff, mass_ratio, *np.outer(self.largest, _LEVELS))
        return own / np.where(sampled > 0, sampled, np.inf)

    def by_chi_eff(self, common: CommonPriors) -> bool:
        """The lighter spin shows only in χ_eff, so the heavier one can stand in for it beyond its sampled range."""
        return self.chi_eff is not None and (self.sizes is None or self.covered(common, 2) < ENOUGH)

    def covered(self, common: CommonPriors, body: int) -> float:
        """The share of a hypothesis's prior on a spin that lies in the sampled range."""
        return float(common.priors[f"a_{body}"].cdf(self.largest[body - 1]))

    def aligned_parts(self, rows: Array, mass_ratio: Array, common: CommonPriors, rng: np.random.Generator) -> Columns:
        """What the file does not tell is drawn from the hypothesis's prior."""
        if self.aligned is not None:
            return {f"spin_{body}z": self.aligned[rows, body - 1] for body in (1, 2)}
        sizes = np.column_stack([common.priors[f"a_{body}"].rescale(rng.random(len(rows))) for body in (1, 2)])
        first, second = ((sizes if self.sizes is None else self.sizes[rows]) * rng.uniform(-1, 1, sizes.shape)).T
        if self.chi_eff is not None:
            reach = common.limits("a_1")[1] if self.sizes is None else self.sizes[rows, 0]
            first = np.clip((1 + mass_ratio) * self.chi_eff[rows] - mass_ratio * second, -reach, reach)
        return {"spin_1z": first, "spin_2z": second}


def _limit(
    file: PosteriorFile, path: Path, body: int, sizes: Array | None, aligned: Array | None, chi_eff: Array | None,
    tides: Array,
) -> float:  # fmt: skip
    """As the file records it, or else as the samples show."""
    if recorded := file.priors.get(f"a_{body}") or file.priors.get(f"chi_{body}"):
        require(
            recorded.kind in ("Uniform", "AlignedSpin", "DeltaFunction") and recorded.minimum <= 0,
            f"{path} records a prior on the spins ({recorded.kind} from {recorded.minimum:g}) that npexp cannot "
            "divide out. To take it as flat, set event.sampling_prior.maximum_spin.",
        )
        if np.isfinite(recorded.maximum):
            return recorded.maximum
    known = sizes if sizes is not None else aligned
    if known is not None:
        values = np.abs(known[:, body - 1])
        return (
            float(values.max())
            if values.max() <= _LOW_SPIN or at_sharp_edge(-values).any()
            else max(_HIGH_SPIN, values.max())
        )
    slow = chi_eff is not None and np.abs(chi_eff).max() <= _LOW_SPIN
    beside_a_hole = body == 2 and tides[:, 1].any() and not tides[:, 0].any()
    return _LOW_SPIN if slow or beside_a_hole else _HIGH_SPIN


def _density(chi_eff: Array, mass_ratio: Array, first: Array, second: Array) -> Array:
    """In proportion to that of χ_eff, for isotropic spins whose sizes have these quantiles."""
    below, other = (np.clip(_GRID[:, None] / sizes + 1, 0, 2).mean(axis=1) / 2 for sizes in (first, second))
    needed = ((1 + mass_ratio) * chi_eff)[:, None] - np.outer(mass_ratio, np.interp(_LEVELS, other, _GRID))
    return (np.interp(needed + _SMOOTHING, _GRID, below) - np.interp(needed - _SMOOTHING, _GRID, below)).mean(axis=1)
