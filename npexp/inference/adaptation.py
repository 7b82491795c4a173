"""Adaptive importance sampling: draw, weigh, refit.

While few points carry the weight, the weights are raised to a power below one, which tempers the path from the
proposals to the posterior.
"""

from dataclasses import replace

import numpy as np

from npexp.arrays import Array, Columns, concatenate, select
from npexp.gw.event import Event
from npexp.gw.fast_likelihood import FastLikelihood, TimePrior
from npexp.gw.heterodyne import FINAL, Accuracy
from npexp.inference.parameters import key_parameters
from npexp.inference.pool import Pool
from npexp.inference.precession import precession_band
from npexp.inference.proposal import Proposal
from npexp.inference.shears import all_features
from npexp.inference.space import Box, Space
from npexp.priors.common import CommonPriors
from npexp.priors.prior import Prior
from npexp.progress import progress_bar
from npexp.weights import normalised, resample, tail_emphasis, tempering_power

ROUND_SIZE = 1500
_MOST_ROUNDS = 60
_TEMPERED_SIZE = 150
_FITTED_POINTS = 5000
_HETERODYNE_DRAWS = 64
_HETERODYNE_POWER = 0.6  # flatter than the posterior, so that the nodes also suit its tails
_MOST_TRIES_PER_POINT, _TRIAL_DRAWS = 200, 4000
SLIVER_DRAWS, _NEARNESS = 300_000, 6
_FIRST_DRAWS = 64
_ROUNDS_PER_FOCUS, _TEMPERED_ERROR = 4, 0.25
_PROBES, _FALSE_GAIN, _MISLED_SHARE = 64, 1.5, 0.15
_TIME_MARGIN, _TIME_EDGE, _EDGE_SHARE = 0.004, 0.002, 3e-3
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


def sampling_space(event: Event, prior: Prior, common: CommonPriors, box: Box) -> Space:
    return Space(prior, common, box, summed_parameters(common), precession_band(event))


def time_prior(common: CommonPriors, event: Event) -> TimePrior:
    start, end = common.limits("geocent_time")
    prior = common.priors["geocent_time"]
    density = np.ones(2) if prior.is_fixed else prior.prob(np.linspace(start, end, 513))
    return TimePrior(start - event.trigger_time, end - event.trigger_time, density)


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


def broad_proposal(space: Space) -> Proposal:
    """The space's base, unless the prior allows too little of it; then a fit to the prior.

    A hypothesis that is nearly too heavy for the window needs a small redshift, so near distances are searched.
    """
    rng = np.random.default_rng(0)
    allowed = np.isfinite(space.masses(space.from_unit(rng.random((_TRIAL_DRAWS, space.dimensions))))["ln_prior"])
    if allowed.mean() >= 1 / _MOST_TRIES_PER_POINT:
        return Proposal.base(space)
    unit, ln_jacobian = rng.random((SLIVER_DRAWS, space.dimensions)), 0.0
    if distance := space.columns.get("luminosity_distance"):
        ln_jacobian = (_NEARNESS - 1) * np.log(unit[:, distance])
        unit[:, distance] **= _NEARNESS
    points = space.from_unit(unit)
    return fit_proposal(space, points, space.masses(points)["ln_prior"] + ln_jacobian, rng)[0]


class Adaptation:
    """The state of one sampler run: its proposal, its likelihood and every point so far."""

    def __init__(
        self, event: Event, proposal: Proposal, accuracy: Accuracy, rng: np.random.Generator, workers: int, title: str
    ) -> None:
        self.space, self.proposal, self.rng = proposal.space, proposal, rng
        self.calls, self.failed_waveforms, self.power = 0, 0, 0.0
        self.failed_example: Columns = {}
        self.pool = Pool()
        self.bar = progress_bar(title, "waveforms")
        binaries = select(self._allowed_draws(proposal, _HETERODYNE_DRAWS)[2], slice(_HETERODYNE_DRAWS))
        self.likelihood = FastLikelihood.around(
            event, binaries, time_prior(self.space.common, event), accuracy, workers
        )
        self.likelihood = replace(self.likelihood, draws=_FIRST_DRAWS)
        self._accuracy = accuracy

    def _allowed_draws(self, proposal: Proposal, size: int) -> tuple[int, Array, Columns]:
        """About `size` allowed points. A trial sets the number drawn, so that the count does not bias the mean."""
        trial = proposal.draw(_TRIAL_DRAWS, self.rng)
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
        if outputs["waveform_failed"].any():
            self.failed_example = select({"phase": np.zeros(len(random))} | binaries, outputs["waveform_failed"])
        self.bar.update(len(random))
        return outputs

    def sample(self, size: int, proposal: Proposal | None = None) -> Columns:
        """A batch: parameters, the likelihood's outputs, `point`, `random`, `ln_target` and its own `ln_weight`."""
        proposal = proposal or self.proposal
        drawn, points, binaries = self._allowed_draws(proposal, size)
        random = self.rng.random((len(points), self.likelihood.random_numbers))
        columns = binaries | self.evaluate(binaries, random) | {"point": points, "random": random}
        columns["ln_target"] = self.space.ln_base(points) + columns["ln_prior"] + columns["ln_marginal"]
        return self.pool.add(proposal, drawn, columns)

    def refit(self, *others: Pool, for_tails: bool = False) -> None:
        """To the pool and any others, each counting by its effective size; `for_tails`, with more in the long ones."""
        pools = (self.pool, *others)
        columns = concatenate([pool.columns for pool in pools]) if others else self.pool.columns
        ln_weight = np.concatenate([pool.ln_effective_weight for pool in pools])
        if for_tails:
            posterior = normalised(ln_weight)
            ln_weight += np.log(
                np.max([tail_emphasis(values, posterior) for values in key_parameters(columns)], axis=0)
            )
        self.proposal, rows, weight, self.power = fit_proposal(self.space, columns["point"], ln_weight, self.rng)
        self.likelihood = self.likelihood.guided_by(select(columns, rows), weight, np.sqrt(self.power))

    def settle(self, size: float) -> None:
        """Rounds until the pool, untempered, has this effective size."""
        focused_at = self.power
        for done in range(_MOST_ROUNDS):
            if self.power and (done % _ROUNDS_PER_FOCUS == 0 or 0 < 3 * focused_at < self.power):
                self.focus(replace(self._accuracy, ln_likelihood_error=_TEMPERED_ERROR / self.power))
                focused_at = self.power
            self.sample(ROUND_SIZE)
            self.refit()
            if self.pool.effective_size >= size:
                return

    def focus(self, accuracy: Accuracy) -> None:
        """Make the likelihood this accurate for the posterior found so far."""
        old = self.likelihood
        rows = resample(normalised(_HETERODYNE_POWER * self.power * self.pool.ln_weight), _HETERODYNE_DRAWS, self.rng)
        new = FastLikelihood.around(old.event, select(self.pool.columns, rows), old.time_prior, accuracy)
        self.likelihood = replace(old, heterodyne=new.heterodyne, window=new.window)

    def sharpen(self, size: float) -> None:
        """Make the likelihood final. If the rough one has misled the pool, settle again to this effective size."""
        self.focus(FINAL)
        self._accuracy = FINAL
        rng = np.random.default_rng(0)  # its own, so that a check which passes changes no draw
        probes = select(self.pool.columns, resample(normalised(self.pool.ln_weight), _PROBES, rng))
        binaries = self.space.binaries(probes["point"])[1]
        change = self.evaluate(binaries, probes["random"])["ln_marginal"] - probes["ln_marginal"]
        if np.mean(change < -_FALSE_GAIN) > _MISLED_SHARE:
            self.pool = Pool()
            self.sample(ROUND_SIZE)
            self.refit()
            self.settle(size)
            self.focus(FINAL)

    def presses_on_dropped_times(self, columns: Columns, weight: Array) -> bool:
        near = self.likelihood.near_dropped_times(columns["lagged_time"], _TIME_EDGE)
        return bool(weight[near].sum() > _EDGE_SHARE * weight.sum())

    def drop_idle_times(self, batch: Columns) -> None:
        times = batch["lagged_time"][batch["ln_weight"] > batch["ln_weight"].max() - _IDLE_LN_WEIGHT]
        if len(times):
            self.likelihood = self.likelihood.narrowed(times.min() - _TIME_MARGIN, times.max() + _TIME_MARGIN)
