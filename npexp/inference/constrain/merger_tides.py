"""A merger as a constraint on the EOS, from a compact fit of its likelihood."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from npexp.arrays import Array
from npexp.eos.constraints import event_at, same_data
from npexp.eos.eos_set import EOSSet
from npexp.eos.mixtures import GaussianMixture
from npexp.errors import require
from npexp.priors.binary import chirp_mass_per_mass_1, lambda_tilde

_MASS_RATIOS = np.arange(0.4125, 1, 0.025)
_SAME_CHIRP_MASS = 0.01


def counted_twice(trigger_time: float, chirp_mass: float, names: Sequence[str], chirp_masses: Sequence[float]) -> bool:
    """Whether this merger is among the data of these names. Samples that do not tell their event are known by their
    source-frame `chirp_masses`."""
    named = any(same_data(event_at(trigger_time), name) for name in names)
    return named or any(abs(chirp_mass / mass - 1) < _SAME_CHIRP_MASS for mass in chirp_masses)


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
            masses = self.chirp_mass / chirp_mass_per_mass_1(q) * np.array([1, q])
            tides = (
                eos_set.at_mass("lambda", mass, branch_choice=eos_set.twin_choice(turn=number, body=body))
                for body, mass in enumerate(masses)
            )
            effective = lambda_tilde(q, *tides)
            total += sum(self.likelihood.density(np.full(len(total), at), effective) for at in (q, 2 - q))
        with np.errstate(divide="ignore"):
            return np.log(total * (_MASS_RATIOS[1] - _MASS_RATIOS[0]))
