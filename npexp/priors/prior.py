"""What every prior on masses and tides offers a sampler."""

from abc import ABC, abstractmethod
from dataclasses import asdict

import numpy as np
from scipy.special import ndtri

from npexp import storage
from npexp.arrays import Array, Columns, inside_unit_interval
from npexp.priors.masses import MassBounds, MassPrior
from npexp.priors.sources import Source


class Prior(ABC):
    """A normalised distribution of two masses and two tidal deformabilities.

    Samplers move in the masses and in two latent numbers that stand for the tides. The first rises with
    the effective deformability, so a latent point means much the same under a flow and under the direct sum.
    """

    source: Source
    bounds: MassBounds
    """Limits on the heavier and the lighter mass, in the prior's own frame."""
    source_frame = True
    minimum_mass_ratio = 0.0

    @abstractmethod
    def ln_weight(self, mass_1: Array, mass_2: Array, latent: Array) -> Array:
        """The log density of masses and latents [n, 2], over that of standard normal latents."""

    @abstractmethod
    def tides(self, mass_1: Array, mass_2: Array, latent: Array) -> Columns:
        """`lambda_1` and `lambda_2` for points where `ln_weight` is finite."""

    def focused_on(self, mass: float) -> "Prior":
        """The same distribution, with latents that are smoothest for stars near this mass."""
        return self


class InformedPrior(Prior):
    """A hypothesis of source, population and EOS set, in source-frame masses."""

    def __init__(self, masses: MassPrior) -> None:
        self.masses, self.source, self.bounds = masses, masses.source, masses.bounds

    @property
    def digest(self) -> str:
        """Of the masses' prior; a subclass adds what its tides depend on."""
        masses = self.masses
        return storage.digest(asdict(self.source), masses.population.digest, masses.m_tov, masses.weight)

    def ln_weight(self, mass_1: Array, mass_2: Array, latent: Array) -> Array:
        return self.masses.ln_density(mass_1, mass_2)

    def from_unit(self, unit: Array) -> Columns:
        """Draws from points [n, 4] of the unit cube."""
        unit = inside_unit_interval(unit)
        mass_1, mass_2 = self.masses.from_unit(unit[:, 0], unit[:, 1])
        tides = self.tides(mass_1, mass_2, ndtri(unit[:, 2:]))
        return {"mass_1_source": mass_1, "mass_2_source": mass_2, **tides}

    def sample(self, size: int, rng: np.random.Generator) -> Columns:
        return self.from_unit(rng.random((size, 4)))
