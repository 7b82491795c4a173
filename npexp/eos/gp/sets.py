"""EOS sets drawn from mixtures of processes, with equal odds for each composition."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from npexp.arrays import Array, Columns
from npexp.eos import units
from npexp.eos.constraints import Constraint, MaximumMassBound
from npexp.eos.drawing import Solved, draw_eos_set
from npexp.eos.eos_set import EOSSet
from npexp.eos.gp import tables
from npexp.eos.gp.conditioning import Conditioned, Ensemble, Hyperparameters
from npexp.eos.gp.families import Families
from npexp.eos.gp.hyperparameters import AGNOSTIC, WIDE, draw_hyperparameters, read_hyperparameters
from npexp.eos.structure import solve
from npexp.errors import require

log = logging.getLogger(__name__)

MINIMUM_M_TOV = 1.93
_BATCH = 512
_DEGREES = {"hadronic": 3, "hyperonic": 4, "quark": 5}
_LOW_DENSITY = 0.8 * units.NUCLEAR_DENSITY / units.G_PER_CM3
_SPURIOUS_MASS = 1.0
_EXAMPLES = 20
_CUT_NAME = f"M_TOV above {MINIMUM_M_TOV}"


@dataclass(frozen=True)
class Mixture:
    components: Sequence[Conditioned]

    def draw_phi(self, size: int, rng: np.random.Generator) -> Array:
        chosen = [self.components[i] for i in rng.integers(len(self.components), size=size)]
        return np.array([mean + factor @ rng.standard_normal(factor.shape[1]) for mean, factor in chosen])

    def draw_tables(self, size: int, rng: np.random.Generator) -> tuple[Array, Array, Array]:
        return tables.integrate(self.draw_phi(size, rng), *tables.draw_crusts(size, rng))


def solve_draws(pressure: Array, energy_density: Array, number_density: Array) -> Solved:
    """Stars from 0.8 of nuclear density up, as the paper counts branches. `spurious` marks heavy stars down there."""
    lightest = _LOW_DENSITY * units.G_PER_CM3 / units.BARYON_MASS
    stars, matter = solve(pressure, energy_density, number_density, first_density=lightest)
    low = stars["central_density"] < 1.001 * _LOW_DENSITY
    spurious = (low & (stars["mass"] >= _SPURIOUS_MASS)).any(axis=1)
    stars["mass"] = np.where(stars["central_density"] < 0.999 * _LOW_DENSITY, np.nan, stars["mass"])
    return stars, matter, {"spurious": spurious}


@dataclass(frozen=True)
class _NoSpuriousBranch:
    name: str = "no heavy stars below nuclear density"

    def ln_likelihood(self, eos_set: EOSSet) -> Array:
        return np.where(eos_set.labels["spurious"] | (eos_set.stars["mass"][:, 0] >= _SPURIOUS_MASS), -np.inf, 0.0)


def composition_mixture(
    composition: str,
    families: Families,
    beta: float,
    rng: np.random.Generator,
    published: Path | None,
    shared_points: bool,
) -> tuple[Mixture, list[Hyperparameters]]:
    members = list(families[composition].values())
    require(beta == 0 or len(members) > 1, f"Cross-validation needs two or more families, but {composition} has one.")
    settings, degree = (
        read_hyperparameters(published) if published and beta == 0 else ([], _DEGREES.get(composition, 3))
    )
    ensemble = Ensemble(members, degree, anchored=True, scatter_on_shared_points=shared_points)
    settings = settings or draw_hyperparameters(ensemble, WIDE if beta else AGNOSTIC, beta, rng)
    return Mixture([ensemble.conditioned(values, tables.X) for values in settings]), settings


def draw_gp_set(
    families: Families,
    beta: float,
    size: int = 30_000,
    seed: int = 0,
    agnostic_hyperparameters: Mapping[str, Path] | None = None,
    scatter_on_shared_points: bool = False,
) -> EOSSet:
    """At least `size` equally weighted EOSs that pass the paper's cuts. β = 0 is its agnostic prior, 1 its informed."""
    require(0 <= beta < np.inf, "eos_set.beta must not be negative.")
    cuts: list[Constraint] = [MaximumMassBound(_CUT_NAME, MINIMUM_M_TOV), _NoSpuriousBranch()]
    parts, details, examples = [], {}, []
    for composition in sorted(families):
        rng = np.random.default_rng([seed, *composition.encode()])
        with threadpool_limits(1):
            published = (agnostic_hyperparameters or {}).get(composition)
            mixture, settings = composition_mixture(
                composition, families, beta, rng, published, scatter_on_shared_points
            )

            def draw(rng: np.random.Generator, mixture: Mixture = mixture) -> Solved:
                return solve_draws(*mixture.draw_tables(_BATCH, rng))

            part = draw_eos_set(draw, cuts, max(-(-size // len(families)), 2), int(rng.integers(2**31)))
            examples.append(_examples(mixture, rng))
        parts.append(replace(part, labels={"composition": np.full(len(part), composition)}))
        details[composition] = {
            "families": len(families[composition]),
            "draws": part.diagnostics["draws"],
            "failed_draws": part.diagnostics["failed_draws"],
            "accepted_share": float(np.exp(part.diagnostics["ln_evidence"])),
            "median_hyperparameters": dict(
                zip(Hyperparameters._fields, np.median(settings, axis=0).tolist(), strict=True)
            ),
        }
    attachments = {f"example_{name}": np.concatenate([part[name] for part in examples]) for name in examples[0]}
    return replace(
        EOSSet.joined(parts),
        conditioned_on=(_CUT_NAME,),
        diagnostics={"compositions": details},
        attachments=attachments | _family_curves(families),
        drawn=True,
    )


def _examples(mixture: Mixture, rng: np.random.Generator) -> Columns:
    """A few draws from before the cuts, to show what those remove."""
    pressure, energy, density = mixture.draw_tables(_BATCH, rng)
    m_tov = np.fmax.reduce(solve_draws(pressure, energy, density)[0]["mass"], axis=1)
    return {"pressure": pressure[:_EXAMPLES], "energy_density": energy[:_EXAMPLES], "m_tov": m_tov[:_EXAMPLES]}


def _family_curves(families: Families) -> Columns:
    """Each family's mean φ as an EOS on the SLy crust, as far as its process reaches."""
    members = [process for group in families.values() for process in group.values()]
    phi = np.array([np.interp(tables.X, process.x, process.mean) for process in members])
    starts = np.maximum(np.exp([process.x[0] for process in members]), tables.MATCH_PRESSURE)
    pressure, energy, _ = tables.integrate(phi, np.zeros(len(members), int), starts)
    beyond = pressure / units.G_PER_CM3 > np.exp([[process.x[-1]] for process in members])
    return {"family_pressure": np.where(beyond, np.nan, pressure), "family_energy_density": energy}
