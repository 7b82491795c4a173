"""Mass distributions of neutron stars, before an EOS cuts them at its maximum mass."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtr

from npexp.arrays import Array
from npexp.errors import require

_HEAVIEST = 6.0


@dataclass(frozen=True)
class Population:
    """A mixture of Gaussians in source-frame mass (M☉), or flat if it has none. Not normalised."""

    means: tuple[float, ...] = ()
    widths: tuple[float, ...] = ()
    fractions: tuple[float, ...] = ()
    minimum_mass: float = 1.0

    def __post_init__(self) -> None:
        require(
            len(self.means) == len(self.widths) == len(self.fractions),
            "A population needs as many widths and fractions as means.",
        )
        require(
            all(0 < value < np.inf for value in (*self.means, *self.widths, *self.fractions, self.minimum_mass)),
            "A population's means, widths, fractions and minimum mass must be positive.",
        )

    def ln_density(self, mass: Array) -> Array:
        if not self.means:
            return np.zeros_like(mass)
        scale = np.log(np.divide(self.fractions, self.widths) / np.sqrt(2 * np.pi))
        return np.logaddexp.reduce(scale - self._scores(mass) ** 2 / 2, axis=-1)

    def integral(self, mass: Array) -> Array:
        """The density integrated from the minimum mass."""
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


# Section II.3.2 of Wouters et al., arXiv:2511.22987.
UNIFORM = Population()
GAUSSIAN = Population(means=(1.33,), widths=(0.09,), fractions=(1.0,))
DOUBLE_GAUSSIAN = Population(means=(1.34, 1.80), widths=(0.07, 0.21), fractions=(0.65, 0.35))
