"""A merger as a constraint on the EOS, from a compact fit of its likelihood."""

from dataclasses import dataclass

import numpy as np

from npexp.arrays import Array
from npexp.eos.eos_set import EOSSet
from npexp.eos.mixtures import GaussianMixture
from npexp.errors import require
from npexp.priors.binary import chirp_mass_per_mass_1, lambda_tilde

_MASS_RATIOS = np.arange(0.4125, 1, 0.025)


@dataclass(frozen=True)
class MergerTides:
    """Two stars of this source-frame chirp mass, with a likelihood of their mass ratio and Λ̃ that is mirrored at q = 1.
    Their masses are a priori flat, and the same for every EOS."""

    name: str
    chirp_mass: float
    likelihood: GaussianMixture

    def __post_init__(self) -> None:
        require(0.5 < self.chirp_mass < 4, f"{self.name}: chirp_mass must be in M☉, from 0.5 to 4.")

    def ln_likelihood(self, eos_set: EOSSet) -> Array:
        total = np.zeros(len(eos_set))
        for number, q in enumerate(_MASS_RATIOS.tolist()):
            heavier, choice = self.chirp_mass / chirp_mass_per_mass_1(q), number * 0.618034 % 1
            tides = (eos_set.at_mass("lambda", mass, branch_choice=choice) for mass in (heavier, q * heavier))
            effective = lambda_tilde(q, *tides)
            total += sum(self.likelihood.density(np.full(len(total), at), effective) for at in (q, 2 - q))
        with np.errstate(divide="ignore"):
            return np.log(total * (_MASS_RATIOS[1] - _MASS_RATIOS[0]))
