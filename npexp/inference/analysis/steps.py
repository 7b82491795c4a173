"""The long steps of an analysis, each remembered under all that it reads."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import partial
from importlib import metadata
from typing import Any

from npexp.eos.eos_set import EOSSet
from npexp.eos.interest import Interest
from npexp.gw.event import Event
from npexp.inference.analysis.hypothesis import Hypothesis
from npexp.inference.constrain import EventLikelihood
from npexp.inference.constrain.points import EventPoints
from npexp.inference.counterpart import UNSEEN, Counterpart
from npexp.inference.counterpart.weighing import with_counterpart
from npexp.inference.eos_likelihood import SAMPLES, eos_likelihoods, strain_points
from npexp.inference.exploration import Exploration, exploration_for, explore
from npexp.inference.fast import check_waveform, run_fast_or_direct
from npexp.inference.fast.refinement import refined_set
from npexp.inference.nested import BilbySettings, run_bilby
from npexp.inference.problem import Problem
from npexp.inference.result import Result
from npexp.inference.settings import FastSettings
from npexp.inference.signal.survey import Survey, surveyed
from npexp.inference.signal.windows import widened
from npexp.memory import Memory
from npexp.priors.common import CommonPriors
from npexp.priors.sources import Source


@dataclass(frozen=True)
class Signal:
    """An event before its default ranges are settled."""

    event: Event
    data_name: str
    """As EOS sets remember it."""
    defaulted: tuple[str, ...] = ()
    """Of `chirp_mass` and `luminosity_distance`, those whose ranges may be widened."""
    counterpart: Counterpart = UNSEEN


@dataclass(frozen=True)
class Steps:
    memory: Memory
    sampler: FastSettings | BilbySettings
    seed: int = 0
    workers: int = 1
    bilby_workers: int = 1
    """bilby's samplers draw differently with another number of workers, so they take more than one only if asked."""

    @property
    def is_fast(self) -> bool:
        return isinstance(self.sampler, FastSettings)

    def check(self, event: Event) -> None:
        if self.is_fast:
            check_waveform(event)

    def explore(self, event: Event, source: Source, common: CommonPriors, seed: int, workers: int) -> Exploration:
        key = [event.digest, source.name, common.specification, seed]
        return self.memory.get(
            "exploration", key, lambda: explore(event, source, common, seed, workers), Exploration.load
        )

    def exploration(self, problem: Problem) -> Exploration | None:
        return exploration_for(problem, self.seed, self.workers, self.explore)

    def settled(self, signal: Signal) -> Event:
        """Default ranges are widened once where the likelihood presses on them. No hypothesis or seed has a say."""
        if not signal.defaulted:
            return signal.event
        return widened(signal.event, list(signal.defaulted), partial(self.explore, seed=0, workers=self.workers))

    def survey(self, event: Event, shared_priors: dict[str, Any], seed: int = 0) -> Survey:
        """No hypothesis has a say in it, nor by default the run's seed."""
        wide = event, _, common = surveyed(event, shared_priors)
        key = [event.digest, common.specification, seed]
        return self.memory.get(
            "survey", key, lambda: Survey.of(*wide, self.explore(*wide, seed, self.workers)), Survey.load
        )

    def result(self, hypothesis: Hypothesis, event: Event) -> Result:
        problem, sampler, key = hypothesis.on(event), self.sampler, self._key(hypothesis, event)
        if isinstance(sampler, BilbySettings):
            key += [self.bilby_workers, [package.version for package in metadata.distributions(name=sampler.name)]]

        def sample() -> Result:
            if isinstance(sampler, FastSettings):
                explored = self.exploration(problem)
                return run_fast_or_direct(problem, sampler, self.seed, explored, self.workers, self.memory)
            return run_bilby(problem, sampler, self.seed, self.bilby_workers, self.memory.checkpoints("result", key))

        return self.memory.get("result", key, sample, Result.load)

    def refined_set(
        self, hypothesis: Hypothesis, event: Event, result: Result, draw: Callable[[Interest], EOSSet], law: object
    ) -> EOSSet:
        """`law` is all that `draw` depends on."""
        problem, key = hypothesis.on(event), [self._key(hypothesis, event), law]

        def refine() -> EOSSet:
            return refined_set(problem, result, draw, self.seed, self.exploration(problem), self.workers)

        return replace(self.memory.get("refined_set", key, refine, EOSSet.load), drawn=True)

    def eos_likelihoods(self, hypothesis: Hypothesis, event: Event, counterpart: Counterpart) -> EventLikelihood:
        problem, sampler = hypothesis.on(event), self.sampler
        assert isinstance(sampler, FastSettings)

        def weigh() -> EventLikelihood:
            explored = self.exploration(problem)
            return eos_likelihoods(problem, sampler, self.seed, explored, self.workers, self.memory, counterpart)

        key = self._key(hypothesis, event) + counterpart.key
        return self.memory.get("eos_likelihood", key, weigh, EventLikelihood.load)

    def seen(self, hypothesis: Hypothesis, event: Event, counterpart: Counterpart) -> Result:
        return with_counterpart(self.result(hypothesis, event), counterpart, hypothesis.on(event), self.seed)

    def points(self, hypothesis: Hypothesis, event: Event, counterpart: Counterpart, count: int | None) -> EventPoints:
        """Of a hypothesis whose result is ok."""

        def draw() -> EventPoints:
            result = self.seen(hypothesis, event, counterpart)
            return strain_points(hypothesis.on(event), result, counterpart, count or SAMPLES, self.seed, self.workers)

        key = [*self._key(hypothesis, event), *counterpart.key, count or SAMPLES]
        return self.memory.get("event_points", key, draw, EventPoints.load)

    def _key(self, hypothesis: Hypothesis, event: Event) -> list[object]:
        return [
            event.digest,
            hypothesis.on(event).common.specification,
            hypothesis.key,
            asdict(self.sampler),
            self.seed,
        ]
