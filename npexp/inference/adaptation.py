"""Adaptive importance sampling: draw, weigh, refit, and forget nothing.

Every point is kept, and weighed against the mixture of all proposals so far (Cornuet et al. 2012,
arXiv:0907.1254), so a mode that was seen once is not lost. While few points carry the weight, the weights are
raised to a power below one, which tempers the path from the proposals to the posterior.
"""

from dataclasses import dataclass, replace

import numpy as np

from npexp.arrays import Array, Columns, concatenate, select
from npexp.gw.event import Event
from npexp.gw.fast_likelihood import FastLikelihood, TimePrior
from npexp.gw.heterodyne import SEARCH
from npexp.inference.proposal import Proposal
from npexp.inference.shears import all_features
from npexp.inference.space import Space
from npexp.priors.common import CommonPriors
from npexp.progress import progress_bar
from npexp.weights import effective_size, normalised, resample, tempering_power

ROUND_SIZE = 1500
_MOST_ROUNDS = 40
_TEMPERED_SIZE = 150
_FITTED_POINTS = 5000
_HETERODYNE_DRAWS = 64
_HETERODYNE_POWER = 0.6  # flatter than the posterior, so that the nodes also suit its tails
_MOST_TRIES_PER_POINT = 200
_TIME_MARGIN = 0.004
_IDLE_LN_WEIGHT = 12.0


class NoSupportFound(Exception):
    """No draw had both prior weight and a likelihood."""


def summed_parameters(common: CommonPriors) -> list[str]:
    """What the fast likelihood marginalises. Anything else becomes a coordinate of the sampler."""
    summed = [name for name in ("psi", "phase") if common.is_isotropic(name)]
    if common.priors["geocent_time"].is_fixed:
        return summed
    return [
        *summed,
        "geocent_time",
        *(["ra", "dec"] if common.is_isotropic("ra") and common.is_isotropic("dec") else []),
    ]


def time_prior(common: CommonPriors, event: Event) -> TimePrior:
    start, end = common.limits("geocent_time")
    prior = common.priors["geocent_time"]
    density = np.ones(2) if prior.is_fixed else prior.prob(np.linspace(start, end, 513))
    return TimePrior(start - event.trigger_time, end - event.trigger_time, density)


@dataclass(frozen=True)
class Batch:
    """Draws from one proposal. Those that the prior forbids are only counted: they weigh nothing."""

    drawn: int
    columns: Columns
    """Parameters, the likelihood's outputs, and `point`, `random`, `ln_target` and `ln_weight`."""


def fit_proposal(
    space: Space, points: Array, ln_weight: Array, rng: np.random.Generator
) -> tuple[Proposal, Array, Array, float]:
    """The proposal; the rows that it was fitted to, with their weights; and the power that tempered those."""
    possible = int(np.isfinite(ln_weight).sum())
    if not possible:
        raise NoSupportFound
    power = tempering_power(ln_weight, min(_TEMPERED_SIZE, possible / 2))
    rows, counts = np.unique(resample(normalised(power * ln_weight), _FITTED_POINTS, rng), return_counts=True)
    weight = counts / counts.sum()
    return Proposal.fit(space, points[rows], all_features(space, points[rows]), weight, rng), rows, weight, power


class Adaptation:
    """The state of one sampler run: its proposal, its likelihood and every point so far."""

    def __init__(self, event: Event, proposal: Proposal, rng: np.random.Generator, workers: int, title: str) -> None:
        self.space, self.proposal, self.rng = proposal.space, proposal, rng
        self.calls, self.failed_waveforms, self.power = 0, 0, 0.0
        self.pool: Columns = {}
        self._history: list[tuple[Proposal, int]] = []
        self._features: dict[int, Array] = {}
        self._ln_mixture = np.empty(0)
        self.bar = progress_bar(title, "waveforms")
        binaries = select(self._allowed_draws(proposal, _HETERODYNE_DRAWS)[2], slice(_HETERODYNE_DRAWS))
        self.likelihood = FastLikelihood.around(event, binaries, time_prior(self.space.common, event), SEARCH, workers)

    @property
    def ln_weight(self) -> Array:
        return self.pool["ln_target"] - self._ln_mixture

    def _allowed_draws(self, proposal: Proposal, size: int) -> tuple[int, Array, Columns]:
        """About `size` allowed points. A trial sets the number drawn, so that the count does not bias the mean."""
        trial = proposal.draw(4000, self.rng)
        share = np.isfinite(self.space.masses(trial)["ln_prior"]).mean()
        drawn = int(size / max(share, 1 / _MOST_TRIES_PER_POINT)) if share else _MOST_TRIES_PER_POINT * ROUND_SIZE
        points = proposal.draw(drawn, self.rng)
        allowed, binaries = self.space.binaries(points)
        if not allowed.any():
            raise NoSupportFound
        return drawn, points[allowed], binaries

    def evaluate(self, binaries: Columns, random: Array) -> Columns:
        outputs = self.likelihood(binaries, random)
        self.calls += len(random)
        self.failed_waveforms += int(outputs["waveform_failed"].sum())
        self.bar.update(len(random))
        return outputs

    def sample(self, size: int, proposal: Proposal | None = None) -> Batch:
        proposal = proposal or self.proposal
        drawn, points, binaries = self._allowed_draws(proposal, size)
        random = self.rng.random((len(points), self.likelihood.random_numbers))
        columns = binaries | self.evaluate(binaries, random) | {"point": points, "random": random}
        features = all_features(self.space, points)
        columns["ln_target"] = self.space.ln_base(points) + columns["ln_prior"] + columns["ln_marginal"]
        columns["ln_weight"] = columns["ln_target"] - proposal.ln_density(points, features)

        if self.pool:
            ln_density = proposal.ln_density(self.pool["point"], self._features)
            self._ln_mixture = np.logaddexp(self._ln_mixture, np.log(drawn) + ln_density)
        self._history.append((proposal, drawn))
        terms = [np.log(count) + earlier.ln_density(points, features) for earlier, count in self._history]
        self._ln_mixture = np.r_[self._ln_mixture, np.logaddexp.reduce(terms, axis=0)]
        self._features = {k: np.vstack([self._features[k], v]) if self.pool else v for k, v in features.items()}
        self.pool = concatenate([self.pool, columns]) if self.pool else columns
        return Batch(drawn, columns)

    def refit(self) -> None:
        self.proposal, rows, weight, self.power = fit_proposal(self.space, self.pool["point"], self.ln_weight, self.rng)
        self.likelihood = self.likelihood.guided_by(select(self.pool, rows), weight)

    def settle(self, size: float) -> None:
        """Rounds until the pool, untempered, has this effective size."""
        for _ in range(_MOST_ROUNDS):
            self.sample(ROUND_SIZE)
            self.refit()
            if effective_size(normalised(self.ln_weight)) >= size:
                return

    def sharpen(self) -> None:
        """Make the likelihood accurate for the posterior found so far."""
        old = self.likelihood
        rows = resample(normalised(_HETERODYNE_POWER * self.power * self.ln_weight), _HETERODYNE_DRAWS, self.rng)
        sharp = FastLikelihood.around(old.event, select(self.pool, rows), old.time_prior)
        self.likelihood = replace(old, heterodyne=sharp.heterodyne, window=sharp.window)

    def drop_idle_times(self, batch: Batch) -> None:
        ln_weight = batch.columns["ln_weight"]
        times = batch.columns["lagged_time"][ln_weight > ln_weight.max() - _IDLE_LN_WEIGHT]
        if len(times):
            self.likelihood = self.likelihood.narrowed(times.min() - _TIME_MARGIN, times.max() + _TIME_MARGIN)
