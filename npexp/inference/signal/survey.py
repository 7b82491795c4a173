"""Where an event's signal lies, whatever the hypothesis: a fit of any masses and spins, without tides."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from npexp import storage
from npexp.arrays import Array, Columns
from npexp.gw.event import XP_MATTER, Event
from npexp.gw.fast_likelihood import FastLikelihood
from npexp.inference.exploration import Exploration, exploration_space
from npexp.inference.findings.doubts import CLEAR_SIGNAL
from npexp.inference.findings.limits import mass_limits, spin_limits
from npexp.inference.target.binaries import time_prior
from npexp.priors.common import CommonPriors
from npexp.priors.mass_function import PAIRING_EXPONENT, MassFunction
from npexp.priors.prior import InformedPrior, Prior
from npexp.priors.sources import Source
from npexp.weights import normalised, resample

FILE_KIND = "survey"
SOURCE = Source("bbh")
_DRAWS, _EXTRINSIC_DRAWS = 64, 4096
OWN_SPINS = ("neutron_star_spin", "black_hole_spin", "a_1", "a_2")
# Bodies below the mass function's cut get this share of its density at a typical star, so that data can ask for them.
_TYPICAL_STAR, _LIGHTER_SHARE = 1.3, 1e-3


def surveyed(event: Event, overrides: Mapping[str, Any] | None = None) -> tuple[Event, Source, CommonPriors]:
    """What to explore for a survey. Of the `overrides` of the common priors, those of the spins' sizes are left out."""
    kept = {name: law for name, law in (overrides or {}).items() if name not in OWN_SPINS}
    common = CommonPriors.build(SOURCE, event.trigger_time, event.luminosity_distance, kept)
    return replace(event, waveform=XP_MATTER), SOURCE, common


@dataclass(frozen=True)
class Survey:
    draws: Columns
    """From the posterior under the astrophysical mass function."""
    ln_bayes_factor: float
    """Rough, and under the uninformed prior."""

    @classmethod
    def of(cls, event: Event, source: Source, common: CommonPriors, exploration: Exploration) -> "Survey":
        """The first three are those of `surveyed`."""
        space, rng = exploration_space(event, source, common), np.random.default_rng(0)
        found = space.masses(exploration.points)
        masses = [found[f"mass_{body}"] / (1 + found["redshift"]) for body in (1, 2)]
        ln_prior = _ln_pair_density(*masses) + found["ln_prior"] - 2 * np.log1p(found["redshift"])
        rows = resample(normalised(exploration.ln_weight + ln_prior), _DRAWS, rng)
        binaries = space.binaries(exploration.points[rows])[1]
        with threadpool_limits(1):
            likelihood = FastLikelihood.around(event, binaries, time_prior(common, event))
            fit = replace(likelihood, draws=_EXTRINSIC_DRAWS)(binaries, rng.random((_DRAWS, likelihood.random_numbers)))
        draws = {"mass_1_source": masses[0][rows], "mass_2_source": masses[1][rows]}
        draws |= {"a_1": binaries["a_1"], "a_2": binaries["a_2"], "log_likelihood": fit["log_likelihood"]}
        return cls(draws, exploration.ln_evidence)

    @classmethod
    def of_samples(cls, masses: Array, weight: Array) -> "Survey":
        """From source-frame masses [n, 2] whose weights follow the likelihood. They are taken to be of a signal."""
        first, second = masses[
            resample(weight * normalised(_ln_pair_density(*masses.T)), _DRAWS, np.random.default_rng(0))
        ].T
        return cls({"mass_1_source": first, "mass_2_source": second, "log_likelihood": np.zeros(_DRAWS)}, CLEAR_SIGNAL)

    def against(self, prior: Prior, common: CommonPriors) -> dict[str, Any]:
        """How far an informed hypothesis reaches the signal, as `doubts` reads it."""
        draws = self.draws
        assert isinstance(prior, InformedPrior)
        limits = [
            asdict(limit) | {"excluded": float(limit.excludes(draws[limit.parameter]).mean())}
            for limit in (*mass_limits(prior), *spin_limits(prior, common))
            if limit.parameter in draws
        ]
        return {
            "ln_bayes_factor": self.ln_bayes_factor,
            **{name: float(np.nanmedian(draws[name])) for name in ("mass_1_source", "mass_2_source", "log_likelihood")},
            "covered": prior.masses.allowed_share(draws["mass_1_source"], draws["mass_2_source"]).round(2).tolist(),
            "limits": [limit for limit in limits if limit["excluded"] and limit["artificial"]],
        }

    def save(self, path: str | Path) -> None:
        storage.save(path, FILE_KIND, {"ln_bayes_factor": self.ln_bayes_factor}, self.draws)

    @classmethod
    def load(cls, path: str | Path) -> "Survey":
        with storage.opened(path, FILE_KIND) as (header, draws):
            return cls(draws, header["ln_bayes_factor"])


def _ln_pair_density(mass_1: Array, mass_2: Array) -> Array:
    return _ln_mass_density(mass_1) + _ln_mass_density(mass_2) + PAIRING_EXPONENT * np.log(mass_2 / mass_1)


def _ln_mass_density(mass: Array) -> Array:
    function = MassFunction()
    floor = function.ln_density(np.array(_TYPICAL_STAR)) + np.log(_LIGHTER_SHARE)
    return np.logaddexp(function.ln_density(mass), np.where(mass < _TYPICAL_STAR, floor, -np.inf))
