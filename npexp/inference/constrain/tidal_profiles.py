"""The true likelihood against both tides, around each of many posterior samples.

Time and phase are summed over, and all else is held. The tides are Λ̃, and the heavier star's share of it.
"""

from dataclasses import replace

import numpy as np
from scipy.interpolate import Akima1DInterpolator, PchipInterpolator

from npexp.arrays import Array, Columns, select
from npexp.gw.fast_likelihood import FastLikelihood
from npexp.inference.constrain.tidal_table import TidalTable
from npexp.inference.findings.checks import is_sampled
from npexp.inference.problem import Problem
from npexp.inference.target.binaries import TIME_MARGIN, time_prior
from npexp.inference.target.space import marginalised_parameters
from npexp.priors.binary import lambda_tilde, tidal_weights
from npexp.priors.direct import DirectPrior

# Nodes in Λ̃ and in the share. Each grid holds the one before.
_GRIDS = ((9, 2), (17, 3), (33, 3))
_TABLE = (129, 5)
_REACH, _MARGIN = 8.0, 0.15
_TRIAL_EOSS, _EXTREME_EOSS = 200, 10
_TIME_DRAWS = 64
_HETERODYNE_DRAWS = 64
_FLOOR = -200.0


class TidalProfiles:
    def __init__(
        self, problem: Problem, direct: DirectPrior, samples: Columns, rng: np.random.Generator, workers: int = 1
    ) -> None:
        self.samples, self._stars = samples, direct.source.stars
        summed = {"geocent_time", "phase"} & marginalised_parameters(problem.common)
        self._held = {name: values for name, values in samples.items() if is_sampled(name) and name not in summed}
        self.table = _empty_table(samples, direct, rng)

        some = select(samples, slice(_HETERODYNE_DRAWS))
        rows = np.arange(len(some["mass_1"]))
        some |= self._tides(rows, rng.uniform(0.15, 0.85, (2, len(rows))))
        likelihood = FastLikelihood.around(
            problem.event, some, time_prior(problem.common, problem.event), workers=workers
        )
        self._likelihood = replace(likelihood, draws=_TIME_DRAWS)
        self._random = rng.random((len(self), likelihood.random_numbers))
        own = self._likelihood(self._held, self._random)
        times = own["lagged_time"][np.isfinite(own["ln_marginal"])]
        self._likelihood = self._likelihood.narrowed(times.min() - TIME_MARGIN, times.max() + TIME_MARGIN)
        self._own, self._grids = own["ln_marginal"], iter(_GRIDS)
        self._known: dict[tuple[float, float], Array] = {}
        self.refine()

    def __len__(self) -> int:
        return len(self.table.centre)

    def refine(self) -> bool:
        """Doubles the nodes, if it may."""
        if (grid := next(self._grids, None)) is None:
            return False
        axes, rows = [np.linspace(0, 1, count) for count in grid], np.arange(len(self))

        def at(first: float, second: float) -> Array:
            place = (first, second if len(self._stars) == 2 else 0.0)
            if place not in self._known:
                self._known[place] = self._exact(rows, self._tides(rows, np.array(place)[:, None]))
            return self._known[place]

        table = np.array([[at(first, second) for second in axes[1]] for first in axes[0]])
        # Neither overshoots beside a cliff, as where the tides move the merger out of the prior on its time.
        for axis, curve in enumerate((Akima1DInterpolator, PchipInterpolator)):
            table = curve(axes[axis], table, axis=axis)(np.linspace(0, 1, _TABLE[axis]))
        self.table = replace(self.table, values=np.ascontiguousarray(table.transpose(2, 0, 1), np.float32))
        return True

    def miss(self, tides: Columns) -> Array:
        """The relative error of the likelihood that the table gives, for the first samples with these tides."""
        rows = np.arange(len(tides["lambda_1"]))
        tides = {name: tides[name] for name in ("lambda_1", "lambda_2")}
        columns = {name: values[:, None].astype(np.float32) for name, values in tides.items()}
        return -np.expm1(self._exact(rows, tides) - self.table.ln_ratio(rows, columns)[:, 0])

    def _exact(self, rows: Array, tides: Columns) -> Array:
        ln_marginal = self._likelihood(select(self._held, rows) | tides, self._random[rows])["ln_marginal"]
        return np.fmax(ln_marginal - self._own[rows], _FLOOR)

    def _tides(self, rows: Array, unit: Array) -> Columns:
        (effective, share), weights = self.table.coordinates(rows, unit), self.table.weights[:, rows]
        share = share if len(self._stars) == 2 else np.array(float(self._stars == [1]))
        return {"lambda_1": effective * share / weights[0], "lambda_2": effective * (1 - share) / weights[1]}


def _empty_table(samples: Columns, direct: DirectPrior, rng: np.random.Generator) -> TidalTable:
    """It ends a little beyond the set's tides, and within reach of each sample's."""
    weights, centre = np.array(tidal_weights(samples["mass_ratio"])), samples["lambda_tilde"]
    width = np.array(max(centre.std(), 0.1 * centre.mean()))
    order = direct.by_stiffness(float(np.median(samples["mass_2_source"])))
    trials = np.unique(np.r_[order[:_EXTREME_EOSS], order[-_EXTREME_EOSS:], rng.choice(order, _TRIAL_EOSS)])
    masses = (samples["mass_1_source"], samples["mass_2_source"])
    found = [
        samples,
        *(direct.tides_on(np.full(len(centre), eos), *masses, rng.random((2, len(centre)))) for eos in trials),
    ]
    effective = np.array([lambda_tilde(samples["mass_ratio"], own["lambda_1"], own["lambda_2"]) for own in found])
    share = weights[0] * np.array([own["lambda_1"] for own in found]) / effective
    ends = np.nanmin(effective, axis=0) * (1 - _MARGIN), np.nanmax(effective, axis=0) * (1 + _MARGIN)
    stretched = np.arcsinh(np.clip((np.array(ends) - centre) / width, -_REACH, _REACH))
    # A star keeps some tide, or it would have a black hole's waveform.
    shares = np.clip([np.nanmin(share, axis=0) - 0.01, np.nanmax(share, axis=0) + 0.01], 1e-9, 1)
    return TidalTable(weights, centre, width, np.stack([stretched, shares], axis=1), np.empty(0))
