"""What one event says about one source, whatever the population and the EOSs: weighted points that hypotheses share.

They come in blocks, each drawn from a fit to those before it and with a seed of its own. So a hypothesis reads as many
as it needs, and finds the same ones whatever ran before it.
"""

from collections import OrderedDict
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from npexp import storage
from npexp.arrays import Array, Columns, concatenate, select
from npexp.gw.event import Event
from npexp.gw.fast_likelihood import FastLikelihood
from npexp.gw.nodes import FINAL, SEARCH, Accuracy
from npexp.inference.event_likelihood.reference import SCALES, ReferencePrior, ReferenceTarget, responses
from npexp.inference.exploration import Exploration
from npexp.inference.findings.checks import Checks
from npexp.inference.parameters import key_parameters
from npexp.inference.sampler.adapting import SHARPENING_DRAWS, SHARPENING_POWER, Watcher
from npexp.inference.sampler.measured import ln_emphasis
from npexp.inference.sampler.pool import Batch
from npexp.inference.sampler.proposal import Fit
from npexp.inference.target.binaries import sampling_space, time_prior
from npexp.inference.target.space import Box, Space
from npexp.memory import Memory, ShortMemory
from npexp.priors.common import CommonPriors
from npexp.weights import choose, effective_size, normalised, resample

FILE_KIND = "event likelihood"
_SMALLEST_BLOCK, _GROWTH = 2500, 0.2  # by trial: between the cost of a fit for each, and that of points not needed
_READ = ("point", "ln_weight", "mass_ratio", "redshift", "mass_1", "mass_2", "tidal_response")
_GUIDING = ("lagged_time", "ra", "dec", "detector_snr_squared", "relative_variance")
_HELD = 4  # one for each source


@dataclass(frozen=True)
class Block:
    columns: Columns
    """Of the allowed draws. `ln_weight` is the reference's posterior, and `ln_spacing` the base over the proposal.
    `ln_likelihood_weight` leaves out the reference's masses, and its average over the tides."""
    facts: dict[str, Any]

    def __len__(self) -> int:
        return len(self.columns["point"])

    def save(self, path: str | Path) -> None:
        storage.save(path, FILE_KIND, self.facts, self.columns)

    @classmethod
    def load(cls, path: str | Path) -> "Block":
        with storage.opened(path, FILE_KIND) as (facts, columns):
            return cls(columns, facts)


@dataclass(frozen=True)
class Workbench:
    """How blocks are made and kept. It has no say in them."""

    memory: Memory = field(default_factory=ShortMemory)
    workers: int = 1
    watch: Watcher = lambda _: None


class SourceLikelihood:
    def __init__(
        self, event: Event, prior: ReferencePrior, common: CommonPriors, box: Box, exploration: Exploration, seed: int
    ) -> None:
        self.event, self.prior, self.exploration, self.seed = event, prior, exploration, seed
        self.space: Space = sampling_space(event, prior, common, box)
        laws = [asdict(prior.source), prior.population.digest, common.specification]
        self.key = storage.digest(event.digest, laws, exploration.ln_weight, seed)
        self.bench, self._blocks = Workbench(), dict[str, Block]()

    def held(self, bench: Workbench) -> "SourceLikelihood":
        """This one, or an equal one that the process has used lately, with its blocks and heterodynes."""
        found = _held[self.key] = _held.pop(self.key, self)
        while len(_held) > _HELD:
            _held.popitem(last=False)
        found.bench = bench
        return found

    @property
    def guide(self) -> Block:
        """The points of the adapting stage. They count for nothing."""
        return self._kept("guide", self._adapt)

    def block(self, number: int) -> Block:
        return self._kept(str(number), lambda: self._draw(number))

    def noise(self, number: int) -> np.random.Generator:
        """Of a block's sums over the sky. With the same, a hypothesis's weights follow the stored ones closely."""
        return self._rng(f"noise {number}")

    @property
    def exact(self) -> FastLikelihood:
        """With every harmonic that matters, and the star's disruption."""
        return replace(self._exact, workers=self.bench.workers)

    @property
    def checks(self) -> tuple[Checks, float]:
        """Of `exact` against bilby's likelihood, and the error that this adds to ln B."""
        facts = self._kept("checks", self._check).facts
        return Checks(dict(facts["faults"]), dict(facts["diagnostics"])), facts["error"]

    def _kept(self, name: str, make: Callable[[], Block]) -> Block:
        if name not in self._blocks:
            self._blocks[name] = self.bench.memory.get("event_likelihood", [self.key, name], make, Block.load)
        return self._blocks[name]

    def _rng(self, purpose: str) -> np.random.Generator:
        return np.random.default_rng([self.seed, *f"event likelihood, {purpose}".encode()])

    def _adapt(self) -> Block:
        bench, rng = self.bench, self._rng("guide")
        state = self.exploration.adapted(ReferenceTarget, self.event, self.space, rng, bench.workers, bench.watch)
        columns = state.pool.columns | {"ln_weight": state.pool.ln_weight}
        return Block(_stored(columns, (*_READ, *_GUIDING)), {"calls": state.calls})

    def _draw(self, number: int) -> Block:
        earlier, rng = [self.block(before) for before in range(number)], self._rng(str(number))
        fitted = concatenate([_as_effective(block.columns) for block in (self.guide, *earlier)])
        ln_weight = fitted["ln_weight"] + ln_emphasis(list(fitted["reported"].T), fitted["ln_weight"])
        proposal = Fit.of(self.space, fitted["point"], ln_weight, rng).proposal
        target = ReferenceTarget(self.space, replace(self._rough, workers=self.bench.workers), SEARCH)
        size = max(_SMALLEST_BLOCK, int(_GROWTH * sum(map(len, earlier))))
        batch = Batch.draw(target, proposal, size, rng, self.noise(number))
        self.bench.watch(columns := batch.columns)
        ln_spacing = self.space.ln_base(columns["point"]) - columns["ln_proposal"]
        ln_jacobian = columns["ln_prior"] - self.prior.ln_weight(*source_masses(columns), columns["point"])
        own = {"ln_spacing": ln_spacing, "ln_likelihood_weight": ln_spacing + ln_jacobian + columns["ln_own"]}
        return Block(_stored(columns, _READ) | own, {"drawn": batch.drawn, "failed": columns["waveform_failed"].mean()})

    def _check(self) -> Block:
        rng, checks = self._rng("checks"), Checks()
        binaries = self._binaries(1.0, rng)
        found = self.exact(binaries, rng.random((SHARPENING_DRAWS, self.exact.random_numbers)))
        samples = select(binaries | found, found["ln_marginal"] > -np.inf)
        error = checks.against_exact_likelihood(self.event, samples)
        return Block({}, {"faults": checks.faults, "diagnostics": checks.diagnostics, "error": error})

    def _binaries(self, power: float, rng: np.random.Generator) -> Columns:
        """From the guide's posterior under this power, tides included."""
        guide = self.guide.columns
        draws = select(guide, resample(normalised(power * guide["ln_weight"]), SHARPENING_DRAWS, rng))
        scale = SCALES[choose(np.exp(power * responses(draws, SCALES[None])), rng)]
        binaries = self.space.binaries(draws["point"])[1]
        return binaries | {name: scale * binaries[name] for name in ("lambda_1", "lambda_2")}

    @cached_property
    def _rough(self) -> FastLikelihood:
        return self._likelihood(SEARCH)

    @cached_property
    def _exact(self) -> FastLikelihood:
        return self._likelihood(FINAL)

    def _likelihood(self, accuracy: Accuracy) -> FastLikelihood:
        draws, guide = self._binaries(SHARPENING_POWER, self._rng("heterodyne")), self.guide.columns
        likelihood = FastLikelihood.around(self.event, draws, time_prior(self.space.common, self.event), accuracy)
        guide = select(guide, guide["ln_weight"] > -np.inf)
        guided = likelihood.guided_by(guide, normalised(guide["ln_weight"]))
        return ReferenceTarget(self.space, guided, accuracy).trimmed(guide).likelihood


_held: OrderedDict[str, SourceLikelihood] = OrderedDict()


def source_masses(columns: Columns) -> tuple[Array, Array]:
    return columns["mass_1"] / (1 + columns["redshift"]), columns["mass_2"] / (1 + columns["redshift"])


def _stored(columns: Columns, names: tuple[str, ...]) -> Columns:
    reported = np.column_stack(key_parameters(columns)).astype(np.float32)
    return {name: columns[name] for name in names if name in columns} | {"reported": reported}


def _as_effective(columns: Columns) -> Columns:
    """With weights that sum to their effective size."""
    weight = normalised(columns["ln_weight"])
    with np.errstate(divide="ignore"):
        ln_weight = np.log(weight * effective_size(weight))
    return {"point": columns["point"], "reported": columns["reported"], "ln_weight": ln_weight}
