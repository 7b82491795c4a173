"""What the sampler learns about an event before any hypothesis is named."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from npexp import storage
from npexp.arrays import Array
from npexp.gw.event import XP_MATTER, Event
from npexp.gw.heterodyne import COARSE
from npexp.gw.waveform import Waveform
from npexp.inference.adaptation import Adaptation, fit_proposal, sampling_space
from npexp.inference.proposal import Proposal
from npexp.inference.search import search
from npexp.inference.space import TIDES, Box, Space
from npexp.priors.binary import chirp_mass_per_mass_1
from npexp.priors.common import CommonPriors
from npexp.priors.sources import Source
from npexp.priors.uninformed import UninformedPrior
from npexp.weights import normalised, resample

FILE_KIND = "exploration"
_SETTLED_SIZE = 1000
_SEARCH_DRAWS_PER_NODE = 40
_FEWEST_SEARCH_DRAWS, _MOST_SEARCH_DRAWS = 4000, 40_000
_MASS_RATIOS, _LIGHTEST_BODY = np.geomspace(0.02, 0.125, 100), 0.9
_LOUD, _EDGE, _CROWDED, _NARROW = 15.0, 0.004, 0.2, 0.1
_WIDER_SECONDS, _SHARE_OUTSIDE = 0.1, 0.99
_STRAY_SECONDS, _TIMING, _STRAY_SNR = 1.5, 0.03, 8.5


@dataclass(frozen=True)
class Exploration:
    """Weighted points under the uninformed prior. It depends on the event, source, common priors and seed."""

    box: Box
    points: Array
    ln_weight: Array
    """Likelihood × base / proposal: multiplied by a prior's weight, it gives that prior's posterior."""
    calls: int
    fault: str | None = None
    """What makes every hypothesis of this source untrustworthy."""
    ln_evidence: float = 0.0
    """Rough, under the uninformed prior."""

    def start_for(self, space: Space, rng: np.random.Generator) -> tuple[Proposal | None, bool]:
        """A first proposal for a hypothesis, if its masses have the points for one, and whether enough suit them."""
        points = space.moved_from(self.points, self.box)
        points[:, TIDES] = rng.standard_normal((len(points), 2))
        ln_weight = self.ln_weight + space.masses(points)["ln_prior"]
        if np.isfinite(ln_weight).sum() < 10 * space.dimensions:
            return None, False
        proposal, _, _, power = fit_proposal(space, points, ln_weight, rng)
        return proposal, power == 1

    def save(self, path: str | Path) -> None:
        header = {"box": self.box, "calls": self.calls, "fault": self.fault, "ln_evidence": self.ln_evidence}
        storage.save(path, FILE_KIND, header, {"points": self.points, "ln_weight": self.ln_weight})

    @classmethod
    def load(cls, path: str | Path) -> "Exploration":
        with storage.opened(path, FILE_KIND) as (header, arrays):
            chirp_mass, mass_ratio = header.pop("box")
            return cls((tuple(chirp_mass), tuple(mass_ratio)), arrays["points"], arrays["ln_weight"], **header)


def exploration_space(event: Event, source: Source, common: CommonPriors) -> Space:
    """Mass ratios reach 0.125, and on to 0.02 as far as the lighter body can still be a star."""
    lighter = event.chirp_mass[1] * _MASS_RATIOS / chirp_mass_per_mass_1(_MASS_RATIOS)
    lowest = float(np.interp(_LIGHTEST_BODY, lighter, _MASS_RATIOS)) if source.has_black_hole else _MASS_RATIOS[-1]
    prior = UninformedPrior(source, event.chirp_mass, lowest)
    return sampling_space(event, prior, common, (event.chirp_mass, (lowest, 1.0)))


def explore(event: Event, source: Source, common: CommonPriors, seed: int = 0, workers: int = 1) -> Exploration:
    exploration, times = _explore(event, source, common, seed, workers)
    return replace(exploration, fault=time_fault(event, source, common, times, exploration.ln_evidence, workers))


def _explore(event: Event, source: Source, common: CommonPriors, seed: int, workers: int) -> tuple[Exploration, Array]:
    """With draws of the merger's time."""
    space = exploration_space(event, source, common)
    rng = np.random.default_rng([seed, *b"explore"])
    with threadpool_limits(1):
        run = Adaptation(event, Proposal.base(space), COARSE, rng, workers, f"Exploring {event.name} as {source.name}")
        with run.bar:
            # The more nodes the prior's waveforms need, the more distinct they are, and the rarer a match.
            nodes = len(run.likelihood.heterodyne.nodes)
            run.sample(int(np.clip(_SEARCH_DRAWS_PER_NODE * nodes, _FEWEST_SEARCH_DRAWS, _MOST_SEARCH_DRAWS)))
            run.refit()
            run.settle(_SETTLED_SIZE)
    columns, ln_weight = run.pool.columns, run.pool.ln_weight
    times = columns["geocent_time"][resample(normalised(ln_weight), _SETTLED_SIZE, rng)]
    ln_evidence = float(np.logaddexp.reduce(ln_weight))
    return Exploration(
        space.box, columns["point"], ln_weight - columns["ln_prior"], run.calls, None, ln_evidence
    ), times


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
    event = event if Waveform.of(event).simple_phase else replace(event, waveform=XP_MATTER)
    if ln_bayes_factor > _LOUD:
        if end - start <= _NARROW or np.mean((merger_times < start + _EDGE) | (merger_times > end - _EDGE)) <= _CROWDED:
            return None
        wider = common.replaced("geocent_time", [start - _WIDER_SECONDS, end + _WIDER_SECONDS])
        times = _explore(event, source, wider, 0, workers)[1]
        outside = np.mean((times < start) | (times > end)) > _SHARE_OUTSIDE
        return f"The signal merges near GPS {np.median(times):.2f}, just outside {remedy}" if outside else None
    with threadpool_limits(1):
        snr, time = search(event, (start - _STRAY_SECONDS, end + _STRAY_SECONDS))
    if snr < _STRAY_SNR or start - _TIMING < time < end + _TIMING:
        return None
    return f"A signal with an SNR of {snr:.0f} merges near GPS {time:.2f}, outside {remedy}"
