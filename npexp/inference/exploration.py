"""What the sampler learns about an event before any hypothesis is named."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy.ndimage import maximum_filter1d
from scipy.special import logsumexp
from threadpoolctl import threadpool_limits

from npexp import storage
from npexp.arrays import Array, Columns, select
from npexp.gw.event import Event
from npexp.gw.nodes import COARSE, SEARCH
from npexp.gw.waveform import without_harmonics
from npexp.inference.problem import Problem
from npexp.inference.sampler import SETTLED_SIZE
from npexp.inference.sampler.adapting import ROUND_SIZE, Adapting, Watcher, settled, step
from npexp.inference.sampler.proposal import Fit, Proposal
from npexp.inference.signal.search import search
from npexp.inference.target.binaries import BinaryTarget, sampling_space
from npexp.inference.target.shears import TIDES
from npexp.inference.target.space import Box, Space
from npexp.priors.binary import chirp_mass_per_mass_1, lambda_tilde
from npexp.priors.common import CommonPriors
from npexp.priors.sources import Source
from npexp.priors.uninformed import UninformedPrior
from npexp.progress import progress_bar
from npexp.weights import normalised, resample

FILE_KIND = "exploration"
_EXPLORED_SIZE = 1000  # by trial: most hypotheses then keep enough for an untempered fit
_SEARCH_DRAWS_PER_NODE, _FEWEST_SEARCH_DRAWS, _MOST_SEARCH_DRAWS = 40, 4000, 40_000  # by trial
_WINDOW_PARTS, _CEILING_DRAWS, _BEST_POINTS = 32, 1000, 500
_FAR_SPREAD = 10.0  # by trial: of tempered log weights
_POINTS_PER_DIMENSION = 10  # the usual least for a covariance
# From 2 + 100 M☉ to the first paper's limit; and a mass a tenth below the populations' lightest star.
_MASS_RATIOS, _LIGHTEST_BODY = np.geomspace(0.02, 0.125, 100), 0.9
# By trial on mergers outside the prior on their time. A clear signal's ln B; the share of its posterior that crowds
# within these seconds of an edge; and the share that must leave a prior that is wider by its own default half-width.
_LOUD, _CROWDED, _EDGE, _SHARE_OUTSIDE, _WIDER_SECONDS = 15.0, 0.2, 0.004, 0.99, 0.1
_LEAST_TIDAL = 0.25  # by trial: the share of the draws that tells the time
# How far a search looks, its error in time, and an SNR that Gaussian noise does not reach in it.
_STRAY_SECONDS, _TIMING, _STRAY_SNR = 1.5, 0.03, 8.5


@dataclass(frozen=True)
class Exploration:
    """Weighted points under the uninformed prior and the main harmonic. It depends on the event, source, common priors
    and seed."""

    box: Box
    names: list[str]
    points: Array
    """In the `exploration_space`, whose coordinates have those names."""
    ln_weight: Array
    """Likelihood × base / proposal: multiplied by a prior's weight, it gives that prior's posterior."""
    calls: int
    fault: str | None = None
    """What makes every hypothesis of this source untrustworthy."""
    ln_evidence: float = 0.0
    """Rough, under the uninformed prior."""
    best_fits: Sequence[float] = (np.inf,)
    """In even parts of the chirp-mass window, the largest ln L that it met, summed over time, sky and distance."""

    def fit_for(self, space: Space, rng: np.random.Generator) -> Fit | None:
        """To a hypothesis's posterior, if its masses have the points for that."""
        points = space.moved_from(self.points, self.names, self.box)
        points[:, TIDES] = rng.standard_normal((len(points), 2))
        ln_weight = self.ln_weight + space.ln_prior(points)
        enough = np.isfinite(ln_weight).sum() >= _POINTS_PER_DIMENSION * space.dimensions
        return Fit.of(space, points, ln_weight, rng) if enough else None

    def ceiling(self, space: Space, broad: Proposal) -> float:
        """About the most that a prior's ln B can be: as if each binary fitted as well as the best of its chirp mass."""
        drawn, points = broad.draw_allowed(_CEILING_DRAWS, np.random.default_rng(0))
        found = space.masses(points)
        ln_spacing = space.ln_base(points) - broad.ln_density(points, space.features(points))
        best = np.take(self.best_fits, _part(found["chirp_mass"], self.box.chirp_mass, len(self.best_fits)))
        return float(logsumexp(found["ln_prior"] + ln_spacing + best) - np.log(drawn))

    def unheard(self, problem: Problem, rng: np.random.Generator) -> float:
        """What the best fit gains in ln L from the whole band and from the higher harmonics."""
        space = exploration_space(problem.event, problem.prior.source, problem.common, with_distance=False)
        fit = self.fit_for(space, rng)
        assert fit
        points = space.moved_from(self.points[np.argsort(self.ln_weight)[-_BEST_POINTS:]], self.names, self.box)
        target = BinaryTarget.around(problem.event, space, fit.proposal, SEARCH, rng)
        fits = target(points, rng.random((len(points), target.random_numbers)))["ln_marginal"]
        return max(float(fits.max()) - max(self.best_fits), 0.0)

    def adapted(
        self,
        kind: type[BinaryTarget],
        event: Event,
        space: Space,
        rng: np.random.Generator,
        workers: int,
        watch: Watcher,
        direct: Space | None = None,
        most_calls: float = np.inf,
        broad: Proposal | None = None,
    ) -> Adapting:
        """The sampler's first stage for a prior, from where this leads it."""
        fit = self.fit_for(space, rng)
        broad = broad or Proposal.broad(space)
        start = fit.proposal if fit else broad
        # From far off, the first rounds' weights spread over about as much as the best fit gains.
        power = fit.power if fit else _FAR_SPREAD / np.clip(max(self.best_fits), _FAR_SPREAD, 1e4)
        state = Adapting(kind.around(event, space, start, SEARCH, rng, workers, direct, power), start)
        if not fit or fit.power < 1:  # the exploration may have passed this posterior by
            searched, evaluations = step(state, rng, 2 * ROUND_SIZE, broad)
            state = replace(state, pool=searched.pool, calls=searched.calls)
            watch(evaluations)
        return settled(state, SETTLED_SIZE, rng, watch, most_calls)

    def save(self, path: str | Path) -> None:
        header = dict(vars(self))
        storage.save(path, FILE_KIND, header, {name: header.pop(name) for name in ("points", "ln_weight")})

    @classmethod
    def load(cls, path: str | Path) -> "Exploration":
        with storage.opened(path, FILE_KIND) as (header, arrays):
            box, names = Box(*map(tuple, header.pop("box"))), header.pop("names")
            return cls(box, names, arrays["points"], arrays["ln_weight"], **header)


def _part(values: Array, limits: tuple[float, float], parts: int) -> Array:
    return np.digitize(values, np.linspace(*limits, parts + 1)[1:-1])


def exploration_space(event: Event, source: Source, common: CommonPriors, with_distance: bool = True) -> Space:
    """Mass ratios reach 0.125, and on to 0.02 as far as the lighter body can still be a star."""
    lighter = event.chirp_mass[1] * _MASS_RATIOS / chirp_mass_per_mass_1(_MASS_RATIOS)
    lowest = float(np.interp(_LIGHTEST_BODY, lighter, _MASS_RATIOS)) if source.has_black_hole else _MASS_RATIOS[-1]
    prior = UninformedPrior(source, event.chirp_mass, lowest)
    return sampling_space(event, prior, common, Box(event.chirp_mass, (lowest, 1.0)), with_distance)


def explore(event: Event, source: Source, common: CommonPriors, seed: int = 0, workers: int = 1) -> Exploration:
    exploration, draws = _explore(event, source, common, seed, workers)
    fault = time_fault(event, source, common, draws["geocent_time"], exploration.ln_evidence, workers)
    return replace(exploration, fault=fault)


def exploration_for(
    problem: Problem, seed: int, workers: int, explorer: Callable[..., Exploration] = explore
) -> Exploration | None:
    """None for a hypothesis that does not reach the chirp-mass window, which needs none."""
    event = without_harmonics(problem.event)  # here too, so that waveforms share what an explorer remembers
    return explorer(event, problem.prior.source, problem.common, seed, workers) if problem.box else None


def _explore(
    event: Event, source: Source, common: CommonPriors, seed: int, workers: int
) -> tuple[Exploration, Columns]:
    """With posterior draws."""
    event = without_harmonics(event)
    space, kept = (exploration_space(event, source, common, with_distance) for with_distance in (False, True))
    rng, base = np.random.default_rng([seed, *b"explore"]), Proposal.base(space)
    with threadpool_limits(1), progress_bar(f"Exploring {event.name} as {source.name}", "waveforms") as bar:
        target = BinaryTarget.around(event, space, base, COARSE, rng, workers)
        # The more nodes the prior's waveforms need, the more distinct they are, and the rarer a match.
        draws = _SEARCH_DRAWS_PER_NODE * len(target.likelihood.heterodyne.nodes)
        state, _ = step(Adapting(target, base), rng, int(np.clip(draws, _FEWEST_SEARCH_DRAWS, _MOST_SEARCH_DRAWS)))
        bar.update(state.calls)
        state = settled(state, _EXPLORED_SIZE, rng, lambda columns: bar.update(len(columns["point"])))
    columns, ln_weight = state.pool.columns, state.pool.ln_weight
    posterior = select(columns, resample(normalised(ln_weight), _EXPLORED_SIZE, rng))
    points, ln_weight = (
        kept.with_distances(columns["point"], columns["luminosity_distance"]),
        ln_weight - columns["ln_prior"],
    )
    best = np.full(_WINDOW_PARTS, -np.inf)
    np.maximum.at(best, _part(columns["chirp_mass"], event.chirp_mass, _WINDOW_PARTS), columns["ln_marginal"])
    fits = state.pool.ln_evidence, tuple(maximum_filter1d(best, 3).tolist())  # a part's edge may be missed
    return Exploration(kept.box, kept.names, points, ln_weight, state.calls, None, *fits), posterior


def time_fault(
    event: Event, source: Source, common: CommonPriors, merger_times: Array, ln_bayes_factor: float, workers: int = 1
) -> str | None:
    """Why a posterior is not to be trusted, if the signal merges outside the prior on its time.

    Just outside, large tides stand in for the missing time, and the posterior piles up at the edge. So does one that
    is just inside, so a wider prior must leave the first nearly empty. Farther out, the posterior holds no clear
    signal, and a wider search finds one. A narrow prior is taken to be meant.
    """
    start, end = common.limits("geocent_time")
    remedy = f"the prior on geocent_time, GPS {start:.2f} to {end:.2f}: correct event.trigger_time."
    if ln_bayes_factor > _LOUD:
        if (
            end - start <= _WIDER_SECONDS
            or np.mean((merger_times < start + _EDGE) | (merger_times > end - _EDGE)) <= _CROWDED
        ):
            return None
        wider = common.replaced("geocent_time", [start - _WIDER_SECONDS, end + _WIDER_SECONDS])
        draws = _explore(event, source, wider, 0, workers)[1]
        # The uninformed prior favours larger tides than matter gives, and those bring the merger forward.
        tides = lambda_tilde(draws["mass_ratio"], draws["lambda_1"], draws["lambda_2"])
        times = draws["geocent_time"][tides <= np.quantile(tides, _LEAST_TIDAL)]
        outside = np.mean((times < start) | (times > end)) > _SHARE_OUTSIDE
        return f"The signal merges near GPS {np.median(times):.2f}, just outside {remedy}" if outside else None
    with threadpool_limits(1):
        snr, time = search(event, (start - _STRAY_SECONDS, end + _STRAY_SECONDS))
    if snr < _STRAY_SNR or start - _TIMING < time < end + _TIMING:
        return None
    return f"A signal with an SNR of {snr:.0f} merges near GPS {time:.2f}, outside {remedy}"
