"""The limits of a hypothesis, and which of them a posterior rails against."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from npexp.arrays import Array, Columns
from npexp.inference.problem import Problem
from npexp.priors.common import CommonPriors
from npexp.priors.direct import DirectPrior
from npexp.priors.masses import black_holes_start_at_m_tov
from npexp.priors.prior import InformedPrior, Prior
from npexp.priors.uninformed import UniformTidesPrior, UninformedPrior

# Where a posterior has a peak, it rails if its density at the limit is this share of the peak's; and is cut at half.
_ZONES, _RAILING, _CUT = 8, 0.25, 0.5
# Spins and tides often keep their prior, so there the outer fifth of the prior must hold twice its due.
_OUTER, _PILED = 0.2, 0.4
# Stars break up near the first spin, and no hole exceeds one.
_FASTEST_STAR, _FASTEST_HOLE = 0.7, 0.99
_NEAR_M_TOV, _OUTERMOST_EOSS = 0.03, 0.02


@dataclass(frozen=True)
class Limit:
    parameter: str
    side: str
    """`lower` or `upper`."""
    value: float
    key: str
    """What sets it in the config."""
    artificial: bool = True
    """Whether it is a limit of mass or spin that nature does not have."""

    def excludes(self, values: Array) -> Array:
        return values > self.value if self.side == "upper" else values < self.value


def rails(problem: Problem, samples: Columns) -> list[dict[str, Any]]:
    """Each is a `Limit`, with `cuts` if it takes away so much that another answer may lie beyond it."""
    found = peaks_at([*mass_limits(problem.prior), *_window_limits(problem)], samples)
    for limit in (*spin_limits(problem.prior, problem.common), *_tide_limits(problem)):
        values, law = samples[limit.parameter], problem.common.priors.get(limit.parameter)
        level = law.cdf(values) if law else values / limit.value
        if np.ptp(values) and np.mean(level > 1 - _OUTER if limit.side == "upper" else level < _OUTER) > _PILED:
            found.append(asdict(limit) | {"cuts": True})
    direct = problem.direct or problem.prior
    return found + [asdict(limit) | {"cuts": False} for limit in _eos_rails(direct, samples)]


def peaks_at(limits: list[Limit], samples: Columns) -> list[dict[str, Any]]:
    """The `rails` among limits of parameters that data measure."""
    edges = [_edge_over_peak(samples[limit.parameter], limit) for limit in limits]
    return [asdict(limit) | {"cuts": edge > _CUT} for limit, edge in zip(limits, edges, strict=True) if edge > _RAILING]


def mass_limits(prior: Prior) -> list[Limit]:
    """But for M_TOV under an EOS set, which is no one number."""
    if not isinstance(prior, InformedPrior):
        return [Limit("mass_ratio", "lower", prior.minimum_mass_ratio, "population.minimum_mass_ratio")]
    source, population, limits = prior.source, prior.masses.population, []
    holes = [f"mass_{body}_source" for body in (1, 2) if body not in source.stars]
    stars = [f"mass_{body}_source" for body in source.stars]
    if holes:
        limits.append(Limit(holes[0], "upper", source.black_hole_range[1], "source.maximum_black_hole_mass"))
    if holes and not black_holes_start_at_m_tov(source, population):
        limits.append(Limit(holes[-1], "lower", source.black_hole_range[0], "source.minimum_black_hole_mass"))
    if stars:
        limits.append(Limit(stars[-1], "lower", population.minimum_mass, "population.minimum_mass"))
    if stars and isinstance(prior, UniformTidesPrior):
        limits.append(Limit(stars[0], "upper", float(prior.masses.m_tov[0]), "eos_set.maximum_mass"))
    return limits


def spin_limits(prior: Prior, common: CommonPriors) -> list[Limit]:
    limits = []
    for name, is_star in zip(("a_1", "a_2"), prior.source.neutron_stars, strict=True):
        low, high = (round(end, 9) for end in common.limits(name))
        key = f"common_priors.{'neutron_star' if is_star else 'black_hole'}_spin"
        limits.append(Limit(name, "upper", high, key, high < (_FASTEST_STAR if is_star else _FASTEST_HOLE)))
        limits += [Limit(name, "lower", low, key)] * (low > 0)
    return limits


def _window_limits(problem: Problem) -> list[Limit]:
    ranges = {
        "chirp_mass": (problem.event.chirp_mass, "event.chirp_mass", True),
        "luminosity_distance": (problem.common.limits("luminosity_distance"), "event.luminosity_distance", False),
        "geocent_time": (problem.common.limits("geocent_time"), "event.trigger_time", False),
    }
    return [
        Limit(name, side, float(value), key, artificial)
        for name, (ends, key, artificial) in ranges.items()
        for side, value in zip(("lower", "upper"), ends, strict=True)
    ]


def _tide_limits(problem: Problem) -> list[Limit]:
    prior = problem.prior
    if not isinstance(prior, UninformedPrior | UniformTidesPrior):
        return []
    key = "population.maximum_lambda"
    return [Limit(f"lambda_{body}", "upper", prior.maximum_lambda, key, False) for body in prior.source.stars]


def _eos_rails(direct: object, samples: Columns) -> list[Limit]:
    """Most of the posterior is at its own EOS's maximum mass, or on the set's stiffest or softest EOSs."""
    if not isinstance(direct, DirectPrior) or direct.eos_set.effective_size * _OUTERMOST_EOSS < 1:
        return []
    eos_set, eos, source, limits = direct.eos_set, samples["eos_index"].astype(int), direct.source, []
    for body, is_star in enumerate(source.neutron_stars, 1):
        name = f"mass_{body}_source"
        parted = is_star or black_holes_start_at_m_tov(source, direct.masses.population)
        if parted and np.mean(abs(samples[name] / eos_set.m_tov[eos] - 1) < _NEAR_M_TOV) > 0.5:
            m_tov = float(np.median(eos_set.m_tov[eos]))
            limits.append(Limit(name, "upper" if is_star else "lower", m_tov, "M_TOV of eos_set", False))
    if source.stars:
        body = source.stars[-1]
        order = direct.by_stiffness(float(np.median(samples[f"mass_{body}_source"])))
        level = np.zeros(len(eos_set))
        level[order] = np.cumsum(eos_set.weight[order]) - eos_set.weight[order] / 2
        for side, outermost in (("lower", level[eos] < _OUTERMOST_EOSS), ("upper", level[eos] > 1 - _OUTERMOST_EOSS)):
            if outermost.mean() > 0.5:
                limits.append(Limit("lambda_tilde", side, float(np.median(samples["lambda_tilde"])), "eos_set", False))
    return limits


def _edge_over_peak(values: Array, limit: Limit) -> float:
    zone = np.ptp(np.quantile(values, [0.05, 0.95])) / _ZONES
    if not zone:
        return 0.0
    zones, counts = np.unique(np.floor(abs(values - limit.value) / zone), return_counts=True)
    return float(counts[0] / counts.max()) if zones[0] == 0 else 0.0
