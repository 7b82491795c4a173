"""The true likelihood against both tides, around each of many posterior samples.

Time and phase are summed over, and all else is held. The tides are Λ̃, and the heavier star's share of it.
"""

from dataclasses import replace

import numba
import numpy as np
from scipy.interpolate import Akima1DInterpolator, PchipInterpolator

from npexp.arrays import Array, Columns, select
from npexp.gw.fast_likelihood import FastLikelihood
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
        self._weights = np.array(tidal_weights(samples["mass_ratio"]))
        # Nodes are densest at a sample's own Λ̃.
        self._centre = samples["lambda_tilde"]
        self._width = float(max(self._centre.std(), 0.1 * self._centre.mean()))
        self._limits = self._limits_from(direct, rng)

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
        return len(self._centre)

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
        self._table = np.ascontiguousarray(table.transpose(2, 0, 1))
        return True

    def ln_ratio(self, rows: Array, tides: Columns) -> Array:
        """The log likelihood of these samples with tides [sample, any number], less that with their own."""
        weights, centre = self._weights[:, rows, None].astype(np.float32), self._centre[rows, None].astype(np.float32)
        first = weights[0] * tides["lambda_1"]
        effective = first + weights[1] * tides["lambda_2"]
        stretched = np.arcsinh((effective - centre) / self._width)
        return _look_up(self._table[rows], self._limits[:, :, rows], stretched, first / effective)

    def miss(self, tides: Columns) -> Array:
        """The relative error of the likelihood that `ln_ratio` gives, for the first samples with these tides."""
        rows = np.arange(len(tides["lambda_1"]))
        tides = {name: tides[name] for name in ("lambda_1", "lambda_2")}
        predicted = self.ln_ratio(rows, {name: values[:, None].astype(np.float32) for name, values in tides.items()})
        return -np.expm1(self._exact(rows, tides) - predicted[:, 0])

    def _exact(self, rows: Array, tides: Columns) -> Array:
        ln_marginal = self._likelihood(select(self._held, rows) | tides, self._random[rows])["ln_marginal"]
        return np.fmax(ln_marginal - self._own[rows], _FLOOR)

    def _tides(self, rows: Array, unit: Array) -> Columns:
        low, high = self._limits[:, :, rows]
        stretched, share = low + unit * (high - low)
        effective = self._centre[rows] + self._width * np.sinh(stretched)
        share = share if len(self._stars) == 2 else float(self._stars == [1])
        return {
            "lambda_1": effective * share / self._weights[0, rows],
            "lambda_2": effective * (1 - share) / self._weights[1, rows],
        }

    def _limits_from(self, direct: DirectPrior, rng: np.random.Generator) -> Array:
        """[low or high, coordinate, sample]: a little beyond the set's tides, and within reach of the sample's."""
        samples, order = self.samples, direct.by_stiffness(float(np.median(self.samples["mass_2_source"])))
        trials = np.unique(np.r_[order[:_EXTREME_EOSS], order[-_EXTREME_EOSS:], rng.choice(order, _TRIAL_EOSS)])
        masses = (samples["mass_1_source"], samples["mass_2_source"])
        found = [
            samples,
            *(direct.tides_on(np.full(len(self), eos), *masses, rng.random((2, len(self)))) for eos in trials),
        ]
        effective = np.array([lambda_tilde(samples["mass_ratio"], own["lambda_1"], own["lambda_2"]) for own in found])
        share = self._weights[0] * np.array([own["lambda_1"] for own in found]) / effective
        ends = np.nanmin(effective, axis=0) * (1 - _MARGIN), np.nanmax(effective, axis=0) * (1 + _MARGIN)
        stretched = np.arcsinh(np.clip((np.array(ends) - self._centre) / self._width, -_REACH, _REACH))
        # A star keeps some tide, or it would have a black hole's waveform.
        shares = np.clip([np.nanmin(share, axis=0) - 0.01, np.nanmax(share, axis=0) + 0.01], 1e-9, 1)
        return np.stack([stretched, shares], axis=1)


@numba.njit(cache=True)
def _look_up(tables: Array, limits: Array, stretched: Array, share: Array) -> Array:
    """Bilinear. Beyond a table the likelihood goes on falling if it was, and otherwise stays level."""
    result = np.full(share.shape, -np.inf, np.float32)
    for i, own in enumerate(tables):
        low_x, low_y = limits[0, 0, i], limits[0, 1, i]
        scale_x, scale_y = (
            (own.shape[0] - 1) / (limits[1, 0, i] - low_x),
            (own.shape[1] - 1) / (limits[1, 1, i] - low_y),
        )
        for k in range(share.shape[1]):
            if np.isnan(share[i, k]):
                continue
            x, y = (stretched[i, k] - low_x) * scale_x, (share[i, k] - low_y) * scale_y
            row, column = min(max(int(x), 0), own.shape[0] - 2), min(max(int(y), 0), own.shape[1] - 2)
            x, y = x - row, y - column
            near = own[row, column] * (1 - y) + own[row, column + 1] * y
            far = own[row + 1, column] * (1 - y) + own[row + 1, column + 1] * y
            result[i, k] = min(near * (1 - x) + far * x, max(near, far))
    return result
