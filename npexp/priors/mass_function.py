"""One mass function for neutron stars and black holes. Light to import."""

import math
from dataclasses import dataclass

import numpy as np

from npexp.arrays import Array
from npexp.errors import require

# The fit has no binary with a heavier body above the first mass and a lighter one below the second.
_UNPAIRED = (60.0, 2.5)


@dataclass(unsafe_hash=True)
class MassFunction:
    """Power law + Dip + Break (Fishbach, Essick and Holz, arXiv:2006.13178; Farah et al., arXiv:2111.03498).

    The defaults are the fit to GWTC-3 that the LVK's observing scenarios use (Kiendrebeogo et al. 2023, ApJ 958, 158).
    Masses are in M☉, in the source frame.
    """

    low_slope: float = -2.16
    high_slope: float = -1.46
    """Above the gap."""
    gap_start: float = 2.72
    gap_end: float = 6.13
    gap_depth: float = 0.97
    gap_sharpness: float = 50.0
    low_cut: float = 1.16
    low_sharpness: float = 50.0
    high_cut: float = 54.38
    high_sharpness: float = 4.91

    def __post_init__(self) -> None:
        require(
            all(map(math.isfinite, vars(self).values()))
            and 0 <= self.gap_depth <= 1
            and 0 < self.gap_start <= self.gap_end
            and min(self.low_cut, self.high_cut, self.gap_sharpness, self.low_sharpness, self.high_sharpness) > 0,
            "population.mass_function needs a gap_depth from 0 to 1, a gap that starts before it ends, and positive "
            "cuts and sharpnesses.",
        )

    def ln_density(self, mass: Array) -> Array:
        """Not normalised."""

        def ln_below(edge: float, sharpness: float) -> Array:
            return -np.logaddexp(0, sharpness * np.log(mass / edge))

        in_gap = np.exp(ln_below(self.gap_start, -self.gap_sharpness) + ln_below(self.gap_end, self.gap_sharpness))
        power_law = np.where(mass < self.gap_end, self.low_slope, self.high_slope) * np.log(mass / self.gap_end)
        cuts = ln_below(self.low_cut, -self.low_sharpness) + ln_below(self.high_cut, self.high_sharpness)
        return power_law + np.log1p(-self.gap_depth * in_gap) + cuts

    def ln_pair_density(self, mass_1: Array, mass_2: Array) -> Array:
        """Before the pairing function."""
        return np.where(self.pairs(mass_1, mass_2), self.ln_density(mass_1) + self.ln_density(mass_2), -np.inf)

    @staticmethod
    def pairs(mass_1: Array, mass_2: Array) -> Array:
        return (mass_1 <= _UNPAIRED[0]) | (mass_2 >= _UNPAIRED[1])


# What goes with that fit.
PAIRING_EXPONENT = 1.89
MASS_RANGE = (1.0, 100.0)
SPINS = {"neutron_star_spin": [0.0, 0.4], "black_hole_spin": [0.0, 0.99]}
