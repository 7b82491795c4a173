"""What the sampler is given: coordinates, and a likelihood on them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

import numpy as np
from scipy.special import ndtri

from npexp.arrays import Array, Columns, inside_unit_interval, ln_standard_normal


class NoSupportFound(Exception):
    """No draw had both prior weight and a likelihood."""


class Coordinates:
    """A base distribution of about unit variance, and the prior as a weight on it. Here both are standard normal.

    The attributes tell proposals of the target's shape. A wrong one costs efficiency, and changes no result.
    """

    angle: int | None = None
    """A column that is periodic on [−π, π)."""
    fold: int | None = None
    """A column whose sign hardly matters to the target."""
    shears: Sequence[tuple[int, Callable[[Array], Array]]] = ()
    """Columns that follow a linear function of some features of the points. No shear's features depend on its own
    column or on a later shear's."""

    def __init__(self, dimensions: int) -> None:
        self.dimensions = dimensions

    def from_unit(self, unit: Array) -> Array:
        return ndtri(inside_unit_interval(unit))

    def ln_base(self, points: Array) -> Array:
        return ln_standard_normal(points)

    def ln_prior(self, points: Array) -> Array:
        """Over the base. It is cheap, and −∞ where the likelihood must not be asked."""
        return np.zeros(len(points))

    def features(self, points: Array) -> dict[int, Array]:
        return {column: features(points) for column, features in self.shears}


class Target(ABC):
    """A likelihood, which may be a noisy but unbiased estimate. No method changes it: each returns another.

    A subclass needs only `space` and `__call__`. With the others it may be cheap while the posterior is unknown.
    """

    space: Coordinates

    @abstractmethod
    def __call__(self, points: Array, random: Array) -> Columns:
        """`ln_prior`, `ln_marginal` and any other columns, for allowed points and uniform [point, `random_numbers`]."""

    @property
    def random_numbers(self) -> int:
        return 0

    @property
    def exact(self) -> "Target | None":
        """A target in the same coordinates that this one stands in for. The evidence is corrected to that one's."""
        return None

    @property
    def rough(self) -> "tuple[Target, float] | None":
        """A cheaper target that predicts this one, and the share of this one's cost that it takes."""
        return None

    def reported(self, columns: Columns) -> list[Array]:
        """The quantities whose intervals must be steady."""
        return list(columns["point"].T)

    def guided(self, columns: Columns, weight: Array, power: float) -> "Target":
        """The same mean, with less noise near these evaluations, whose weights were tempered by this power."""
        return self

    def sharpened(self, draws: Columns, power: float | None) -> "Target":
        """Accurate enough near these draws for a posterior that is tempered by this power; with None, for a result."""
        return self

    def trimmed(self, batch: Columns) -> "Target":
        """Cheaper, by leaving out what does not matter to these weighted evaluations, its own or a rough one's."""
        return self

    def covers(self, columns: Columns, weight: Array) -> bool:
        """Whether what was trimmed does not matter to this posterior either."""
        return True
