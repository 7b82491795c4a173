"""A population whose parameters are unknown.

Its stars end at `heaviest_star`, which takes M_TOV's place. So the EOS limits that one parameter and no mass.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from npexp.arrays import Array, inside_unit_interval
from npexp.errors import InputError, require
from npexp.inference.hierarchical.grid import MassGrid
from npexp.inference.settings import PopulationPriors
from npexp.priors.binary import chirp_mass_of
from npexp.priors.mass_function import MASS_RANGE
from npexp.priors.masses import black_holes_start_at_m_tov
from npexp.priors.populations import Population
from npexp.priors.sources import Source

_OF_MIXTURES = ("means", "widths", "fractions")
_OF_MASS_FUNCTIONS = ("low_cut", "low_slope", "high_slope", "gap_start", "gap_end", "gap_depth")


@dataclass(frozen=True)
class PopulationModel:
    population: Population
    """Its form, and the values of the parameters that have no prior."""
    priors: PopulationPriors
    sources: tuple[Source, ...]
    largest_m_tov: float
    odds: Mapping[str, float] = field(default_factory=dict)
    largest_chirp_mass: float = np.inf
    """Of the detections that are listed."""

    def __post_init__(self) -> None:
        require(not self.population.table, "A population from a file has no parameters for task.infer_population.")
        self.priors.check()
        low, high = self.star_range
        require(
            self.population.minimum_mass < low <= high,
            "population_priors.heaviest_star must start above population.minimum_mass, and below the EOS set's "
            f"largest M_TOV, {self.largest_m_tov:.3f}.",
        )
        require(len(self._ranges) > 1 or low < high, "population_priors leaves no parameter to infer.")
        for source in self.sources:
            require(
                not self._follows_stars(source) or high < self._holes(source)[1],
                f"source.maximum_black_hole_mass must exceed the heaviest star, {high:.3f}.",
            )
        widest = np.array([name == "gap_start" for name in self.names], float)
        try:
            for corner in (widest, 1 - widest):
                self.at(self.from_unit(corner))
        except InputError as error:
            raise InputError(f"population_priors reaches a population that cannot be. {error}") from None

    @property
    def star_range(self) -> tuple[float, float]:
        """Of the heaviest star."""
        return self.priors.heaviest_star[0], min(self.priors.heaviest_star[1], self.largest_m_tov)

    @cached_property
    def _ranges(self) -> dict[str, tuple[slice, float, float]]:
        """By key: the place of its parameters, and their limits. The heaviest star is last."""
        peaks, ranges, start = len(self.population.means), {}, 0
        sizes = dict(zip(_OF_MIXTURES, (peaks, peaks, max(peaks - 1, 0)), strict=True))
        sizes |= dict.fromkeys(_OF_MASS_FUNCTIONS, int(bool(self.population.mass_function)))
        for key, size in (sizes | {"pairing_exponent": 1, "heaviest_star": 1}).items():
            limits = self.star_range if key == "heaviest_star" else getattr(self.priors, key)
            if size and limits:
                ranges[key], start = (slice(start, start + size), limits[0], limits[1]), start + size
        return ranges

    @cached_property
    def names(self) -> list[str]:
        return [
            f"{key}.{number}" if key in _OF_MIXTURES else key
            for key, (place, *_) in self._ranges.items()
            for number in range(place.stop - place.start)
        ]

    def from_unit(self, unit: Array) -> Array:
        """Flat priors. The means are in rising order, and the fractions sum to at most one."""
        values = inside_unit_interval(unit)
        for key, (place, low, high) in self._ranges.items():
            own = values[place]
            if key == "means":
                own = 1 - _remainders(own)
            own = low + (high - low) * own
            values[place] = -np.diff(_remainders(own), prepend=1.0) if key == "fractions" else own
        return values

    def at(self, values: Array) -> Population:
        """Without its heaviest star."""
        listed, population = values.tolist(), self.population
        own = {key: tuple(listed[place]) for key, (place, *_) in self._ranges.items() if key in _OF_MIXTURES}
        if "fractions" in own:
            own["fractions"] += (max(1 - sum(own["fractions"]), 1e-15),)
        single = {key: listed[place.start] for key, (place, *_) in self._ranges.items()}
        laws = {key: value for key, value in single.items() if key in _OF_MASS_FUNCTIONS}
        function = population.mass_function and replace(population.mass_function, **laws)
        pairing = single.get("pairing_exponent", population.pairing_exponent)
        return replace(population, **own, pairing_exponent=pairing, mass_function=function)  # type: ignore[arg-type]

    def star_prior(self, heaviest: Array, m_tov: Array) -> Array:
        """The density of the heaviest star under an EOS, which is flat up to M_TOV, over that of `from_unit`."""
        low, high = self.star_range
        room = (np.minimum(m_tov, high) - low) / (high - low) if low < high else 1.0
        return (heaviest <= m_tov) / np.maximum(room, 1e-12)

    def reference(self, source: Source) -> Source:
        """With the range of holes that any of the populations may have."""
        low, high = self._holes(source)
        return Source(source.name, high, low) if source.has_black_hole else Source(source.name)

    def bounds(self, source: Source) -> Array:
        """[heavier or lighter, low or high]."""
        stars = (self.population.minimum_mass, self.star_range[1])
        return np.array([stars if is_star else self._holes(source) for is_star in source.neutron_stars])

    def may_have(self, source: Source, first: Array, second: Array, listed: bool = True) -> Array:
        """Whether any of the populations has these masses, and if `listed`, among the detections that are."""
        (low_1, high_1), (low_2, high_2) = self.bounds(source)
        inside = (low_1 <= first) & (first <= high_1) & (low_2 <= second) & (second <= high_2)
        inside &= chirp_mass_of(first, second) <= (self.largest_chirp_mass if listed else np.inf)
        return inside & self.population.mass_function.pairs(first, second) if self.population.mass_function else inside

    @cached_property
    def grid(self) -> MassGrid:
        ends = np.array([self.bounds(source) for source in self.sources])
        return MassGrid.spanning(ends.min(), ends.max())

    def laws(self, values: Array, grid: MassGrid | None = None) -> Array:
        """[source, heavier or lighter, cell]. The product of two is the density of mergers, in a unit of its own."""
        grid, population = grid or self.grid, self.at(values)
        function, below = population.mass_function, grid.share_below(values[-1])
        density = np.exp(population.ln_star_density(grid.centres))
        stars = density * np.maximum(below - grid.share_below(population.minimum_mass), 0)
        pairing, laws = grid.centres**population.pairing_exponent, np.empty((len(self.sources), 2, len(grid)))
        for own, source in zip(laws, self.sources, strict=True):
            own[:] = stars
            if source.has_black_hole:
                low, high = self._holes(source)
                holes = grid.share_below(high) - (below if self._follows_stars(source) else grid.share_below(low))
                own[np.logical_not(source.neutron_stars)] = holes * density if function else holes
            own[0] /= pairing
            own[1] *= pairing
            own[0] *= self.odds.get(source.name, 1.0) / (1.0 if function else grid.pair_integral(*own) + 1e-300)
        return laws

    def _follows_stars(self, source: Source) -> bool:
        return black_holes_start_at_m_tov(source, self.population)

    def _holes(self, source: Source) -> tuple[float, float]:
        low, high = source.black_hole_range
        if self.population.mass_function and source.maximum_black_hole_mass is None:
            high = MASS_RANGE[1]
        return self.star_range[0] if self._follows_stars(source) else low, high


def _remainders(unit: Array) -> Array:
    """One less each of as many sorted uniform numbers."""
    return np.cumprod((1 - unit) ** (1 / np.arange(len(unit), 0, -1)))
