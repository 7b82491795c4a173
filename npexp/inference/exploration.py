"""What the sampler learns about an event before any hypothesis is named."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from npexp import storage
from npexp.arrays import Array
from npexp.gw.event import Event
from npexp.gw.heterodyne import COARSE
from npexp.inference.adaptation import Adaptation, fit_proposal, sampling_space
from npexp.inference.proposal import Proposal
from npexp.inference.search import stray_signal
from npexp.inference.space import TIDES, Box, Space
from npexp.priors.common import CommonPriors
from npexp.priors.sources import Source
from npexp.priors.uninformed import UninformedPrior
from npexp.weights import normalised, resample

FILE_KIND = "exploration"
_SETTLED_SIZE = 1000
_SEARCH_DRAWS_PER_NODE = 40
_FEWEST_SEARCH_DRAWS, _MOST_SEARCH_DRAWS = 4000, 40_000


@dataclass(frozen=True)
class Exploration:
    """Weighted points under the uninformed prior. It depends on the event, source, common priors and seed."""

    box: Box
    points: Array
    ln_weight: Array
    """Likelihood × base / proposal: multiplied by a prior's weight, it gives that prior's posterior."""
    calls: int
    fault: str | None = None
    """What makes every hypothesis on the event untrustworthy."""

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
        header = {"box": self.box, "calls": self.calls, "fault": self.fault}
        storage.save(path, FILE_KIND, header, {"points": self.points, "ln_weight": self.ln_weight})

    @classmethod
    def load(cls, path: str | Path) -> "Exploration":
        with storage.opened(path, FILE_KIND) as (header, arrays):
            chirp_mass, mass_ratio = header.pop("box")
            return cls((tuple(chirp_mass), tuple(mass_ratio)), arrays["points"], arrays["ln_weight"], **header)


def exploration_space(event: Event, source: Source, common: CommonPriors) -> Space:
    prior = UninformedPrior(source, event.chirp_mass)
    return sampling_space(event, prior, common, (event.chirp_mass, (prior.minimum_mass_ratio, 1.0)))


def explore(
    event: Event, source: Source, common: CommonPriors, seed: int = 0, workers: int = 1, check_time: bool = True
) -> Exploration:
    """Without `check_time`, the merger is known to lie within the prior on its time."""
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
        ln_evidence = np.logaddexp.reduce(ln_weight)
        fault = stray_signal(event, common.limits("geocent_time"), times, ln_evidence) if check_time else None
    return Exploration(space.box, columns["point"], ln_weight - columns["ln_prior"], run.calls, fault)
