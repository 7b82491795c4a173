"""The prior that an event likelihood's points are drawn under. It sets their efficiency, and changes no result."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import log_expit, logsumexp, stdtrit

from npexp.arrays import Array, Columns
from npexp.gw.tidal_response import response_at
from npexp.inference.target.binaries import BinaryTarget
from npexp.priors.masses import MassPrior, black_holes_start_at_m_tov
from npexp.priors.populations import ASTROPHYSICAL, UNIFORM, Population
from npexp.priors.prior import Prior
from npexp.priors.sources import Source

# Round numbers that span today's EOS sets, with room on both sides.
_M_TOV, _M_TOV_SCALE, _HEAVIEST_STAR = 2.25, 0.1, 4.5
_TIDE_AT_1_4, _TIDE_SLOPE, _LEAST_TIDE = 450.0, 4.2, 10.0
SCALES = np.exp(0.45 * stdtrit(4, (np.arange(16) + 0.5) / 16))
"""Equally likely factors on the reference's tides."""


@dataclass(frozen=True)
class ReferencePrior(Prior):
    """The default population or a flat one, under a vague M_TOV, with one Λ for each mass. Not normalised."""

    source: Source
    population: Population

    @classmethod
    def serving(cls, masses: MassPrior) -> "ReferencePrior":
        family = ASTROPHYSICAL if masses.population.mass_function else UNIFORM
        return cls(masses.source, replace(family, minimum_mass=masses.population.minimum_mass))

    def __post_init__(self) -> None:
        stars = (self.population.minimum_mass, _HEAVIEST_STAR)
        bounds = tuple(stars if star else self.source.black_hole_range for star in self.source.neutron_stars)
        object.__setattr__(self, "bounds", bounds)

    def ln_weight(self, mass_1: Array, mass_2: Array, latent: Array) -> Array:
        masses, stars = (mass_1, mass_2), self.source.stars
        ln_weight = self.population.ln_pair_density(mass_1, mass_2, stars)
        if stars:
            ln_weight = ln_weight + log_expit((_M_TOV - masses[stars[0] - 1]) / _M_TOV_SCALE)
        if black_holes_start_at_m_tov(self.source, self.population):
            ln_weight = ln_weight + log_expit(((mass_1 if stars else mass_2) - _M_TOV) / _M_TOV_SCALE)
        inside = [(low <= mass) & (mass <= high) for mass, (low, high) in zip(masses, self.bounds, strict=True)]
        return np.where(inside[0] & inside[1], ln_weight, -np.inf)

    def tides(self, mass_1: Array, mass_2: Array, latent: Array) -> Columns:
        return {
            f"lambda_{body}": (body in self.source.stars)
            * (_TIDE_AT_1_4 * np.exp(_TIDE_SLOPE * (1.4 - mass)) + _LEAST_TIDE)
            for body, mass in enumerate((mass_1, mass_2), 1)
        }


@dataclass(frozen=True)
class ReferenceTarget(BinaryTarget):
    """Its likelihood is averaged over the `SCALES` of the tides. `ln_own` is that of the reference's own tides."""

    def __call__(self, points: Array, random: Array) -> Columns:
        likelihood = replace(self.likelihood, with_responses=bool(self.space.prior.source.stars))
        columns = BinaryTarget(self.space, likelihood, self.accuracy)(points, random)
        gain = logsumexp(responses(columns, SCALES[None]), axis=1) - np.log(len(SCALES))
        return columns | {"ln_own": columns["ln_marginal"], "ln_marginal": columns["ln_marginal"] + gain}


def responses(columns: Columns, scales: Array) -> Array:
    """[point, scale]: the change of ln L. Two holes have none."""
    scales = np.broadcast_to(scales, (len(columns["mass_ratio"]), scales.shape[1]))
    return response_at(columns["tidal_response"], scales) if "tidal_response" in columns else np.zeros(scales.shape)
