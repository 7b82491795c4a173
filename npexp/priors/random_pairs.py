"""The first paper's mass priors, whose integrals and draws are exact."""

from functools import cached_property

import numba
import numpy as np

from npexp.arrays import Array
from npexp.priors.masses import MassPrior, black_holes_start_at_m_tov
from npexp.priors.populations import Population
from npexp.priors.sources import Source


def mass_prior(source: Source, population: Population, m_tov: Array, weight: Array) -> MassPrior:
    exact = source.name == "bns" or black_holes_start_at_m_tov(source, population)
    exact = exact and not (population.pairing_exponent or population.table or population.mass_function)
    return (RandomPairs if exact else MassPrior)(source, population, m_tov, weight)


class RandomPairs(MassPrior):
    """Two neutron stars paired at random, or one with a black hole that is uniform from M_TOV up."""

    def _allowed(self) -> Array:
        stars = np.maximum(self.population.integral(self.m_tov), 0)
        return stars * (self.source.black_hole_range[1] - self.m_tov if self._tied else stars / 2)

    def from_unit(self, unit_1: Array, unit_2: Array) -> tuple[Array, Array]:
        """The heaviest neutron star is drawn first."""
        population, heaviest = self.population, self._sorted_m_tov[-1]
        if self._tied:
            mass_2 = np.minimum(population.mass_at(np.interp(unit_2, *self._heaviest_star_table)), heaviest)
            return _black_hole_mass(
                mass_2, unit_1, self._factor_below, self._factor_above, *self._black_hole_table
            ), mass_2
        integral = np.sqrt(np.interp(unit_1, *self._heaviest_star_table))
        mass_1 = np.minimum(population.mass_at(integral), heaviest)
        return mass_1, np.minimum(population.mass_at(unit_2 * integral), mass_1)

    @cached_property
    def _heaviest_star_table(self) -> tuple[Array, Array]:
        """The heaviest star's distribution function is piecewise linear in (population integral)^stars."""
        knots = self.population.integral(self._sorted_m_tov) ** len(self.source.stars)
        slope = np.cumsum((self.weight[self._order] / knots)[::-1])[::-1]
        distribution = np.cumsum(slope * np.diff(knots, prepend=0.0))
        return np.r_[0.0, distribution / distribution[-1]], np.r_[0.0, knots]

    @cached_property
    def _black_hole_table(self) -> tuple[Array, Array]:
        """Knots, and the integral of `_factor_below` up to each."""
        knots = np.r_[self._sorted_m_tov, self.source.black_hole_range[1]]
        return knots, np.r_[0.0, np.cumsum(self._factor_below[1:] * np.diff(knots))]


@numba.njit(cache=True)
def _black_hole_mass(mass_2: Array, unit: Array, below: Array, above: Array, knots: Array, area: Array) -> Array:
    result = np.empty(len(unit))
    for i in range(len(unit)):
        first = np.searchsorted(knots, mass_2[i])
        low, high, reached = first, len(knots) - 1, 0.0
        target = unit[i] * (area[high] - area[first] - below[first] * (knots[high] - knots[first]))
        while high - low > 1:
            middle = (low + high) // 2
            value = area[middle] - area[first] - below[first] * (knots[middle] - knots[first])
            low, high, reached = (low, middle, reached) if value > target else (middle, high, value)
        step = (target - reached) / max(above[first] - above[low + 1], 1e-300)
        result[i] = min(max(knots[low] + step, np.nextafter(knots[low], np.inf)), knots[low + 1])
    return result
