"""The agnostic prior of Table 3 in Wouters et al., arXiv:2511.22987."""

import numpy as np
from scipy.integrate import quad
from scipy.special import ndtr

from npexp.arrays import Array, Columns
from npexp.errors import require
from npexp.priors.binary import chirp_mass_per_mass_1, tidal_weights
from npexp.priors.populations import Population
from npexp.priors.prior import InformedPrior, Prior
from npexp.priors.random_pairs import mass_prior
from npexp.priors.sources import Source


class UninformedPrior(Prior):
    """Uniform in detector-frame masses, normalised inside the chirp-mass window; each Λ uniform."""

    source_frame = False

    def __init__(
        self,
        source: Source,
        chirp_mass: tuple[float, float],
        minimum_mass_ratio: float = 0.125,
        maximum_lambda: float = 5000.0,
    ) -> None:
        require(0 < minimum_mass_ratio < 1, "population.minimum_mass_ratio must lie between 0 and 1.")
        require(0 < maximum_lambda < np.inf, "population.maximum_lambda must be positive.")
        self.source, self.chirp_mass = source, chirp_mass
        self.minimum_mass_ratio, self.maximum_lambda = minimum_mass_ratio, maximum_lambda
        self.bounds = ((0.0, np.inf), (0.0, np.inf))
        over_mass_ratio = quad(lambda q: chirp_mass_per_mass_1(q) ** -2, minimum_mass_ratio, 1)[0]
        self._ln_area = np.log(over_mass_ratio * (chirp_mass[1] ** 2 - chirp_mass[0] ** 2) / 2)

    def ln_weight(self, mass_1: Array, mass_2: Array, latent: Array) -> Array:
        mass_ratio = mass_2 / mass_1
        chirp_mass = mass_1 * chirp_mass_per_mass_1(mass_ratio)
        inside = (self.minimum_mass_ratio <= mass_ratio) & (mass_ratio <= 1)
        inside &= (self.chirp_mass[0] <= chirp_mass) & (chirp_mass <= self.chirp_mass[1])
        return np.where(inside, -self._ln_area, -np.inf)

    def tides(self, mass_1: Array, mass_2: Array, latent: Array) -> Columns:
        return _uniform_tides(self.source, self.maximum_lambda, mass_1, mass_2, latent)


class UniformTidesPrior(InformedPrior):
    """A population's masses with each Λ uniform: the control that tells what the population alone does."""

    def __init__(
        self, source: Source, population: Population, maximum_mass: float = 2.5, maximum_lambda: float = 5000.0
    ) -> None:
        """`maximum_mass` parts neutron stars from black holes."""
        super().__init__(mass_prior(source, population, np.array([maximum_mass]), np.ones(1)))
        self.maximum_lambda = maximum_lambda

    @property
    def digest(self) -> str:
        return f"{super().digest} {self.maximum_lambda}"

    def tides(self, mass_1: Array, mass_2: Array, latent: Array) -> Columns:
        return _uniform_tides(self.source, self.maximum_lambda, mass_1, mass_2, latent)


def _uniform_tides(source: Source, maximum_lambda: float, mass_1: Array, mass_2: Array, latent: Array) -> Columns:
    if source.has_black_hole:
        return {f"lambda_{body}": (body in source.stars) * maximum_lambda * ndtr(latent[:, 0]) for body in (1, 2)}
    # Λ̃ is a weighted sum of two uniform numbers, so its density is a symmetric trapezoid.
    wide, narrow = tidal_weights(mass_2 / mass_1)
    tail = ndtr(-np.abs(latent[:, 0]))
    from_end = np.where(tail < narrow / (2 * wide), np.sqrt(2 * wide * narrow * tail), wide * tail + narrow / 2)
    total = np.where(latent[:, 0] < 0, from_end, wide + narrow - from_end)
    low, high = np.maximum(total - wide, 0) / narrow, np.minimum(total / narrow, 1)
    second = low + (high - low) * ndtr(latent[:, 1])
    first = np.clip((total - narrow * second) / wide, 0, 1)
    return {"lambda_1": maximum_lambda * first, "lambda_2": maximum_lambda * second}
