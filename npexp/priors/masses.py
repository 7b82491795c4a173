"""The density of a binary's source-frame masses, summed over an EOS set's maximum masses."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np

from npexp.arrays import Array
from npexp.errors import require
from npexp.priors.mass_function import MASS_RANGE
from npexp.priors.populations import Population
from npexp.priors.sources import Source

MassBounds = tuple[tuple[float, float], tuple[float, float]]
_EVEN_KNOTS, _EOS_KNOTS = 900, 300


def black_holes_start_at_m_tov(source: Source, population: Population) -> bool:
    parted = source.has_black_hole if population.mass_function else source.name == "nsbh" and not population.is_joint
    return parted and source.minimum_black_hole_mass is None


def has_share(source: Source, population: Population) -> bool:
    """Where M_TOV parts stars from holes, no hole is lighter than a star."""
    return not (source.name == "light_bh" and black_holes_start_at_m_tov(source, population))


class MassPrior:
    """Neutron stars follow the population and black holes are uniform, times the pairing function. Each EOS cuts that
    at its maximum mass, and renormalises it. Under a mass function the source is a region of the joint prior of EOS
    and masses, and is normalised once. Integrals and draws use a fine grid; see also `RandomPairs`."""

    def __init__(self, source: Source, population: Population, m_tov: Array, weight: Array) -> None:
        require(has_share(source, population), "Under a mass function no black hole is lighter than a neutron star.")
        if population.mass_function and source.maximum_black_hole_mass is None:
            source = replace(source, maximum_black_hole_mass=MASS_RANGE[1])
        if population.table and population.odds is not None and source.has_black_hole:
            source = replace(
                source, maximum_black_hole_mass=source.maximum_black_hole_mass or population.table.limits[1]
            )
        self.source, self.population, self.m_tov, self.weight = source, population, m_tov, weight
        lightest, heaviest = float(m_tov.min()), float(m_tov.max())
        self._tied, holes = black_holes_start_at_m_tov(source, population), source.black_hole_range
        if self._tied:
            require(
                heaviest < holes[1], f"source.maximum_black_hole_mass ({holes[1]}) must exceed M_TOV ({heaviest:.3f})."
            )
            holes = (lightest, holes[1])
        first, second = ((population.minimum_mass, heaviest) if star else holes for star in source.neutron_stars)
        self.bounds: MassBounds = ((max(first[0], second[0]), first[1]), (second[0], min(first[1], second[1])))
        require(
            all(low < high for low, high in self.bounds),
            f"No {source.name} has a heavier body in {list(first)} M☉ and a lighter one in {list(second)} M☉.",
        )
        self._order = np.argsort(m_tov, kind="stable")
        self._sorted_m_tov = m_tov[self._order]
        self.allowed = self._allowed()
        """For each EOS, the integral of the population's density over the masses that it allows."""
        self.held = np.full(len(m_tov), weight @ self.allowed) if population.mass_function else self.allowed
        """What each EOS's density is divided by."""
        require(
            (self.held > 0).all(),
            f"An EOS has a maximum mass of {m_tov[np.argmin(self.allowed)]:.3f}, which leaves no room for the "
            f"population: its stars start at {population.minimum_mass}. Give that EOS zero weight.",
        )
        self.eos_factor = weight / self.held
        # Each sum starts at the end where the rare masses are, so that tails keep their precision.
        self._factor_below = np.r_[0.0, np.cumsum(self.eos_factor[self._order])]
        self._factor_above = np.r_[np.cumsum(self.eos_factor[self._order][::-1])[::-1], 0.0]

    @cached_property
    def odds(self) -> float | None:
        """The source's share of all mergers, if the population tells. Stated limits on the holes leave some out."""
        if not self.population.mass_function:
            return self.population.odds
        lightest = self.population.minimum_mass
        whole = MassPrior(Source("bbh", MASS_RANGE[1], lightest), self.population, self.m_tov[:1], np.ones(1))
        return float(self.held[0] / whole.held[0])

    def m_tov_range(self, mass_1: Array, mass_2: Array) -> tuple[Array, Array]:
        """An EOS allows these masses if low <= M_TOV < high."""
        stars = self.source.stars
        low = (mass_1, mass_2)[stars[0] - 1] if stars else np.zeros_like(mass_1)
        lightest_hole = mass_1 if stars else mass_2
        return low, lightest_hole if self._tied else np.full_like(mass_1, np.inf)

    def allowed_share(self, mass_1: Array, mass_2: Array) -> Array:
        """The set's weight in EOSs under which the population has these masses."""
        below = np.r_[0.0, np.cumsum(self.weight[self._order])]
        low, high = (np.searchsorted(self._sorted_m_tov, end) for end in self.m_tov_range(mass_1, mass_2))
        return np.maximum(below[high] - below[low], 0) * np.isfinite(self.ln_population_density(mass_1, mass_2))

    def allowed_factor(self, mass_1: Array, mass_2: Array) -> Array:
        """The sum of `eos_factor` over the EOSs that allow these masses."""
        low, high = (np.searchsorted(self._sorted_m_tov, end) for end in self.m_tov_range(mass_1, mass_2))
        below, above = self._factor_below, self._factor_above
        return np.where(below[high] < above[low], below[high] - below[low], above[low] - above[high])

    def inside_bounds(self, mass_1: Array, mass_2: Array) -> Array:
        (low_1, high_1), (low_2, high_2) = self.bounds
        return (low_1 <= mass_1) & (mass_1 <= high_1) & (low_2 <= mass_2) & (mass_2 <= np.minimum(mass_1, high_2))

    def ln_population_density(self, mass_1: Array, mass_2: Array) -> Array:
        """The factor of the density that no EOS changes."""
        with np.errstate(invalid="ignore", divide="ignore"):
            ln_density = self.population.ln_pair_density(mass_1, mass_2, self.source.stars)
        return np.where(self.inside_bounds(mass_1, mass_2), ln_density, -np.inf)

    def ln_density(self, mass_1: Array, mass_2: Array) -> Array:
        with np.errstate(divide="ignore"):
            ln_factor = np.log(np.maximum(self.allowed_factor(mass_1, mass_2), 0))
        return ln_factor + self.ln_population_density(mass_1, mass_2)

    def mean_under_each_eos(self, function: Callable[[Array, Array], Array]) -> Array:
        """The integral of a function of both masses against each EOS's density."""
        _, (first, second), shares = self._grid
        mean = self._allowed_sums(shares * function(first, second)) / np.maximum(self._allowed_sums(shares), 1e-300)
        return mean * self.allowed / self.held

    def from_unit(self, unit_1: Array, unit_2: Array) -> tuple[Array, Array]:
        """Masses from uniform numbers, by inverse distribution functions."""
        (knots, centres, _), (marginal, conditionals) = self._grid, self._distributions
        count = np.arange(len(knots))
        place = np.interp(unit_1, marginal, count)
        row = np.minimum(place.astype(int), len(knots) - 2)
        column_place = np.interp(2 * row + unit_2, conditionals, np.arange(len(conditionals))) - row * len(knots)
        drawn = np.sort([np.interp(at, count, knots) for at in (place, column_place)], axis=0)[::-1]
        # A cell's corner can lie beyond an EOS's limit that its centre is within.
        cell = (row, np.minimum(column_place.astype(int), len(knots) - 2))
        mass_1, mass_2 = np.where(np.isfinite(self.ln_density(*drawn)), drawn, [centre[cell] for centre in centres])
        return mass_1, mass_2

    def _allowed(self) -> Array:
        return self._allowed_sums(self._grid[2])

    @cached_property
    def _grid(self) -> tuple[Array, list[Array], Array]:
        """Knots for both masses; and for cells [heavier, lighter], their masses and share of the population."""
        ends = np.ravel(self.bounds)
        steps = np.quantile(self._sorted_m_tov, np.linspace(0, 1, _EOS_KNOTS), method="nearest")
        knots = np.unique(np.r_[np.geomspace(ends.min(), ends.max(), _EVEN_KNOTS)[1:-1], ends, steps])
        widths = np.diff(knots)
        middles = knots[:-1] + widths / 2
        areas = np.outer(widths, widths) - np.diag(widths**2) / 2
        shares = areas * np.exp(self.ln_population_density(middles[:, None], middles))
        return knots, list(np.broadcast_arrays(middles[:, None], middles)), shares

    @cached_property
    def _distributions(self) -> tuple[Array, Array]:
        """At the knots: the heavier mass's, and end to end those of the lighter in each row, each raised by two."""
        _, centres, shares = self._grid
        within = np.pad((shares * np.maximum(self.allowed_factor(*centres), 0)).cumsum(axis=1), ((0, 0), (1, 0)))
        marginal = np.r_[0.0, within[:, -1].cumsum()]
        conditionals = within / np.maximum(within[:, -1:], np.finfo(float).tiny) + 2 * np.arange(len(within))[:, None]
        return marginal / marginal[-1], conditionals.ravel()

    def _allowed_sums(self, shares: Array) -> Array:
        """For each EOS, over the cells that it allows."""
        below = np.pad(shares.cumsum(axis=0).cumsum(axis=1), ((1, 0), (1, 0)))
        stars = self.source.stars
        if not stars:
            at_knots = below[-1, -1] - self._tied * below[-1]
        else:
            at_knots = below[:, -1] if stars[0] == 1 else below[-1] - self._tied * np.diag(below)
        return np.interp(self.m_tov, self._grid[0], at_knots)
