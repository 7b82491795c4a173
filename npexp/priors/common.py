"""Priors that all hypotheses share: spins, orientation, distance, sky and time (Table 3 of arXiv:2511.22987)."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import bilby
import numpy as np

from npexp.arrays import inside_unit_interval
from npexp.errors import InputError, require
from npexp.priors.sources import Source

_TIME_HALF_WIDTH = 0.1
_TURN = (0.0, 2 * np.pi)
_ANYTHING = (-np.inf, np.inf)
# Name: bilby's distribution, its default limits, and the physical limits.
_FAMILIES: dict[str, tuple[str, tuple[float, float], tuple[float, float]]] = {
    "a_1": ("Uniform", (0.0, 1.0), (0.0, 1.0)),
    "a_2": ("Uniform", (0.0, 1.0), (0.0, 1.0)),
    "tilt_1": ("Sine", (0.0, np.pi), (0.0, np.pi)),
    "tilt_2": ("Sine", (0.0, np.pi), (0.0, np.pi)),
    "phi_12": ("Uniform", _TURN, _ANYTHING),
    "phi_jl": ("Uniform", _TURN, _ANYTHING),
    "theta_jn": ("Sine", (0.0, np.pi), (0.0, np.pi)),
    "luminosity_distance": ("UniformComovingVolume", (1.0, 1e5), (0.0, 1e5)),
    "ra": ("Uniform", _TURN, _ANYTHING),
    "dec": ("Cosine", (-np.pi / 2, np.pi / 2), (-np.pi / 2, np.pi / 2)),
    "psi": ("Uniform", (0.0, np.pi), _ANYTHING),
    "phase": ("Uniform", _TURN, _ANYTHING),
    "geocent_time": ("Uniform", _ANYTHING, _ANYTHING),
}
_SPIN_DEFAULTS = {"neutron_star_spin": (0.0, 0.05), "black_hole_spin": (0.0, 0.99)}
_PERIODIC = ("phi_12", "phi_jl", "ra", "psi", "phase")


@dataclass(frozen=True)
class CommonPriors:
    priors: dict[str, Any]
    """bilby priors, by parameter."""
    specification: dict[str, Any]
    """The same as plain data."""

    @classmethod
    def build(
        cls,
        source: Source,
        trigger_time: float,
        luminosity_distance: tuple[float, float],
        overrides: Mapping[str, Any] | None = None,
    ) -> "CommonPriors":
        """An override is a number (fixed), `[low, high]` (the same law between new limits), a mapping of a bilby
        `distribution` with its arguments, or None. `neutron_star_spin` and `black_hole_spin` stand for `a_1` and `a_2`.
        """
        given = {name: value for name, value in (overrides or {}).items() if value is not None}
        known = [*_FAMILIES, *_SPIN_DEFAULTS]
        for name in given:
            require(name in known, f"Unknown common prior {name}; choose from {', '.join(known)}.")
        specification: dict[str, Any] = {name: limits for name, (_, limits, _) in _FAMILIES.items()}
        for name, is_star in zip(("a_1", "a_2"), source.neutron_stars, strict=True):
            kind = "neutron_star_spin" if is_star else "black_hole_spin"
            specification[name] = given.get(kind, _SPIN_DEFAULTS[kind])
        specification["luminosity_distance"] = luminosity_distance
        specification["geocent_time"] = (trigger_time - _TIME_HALF_WIDTH, trigger_time + _TIME_HALF_WIDTH)
        specification |= {name: value for name, value in given.items() if name in _FAMILIES}
        as_text = {name: json.dumps(value, sort_keys=True) for name, value in specification.items()}
        return cls(
            {name: _make_prior(name, text) for name, text in as_text.items()},
            {name: json.loads(text) for name, text in as_text.items()},
        )

    def with_gaussians(self, laws: Mapping[str, tuple[float, float]]) -> "CommonPriors":
        """With further parameters, each of this mean and width."""
        priors = {name: bilby.core.prior.Gaussian(*law, name=name) for name, law in laws.items()}
        return CommonPriors(self.priors | priors, self.specification | dict(laws))

    def replaced(self, name: str, law: Any) -> "CommonPriors":
        return CommonPriors(self.priors | {name: _make_prior(name, json.dumps(law))}, self.specification | {name: law})

    def is_isotropic(self, name: str) -> bool:
        """Whether an angle keeps its default prior."""
        return self.specification[name] == list(_FAMILIES[name][1])

    def limits(self, name: str) -> tuple[float, float]:
        return _limits(self.priors[name])


def _limits(prior: Any) -> tuple[float, float]:
    """Finite even for a Gaussian, which is followed to eight widths."""
    low, high = np.broadcast_to(prior.rescale(inside_unit_interval(np.array([0.0, 1.0]))), 2)
    return float(low), float(high)


@lru_cache(maxsize=256)
def _make_prior(name: str, text: str) -> Any:
    family, default_limits, (lowest, highest) = _FAMILIES[name]
    value = json.loads(text)
    if isinstance(value, list):
        require(
            len(value) == 2
            and all(isinstance(end, int | float) for end in value)
            and lowest <= value[0] < value[1] <= highest,
            f"The prior on {name} must be [low, high] with {lowest:g} <= low < high <= {highest:g}, not {text}.",
        )
        periodic = name in _PERIODIC and value == list(default_limits)
        arguments = {"minimum": value[0], "maximum": value[1], "boundary": "periodic" if periodic else None}
    elif isinstance(value, dict):
        arguments = value
        family = str(arguments.pop("distribution", None))
    else:
        require(
            isinstance(value, int | float),
            f"The prior on {name} must be a number, [low, high] or a mapping, not {text}.",
        )
        family, arguments = "DeltaFunction", {"peak": float(value)}
    distribution: Any = getattr(bilby.core.prior, family, None) or getattr(bilby.gw.prior, family, None)
    require(
        isinstance(distribution, type) and issubclass(distribution, bilby.core.prior.Prior),
        f"The prior on {name} needs the name of a bilby prior, such as Gaussian, as `distribution`; it has {family}.",
    )
    try:
        prior = distribution(name=name, **arguments)
        low, high = _limits(prior)
    except (TypeError, ValueError, OSError) as error:
        raise InputError(f"The prior on {name} cannot be built from {text}: {error}") from error
    require(
        lowest <= low <= high <= highest and np.isfinite(high - low) and (name != "luminosity_distance" or low > 0),
        f"The prior on {name} reaches from {low:g} to {high:g}, beyond the physical range {lowest:g} to {highest:g}. "
        "Cut it, as TruncatedGaussian does.",
    )
    return prior
