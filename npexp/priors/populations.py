"""Mass distributions, before an EOS cuts them at its maximum mass."""

from dataclasses import astuple, dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtr

from npexp import storage
from npexp.arrays import Array
from npexp.errors import require
from npexp.priors.mass_function import PAIRING_EXPONENT, MassFunction
from npexp.priors.mass_table import MassTable

_HEAVIEST = 6.0


@dataclass(frozen=True)
class Population:
    """A mixture of Gaussians in source-frame mass (M☉), a table, a mass function, or else flat. Not normalised."""

    means: tuple[float, ...] = ()
    widths: tuple[float, ...] = ()
    fractions: tuple[float, ...] = ()
    minimum_mass: float = 1.0
    pairing_exponent: float = 0.0
    """Pairs are weighed by q to this power (Fishbach and Holz 2020, arXiv:1905.12669)."""
    table: MassTable | None = None
    """Of a neutron star's mass, or of both bodies' together."""
    mass_function: MassFunction | None = None
    """Of stars and holes alike. M_TOV then tells them apart, and a source is a region of the one population."""
    odds: float | None = None
    """Of a table that is one source's part of an inferred population. Its holes reach as far as the table."""

    def __post_init__(self) -> None:
        require(
            len(self.means) == len(self.widths) == len(self.fractions),
            "A population needs as many widths and fractions as means.",
        )
        require(
            all(0 < value < np.inf for value in (*self.means, *self.widths, *self.fractions, self.minimum_mass)),
            "A population's means, widths, fractions and minimum mass must be positive.",
        )
        require(abs(self.pairing_exponent) <= 50, "population.pairing_exponent must lie between −50 and 50.")
        require(
            sum(map(bool, (self.table, self.means, self.mass_function))) <= 1,
            "A population has only one of samples, means and a mass function.",
        )
        require(
            not (self.is_joint and self.pairing_exponent),
            "Samples of both masses are already paired: leave out population.pairing_exponent.",
        )

    @property
    def digest(self) -> str:
        table = (self.table.limits, self.table.density) if self.table else ()
        laws = (self.means, self.widths, self.fractions, self.mass_function and astuple(self.mass_function))
        return storage.digest(*laws, self.minimum_mass, self.pairing_exponent, *table, *filter(None, [self.odds]))

    @property
    def is_joint(self) -> bool:
        return self.table is not None and self.table.density.ndim == 2

    def ln_pair_density(self, mass_1: Array, mass_2: Array, stars: list[int]) -> Array:
        """Where these bodies are neutron stars. Holes have a flat density, unless the population has one for them."""
        if self.table and self.is_joint:
            return self.table.ln_density(mass_1, mass_2)
        pairing = self.pairing_exponent * np.log(mass_2 / mass_1)
        if self.mass_function:
            return pairing + self.mass_function.ln_pair_density(mass_1, mass_2)
        return sum((self.ln_star_density((mass_1, mass_2)[body - 1]) for body in stars), pairing)

    def ln_star_density(self, mass: Array) -> Array:
        if own := self.table or self.mass_function:
            return own.ln_density(mass)
        if not self.means:
            return np.zeros_like(mass)
        scale = np.log(np.divide(self.fractions, self.widths) / np.sqrt(2 * np.pi))
        return np.logaddexp.reduce(scale - self._scores(mass) ** 2 / 2, axis=-1)

    def integral(self, mass: Array) -> Array:
        """A star's density, unless that is a table, integrated from the minimum mass."""
        if not self.means:
            return mass - self.minimum_mass
        below = ndtr(self._scores(np.array(self.minimum_mass)))
        return (ndtr(self._scores(mass)) - below) @ np.array(self.fractions)

    def mass_at(self, integral: Array) -> Array:
        """The inverse of `integral`, to about 1e-8 M☉."""
        return np.interp(integral, *self._inverse_table)

    def _scores(self, mass: Array) -> Array:
        return (mass[..., None] - np.array(self.means)) / np.array(self.widths)

    @cached_property
    def _inverse_table(self) -> tuple[Array, Array]:
        masses = np.linspace(self.minimum_mass, _HEAVIEST, 100_001)
        integral, first = np.unique(self.integral(masses), return_index=True)
        return integral, masses[first]


ASTROPHYSICAL = Population(pairing_exponent=PAIRING_EXPONENT, mass_function=MassFunction())
# Section II.3.2 of Wouters et al., arXiv:2511.22987.
UNIFORM = Population()
GAUSSIAN = Population(means=(1.33,), widths=(0.09,), fractions=(1.0,))
DOUBLE_GAUSSIAN = Population(means=(1.34, 1.80), widths=(0.07, 0.21), fractions=(0.65, 0.35))
