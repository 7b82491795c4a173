"""The exact density of a binary's source-frame masses, summed over an EOS set's maximum masses."""

from functools import cached_property

import numpy as np

from npexp.arrays import Array
from npexp.errors import require
from npexp.priors.populations import Population
from npexp.priors.sources import Source


class MassPrior:
    """For each EOS, neutron stars follow the population cut at M_TOV and renormalised; a black hole is
    uniform from M_TOV up. Two neutron stars are paired at random."""

    def __init__(self, source: Source, population: Population, m_tov: Array, weight: Array) -> None:
        self.source, self.population, self.m_tov, self.weight = source, population, m_tov, weight
        source.require_priors()
        lightest, heaviest = float(m_tov.min()), float(m_tov.max())
        held = population.integral(m_tov)
        require(
            (held > 0).all(),
            f"An EOS has a maximum mass of {lightest:.3f}, which leaves no room for the population: its "
            f"stars start at {population.minimum_mass}. Give that EOS zero weight.",
        )
        star_range = (population.minimum_mass, heaviest)
        if source.has_black_hole:
            top = source.maximum_black_hole_mass
            require(heaviest < top, f"source.maximum_black_hole_mass ({top}) must exceed M_TOV ({heaviest:.3f}).")
            self.bounds = ((lightest, top), star_range)
            self.eos_factor = weight / held / (top - m_tov)
        else:
            self.bounds = (star_range, star_range)
            self.eos_factor = 2 * weight / held**2

        order = np.argsort(m_tov, kind="stable")
        self._sorted_m_tov = m_tov[order]
        self._sorted_factor = self.eos_factor[order]
        # Each sum starts at the end where the rare masses are, so that tails keep their precision.
        self._factor_below = np.r_[0.0, np.cumsum(self._sorted_factor)]
        self._factor_above = np.r_[np.cumsum(self._sorted_factor[::-1])[::-1], 0.0]

    def m_tov_range(self, mass_1: Array, mass_2: Array) -> tuple[Array, Array]:
        """An EOS allows these masses if low <= M_TOV < high."""
        return (mass_2, mass_1) if self.source.has_black_hole else (mass_1, np.full_like(mass_1, np.inf))

    def allowed_factor(self, mass_1: Array, mass_2: Array) -> Array:
        """The sum of `eos_factor` over the EOSs that allow these masses."""
        low, high = (np.searchsorted(self._sorted_m_tov, end) for end in self.m_tov_range(mass_1, mass_2))
        below, above = self._factor_below, self._factor_above
        return np.where(below[high] < above[low], below[high] - below[low], above[low] - above[high])

    def ln_population_density(self, mass_1: Array, mass_2: Array) -> Array:
        """The factor of the density that no EOS changes."""
        inside = (self.population.minimum_mass <= mass_2) & (mass_2 <= mass_1) & (mass_1 <= self.bounds[0][1])
        stars = [mass for mass, is_star in zip((mass_1, mass_2), self.source.neutron_stars, strict=True) if is_star]
        with np.errstate(invalid="ignore"):
            return np.where(inside, sum(self.population.ln_density(mass) for mass in stars), -np.inf)

    def ln_density(self, mass_1: Array, mass_2: Array) -> Array:
        with np.errstate(divide="ignore"):
            ln_factor = np.log(np.maximum(self.allowed_factor(mass_1, mass_2), 0))
        return ln_factor + self.ln_population_density(mass_1, mass_2)

    def from_unit(self, unit_1: Array, unit_2: Array) -> tuple[Array, Array]:
        """Masses from uniform numbers by inverse distribution functions, heaviest neutron star first."""
        population = self.population
        if self.source.has_black_hole:
            mass_2 = population.mass_at(np.interp(unit_2, *self._heaviest_star_table))
            mass_2 = np.minimum(mass_2, self._sorted_m_tov[-1])
            return self._black_hole_mass(mass_2, unit_1), mass_2
        integral = np.sqrt(np.interp(unit_1, *self._heaviest_star_table))
        mass_1 = np.minimum(population.mass_at(integral), self._sorted_m_tov[-1])
        return mass_1, np.minimum(population.mass_at(unit_2 * integral), mass_1)

    @cached_property
    def _heaviest_star_table(self) -> tuple[Array, Array]:
        """The heaviest star's distribution function is piecewise linear in (population integral)^stars."""
        order = np.argsort(self.m_tov, kind="stable")
        knots = self.population.integral(self._sorted_m_tov) ** sum(self.source.neutron_stars)
        slope = np.cumsum((self.weight[order] / knots)[::-1])[::-1]
        distribution = np.cumsum(slope * np.diff(knots, prepend=0.0))
        return np.r_[0.0, distribution / distribution[-1]], np.r_[0.0, knots]

    @cached_property
    def _black_hole_table(self) -> tuple[Array, Array]:
        """Knots, and the integral of `_factor_below` up to each."""
        knots = np.r_[self._sorted_m_tov, self.source.maximum_black_hole_mass]
        return knots, np.r_[0.0, np.cumsum(self._factor_below[1:] * np.diff(knots))]

    def _black_hole_mass(self, mass_2: Array, unit: Array) -> Array:
        knots, area = self._black_hole_table
        first = np.searchsorted(self._sorted_m_tov, mass_2)

        def cumulative(knot: Array) -> Array:
            return area[knot] - area[first] - self._factor_below[first] * (knots[knot] - knots[first])

        low, high = first, np.full_like(first, len(knots) - 1)
        target = unit * cumulative(high)
        for _ in range(len(knots).bit_length()):
            middle = (low + high) // 2
            beyond = cumulative(middle) > target
            low, high = np.where(beyond, low, middle), np.where(beyond, middle, high)
        slope = self._factor_above[first] - self._factor_above[low + 1]
        step = (target - cumulative(low)) / np.maximum(slope, np.finfo(float).tiny)
        return np.clip(knots[low] + step, np.nextafter(knots[low], np.inf), knots[low + 1])
