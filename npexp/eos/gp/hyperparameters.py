"""Choosing hyperparameters by the cross-validation likelihood: the best, or draws at an inverse temperature."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.optimize import direct

from npexp.arrays import Array
from npexp.eos.gp.conditioning import Ensemble, Hyperparameters
from npexp.errors import require
from npexp.progress import progress_bar
from npexp.text_table import read_table
from npexp.weights import normalised, resample, tempering_power

_PLAIN_DRAWS, _PARTICLES = 256, 40
_OPTIMISER_CALLS = 60
_MOST_STAGES, _FINAL_MOVES = 40, 3
_LINEAR = np.array([False, True, False, False])


@dataclass(frozen=True)
class Hyperprior:
    """Uniform in the length and in the logs of the others, as in the paper."""

    low: Hyperparameters
    high: Hyperparameters
    loose: bool = False
    """Keep only σ_obs² + m² ≥ 2σ², where the process does not collapse onto its members (Appendix A)."""

    def at(self, unit: Array) -> Hyperparameters:
        low, high = np.array(self.low), np.array(self.high)
        return Hyperparameters(*np.where(_LINEAR, low + (high - low) * unit, low * (high / low) ** unit).tolist())

    def allows(self, unit: Array) -> bool:
        sigma, _, sigma_obs, multiplier = self.at(unit)
        return bool(((unit >= 0) & (unit <= 1)).all()) and (
            not self.loose or sigma_obs**2 + multiplier**2 >= 2 * sigma**2
        )

    def draw(self, size: int, rng: np.random.Generator) -> Array:
        return np.array([unit for unit in rng.random((8 * size, 4)) if self.allows(unit)][:size])


# The ranges of the authors' agnostic draws, and ranges that hold all of their published family values.
AGNOSTIC = Hyperprior(Hyperparameters(1.0, 0.1, 0.3, 0.3), Hyperparameters(5.0, 0.9, 20.0, 10.0), loose=True)
WIDE = Hyperprior(Hyperparameters(0.01, 0.08, 1e-4, 0.1), Hyperparameters(30.0, 2.0, 20.0, 10.0))


def best_hyperparameters(ensemble: Ensemble) -> Hyperparameters:
    found = direct(lambda unit: -ensemble.ln_cross_validation(WIDE.at(unit)), [(0, 1)] * 4, maxfun=_OPTIMISER_CALLS)
    return WIDE.at(found.x)


def draw_hyperparameters(
    ensemble: Ensemble, prior: Hyperprior, beta: float, rng: np.random.Generator
) -> list[Hyperparameters]:
    """Equally weighted draws from prior × (cross-validation likelihood)^β, by sequential Monte Carlo."""
    if beta == 0:
        return [prior.at(unit) for unit in prior.draw(_PLAIN_DRAWS, rng)]
    with progress_bar("Cross-validating", "processes") as bar:

        def score(unit: Array) -> float:
            bar.update()
            return ensemble.ln_cross_validation(prior.at(unit))

        points = prior.draw(_PARTICLES, rng)
        scores, reached = np.array([score(unit) for unit in points]), 0.0
        for stage in range(_MOST_STAGES):
            power = tempering_power((beta - reached) * scores, _PARTICLES / 3) if stage < _MOST_STAGES - 1 else 1.0
            rows = resample(normalised(power * (beta - reached) * scores), _PARTICLES, rng)
            points, scores, reached = points[rows], scores[rows], reached + power * (beta - reached)
            for _ in range(_FINAL_MOVES if power == 1 else 2):
                # A random walk with the population's own shape, and steps of several sizes.
                shape = np.linalg.cholesky(np.cov(points.T) + 1e-7 * np.eye(4))
                steps = rng.standard_normal((_PARTICLES, 4)) @ shape.T * rng.choice([0.3, 0.8, 1.6], (_PARTICLES, 1))
                for i, (trial, luck) in enumerate(zip(points + steps, np.log(rng.random(_PARTICLES)), strict=True)):
                    if prior.allows(trial) and luck < reached * ((new := score(trial)) - scores[i]):
                        points[i], scores[i] = trial, new
            if power == 1:
                break
    return [prior.at(unit) for unit in points]


def read_hyperparameters(path: Path) -> tuple[list[Hyperparameters], int]:
    """The authors' equally weighted draws, and their polynomial degree."""
    table = read_table(path, "hyperparameter file")
    rows = np.column_stack([table.named(name) for name in ("sigma", "l", "sigma_obs", "multiplier")])
    table.require_rows(
        (rows > 0).all(axis=1) & (rows[:, 1] >= 0.02), "hyperparameters must be positive, with l >= 0.02"
    )
    degrees = set(table.named("poly_degree"))
    require(len(degrees) == 1 and degrees <= set(range(10)), f"{path} must have one poly_degree, from 0 to 9.")
    return [Hyperparameters(*row) for row in rows.tolist()], int(degrees.pop())
