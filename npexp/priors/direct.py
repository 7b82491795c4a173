"""A hypothesis as the sum over its EOS set: the truth that a flow approximates."""

import copy
from collections.abc import Callable
from functools import cached_property

import numba
import numpy as np
from scipy.special import ndtr

from npexp import storage
from npexp.arrays import Array, Columns
from npexp.eos.eos_set import EOSSet
from npexp.errors import InputError
from npexp.priors.populations import Population
from npexp.priors.prior import InformedPrior
from npexp.priors.random_pairs import mass_prior
from npexp.priors.sources import Source

_BLOCK = 128
_FEWEST_FOR_A_FLOW = 1.5


class DirectPrior(InformedPrior):
    """The first latent picks the EOS, among those that allow the masses, from soft to stiff.

    The second picks each star's branch where branches overlap. Draws carry `eos_index`, a row of the set.
    """

    def __init__(self, source: Source, population: Population, eos_set: EOSSet) -> None:
        self.eos_set = eos_set
        self._rows = np.flatnonzero(eos_set.weight > 0)
        super().__init__(mass_prior(source, population, eos_set.m_tov[self._rows], eos_set.weight[self._rows]))
        _require_no_gaps(eos_set, self._rows, population.minimum_mass)
        self._order = self._order_at(1.4)

    @property
    def digest(self) -> str:
        return super().digest + self.eos_set.digest

    @property
    def tidal_digest(self) -> str:
        """Of the masses and tides alone, which are all that a flow learns."""
        stars = self.eos_set.stars
        return storage.digest(super().digest, stars["mass"], stars["lambda"], self.eos_set.branch, self.eos_set.weight)

    @property
    def flow_can_fit(self) -> bool:
        """A few EOSs give a few sharp curves, which no smooth density resembles."""
        return bool(self.source.stars) and self.eos_set.effective_size >= _FEWEST_FOR_A_FLOW

    def mass_density_given(self, mass_1: float, mass_2: float, eos: Array) -> Array:
        """The density of these masses under each listed EOS alone."""
        pair = np.array([[mass_1], [mass_2]])
        (low, high), m_tov = self.masses.m_tov_range(*pair), self.eos_set.m_tov[eos]
        return ((low <= m_tov) & (m_tov < high)) * np.exp(self.masses.ln_population_density(*pair)) / self.held[eos]

    @cached_property
    def held(self) -> Array:
        """What each EOS of the set normalises the population by; infinite for those without weight."""
        return self._for_the_set(self.masses.held, np.inf)

    @cached_property
    def eos_probability(self) -> Array:
        """Of each EOS of the set under this hypothesis. A mass function favours those that give its source room."""
        return self._for_the_set(self.masses.eos_factor * self.masses.allowed, 0.0)

    def mean_under_each_eos(self, function: Callable[[Array, Array], Array]) -> Array:
        """See `MassPrior`; one for EOSs without weight."""
        return self._for_the_set(self.masses.mean_under_each_eos(function), 1.0)

    def _for_the_set(self, values: Array, otherwise: float) -> Array:
        result = np.full(len(self.eos_set), otherwise)
        result[self._rows] = values
        return result

    def focused_on(self, mass: float) -> "DirectPrior":
        focused = copy.copy(self)
        focused._order = self._order_at(mass)
        return focused

    def by_stiffness(self, mass: float) -> Array:
        """The rows of the EOSs that have weight, by their Λ at this mass."""
        return self._rows[self._order_at(mass)]

    def _order_at(self, mass: float) -> Array:
        masses = np.clip(mass, self.masses.population.minimum_mass, self.masses.m_tov)
        return np.argsort(self.eos_set.at_mass("lambda", masses, self._rows), kind="stable")

    def tides(self, mass_1: Array, mass_2: Array, latent: Array) -> Columns:
        masses, order = self.masses, self._order
        target = ndtr(latent[:, 0]) * masses.allowed_factor(mass_1, mass_2)
        rank = _rank_at(masses.m_tov[order], masses.eos_factor[order], *masses.m_tov_range(mass_1, mass_2), target)
        eos = self._rows[order[rank]]
        # 12 splits evenly between up to four branches, so the two choices are independent.
        choice = ndtr(latent[:, 1])
        return self.tides_on(eos, mass_1, mass_2, np.array([choice * 12 % 1, choice])) | {"eos_index": eos}

    def tides_on(self, eos: Array, mass_1: Array, mass_2: Array, branch_choices: Array) -> Columns:
        """NaN where a star is too heavy for its EOS."""
        return {
            f"lambda_{body}": self.eos_set.at_mass("lambda", mass, eos, choice)
            if body in self.source.stars
            else np.zeros(len(eos))
            for body, mass, choice in zip((1, 2), (mass_1, mass_2), branch_choices, strict=True)
        }


def _require_no_gaps(eos_set: EOSSet, rows: Array, minimum_mass: float) -> None:
    """Every mass from the population's minimum to M_TOV needs a stable star."""
    mass, branch = eos_set.stars["mass"][rows], eos_set.branch[rows]
    reach = np.fmax(np.fmax.accumulate(mass, axis=1)[:, :-1], minimum_mass)
    gap = ((branch[:, 1:] > branch[:, :-1]) & (mass[:, 1:] > reach)).any(axis=1)
    gap |= np.isnan(eos_set.at_mass("lambda", minimum_mass, rows))
    if gap.any():
        raise InputError(
            f"EOS number {rows[np.argmax(gap)] + 1} lacks stable stars somewhere between the population's "
            f"minimum mass, {minimum_mass}, and its maximum mass: extend its table, or give it zero weight."
        )


@numba.njit(cache=True, fastmath={"reassoc", "contract"})
def _rank_at(m_tov: Array, factor: Array, low: Array, high: Array, target: Array) -> Array:
    """Where the running sum of `factor`, over EOSs with low <= M_TOV < high, passes each target."""
    rank = np.zeros(len(target), np.int64)
    for i in range(len(target)):
        lowest, highest = low[i], high[i]
        left, chosen, left_at_chosen = target[i], 0, 0.0
        for start in range(0, len(m_tov), _BLOCK):
            masses, factors = m_tov[start : start + _BLOCK], factor[start : start + _BLOCK]
            total = 0.0
            for k in range(len(masses)):
                total += factors[k] * ((masses[k] >= lowest) & (masses[k] < highest))
            if total > 0:
                chosen, left_at_chosen = start, left
                left -= total
                if left < 0:
                    break
        for k in range(chosen, min(chosen + _BLOCK, len(m_tov))):
            if lowest <= m_tov[k] < highest:
                rank[i] = k
                left_at_chosen -= factor[k]
                if left_at_chosen < 0:
                    break
    return rank
