"""The fast likelihood of a hypothesis's binaries, as the sampler's target."""

from dataclasses import dataclass, replace

import numpy as np

from npexp.arrays import Array, Columns, select
from npexp.cosmology import redshift_at
from npexp.gw.event import Event
from npexp.gw.fast_likelihood import DistancePrior, FastLikelihood, TimePrior
from npexp.gw.nodes import FINAL, Accuracy
from npexp.inference.parameters import key_parameters
from npexp.inference.sampler.adapting import SHARPENING_DRAWS
from npexp.inference.sampler.proposal import Proposal
from npexp.inference.sampler.target import Target
from npexp.inference.target.precession import precession_band
from npexp.inference.target.space import Box, Space, marginalised_parameters
from npexp.priors.common import CommonPriors
from npexp.priors.prior import Prior

_FIRST_DRAWS = 64  # by trial: of the extrinsic parameters, before any guide
_IDLE_LN_WEIGHT = 12.0  # a batch's draws below this, together, weigh less than 1% of its heaviest
TIME_MARGIN = 0.004  # seconds: a few times the error of an arrival time at an SNR of 8
MOST_FAILED = 1e-3  # of the waveforms: far below the default error of ln B
_PROBES = 16  # of the earliest, of the latest, and of the heaviest
_WORTH_TRIMMING = 0.5  # of the times: in noise most of them matter
_EDGE_SHARE = 3e-3  # a tenth of the default error of ln B


def sampling_space(event: Event, prior: Prior, common: CommonPriors, box: Box, with_distance: bool = False) -> Space:
    """Distance is marginalised unless the prior needs the redshift, to find source-frame masses and their tides."""
    kept = {"luminosity_distance"} if with_distance or prior.source_frame else set()
    return Space(prior, common, box, marginalised_parameters(common) - kept, precession_band(event))


def time_prior(common: CommonPriors, event: Event) -> TimePrior:
    start, end = common.limits("geocent_time")
    prior = common.priors["geocent_time"]
    density = np.ones(2) if prior.is_fixed else prior.prob(np.linspace(start, end, 513))
    return TimePrior(start - event.trigger_time, end - event.trigger_time, density)


@dataclass(frozen=True)
class BinaryTarget(Target):
    space: Space
    likelihood: FastLikelihood
    accuracy: Accuracy
    """For the untempered posterior."""
    direct: Space | None = None
    """If `space` has a flow, the same coordinates under the direct prior."""
    final_accuracy: Accuracy = FINAL
    rough_likelihood: FastLikelihood | None = None
    """The one that it had before it was made final."""

    @classmethod
    def around(
        cls,
        event: Event,
        space: Space,
        proposal: Proposal,
        accuracy: Accuracy,
        rng: np.random.Generator,
        workers: int = 1,
        direct: Space | None = None,
        power: float | None = None,
    ) -> "BinaryTarget":
        """Of this accuracy for the proposal's draws, or only as far as a posterior of this `power` needs."""
        binaries = select(space.binaries(proposal.draw_allowed(SHARPENING_DRAWS, rng)[1])[1], slice(SHARPENING_DRAWS))
        law, distances = space.common.priors["luminosity_distance"], None
        if "luminosity_distance" not in binaries:
            distances = DistancePrior.of(law.cdf, *space.common.limits("luminosity_distance"))
            binaries["luminosity_distance"] = law.rescale(rng.random(len(binaries["mass_1"])))
        first = accuracy.tempered(power) if power else accuracy
        likelihood = FastLikelihood.around(event, binaries, time_prior(space.common, event), first, workers)
        return cls(space, replace(likelihood, draws=_FIRST_DRAWS, distance_prior=distances), accuracy, direct)

    def __call__(self, points: Array, random: Array) -> Columns:
        binaries = self.space.binaries(points)[1]
        columns = binaries | self.likelihood(binaries, random)
        return {"redshift": redshift_at(columns["luminosity_distance"])} | columns

    @property
    def random_numbers(self) -> int:
        return self.likelihood.random_numbers

    @property
    def exact(self) -> "BinaryTarget | None":
        return replace(self, space=self.direct, direct=None) if self.direct else None

    @property
    def rough(self) -> "tuple[BinaryTarget, float] | None":
        if not (rough := self.rough_likelihood):
            return None
        cost = rough.heterodyne.cost / self.likelihood.heterodyne.cost
        return replace(self, likelihood=rough, rough_likelihood=None), cost

    def reported(self, columns: Columns) -> list[Array]:
        return key_parameters(columns)

    def guided(self, columns: Columns, weight: Array, power: float) -> "BinaryTarget":
        guided, rough = self.likelihood.guided_by(columns, weight, np.sqrt(power)), self.rough_likelihood
        rough = rough and replace(rough, network=guided.network, draws=guided.draws)
        return replace(self, likelihood=guided, rough_likelihood=rough)

    def sharpened(self, draws: Columns, power: float | None) -> "BinaryTarget":
        old = self.likelihood
        accuracy = self.accuracy.tempered(power) if power else self.final_accuracy
        new = FastLikelihood.around(old.event, draws, old.time_prior, accuracy)
        new = replace(old, heterodyne=new.heterodyne, window=new.window)
        if power:
            return replace(self, likelihood=new, rough_likelihood=None)
        return replace(self, likelihood=new, accuracy=accuracy, rough_likelihood=old)

    def trimmed(self, batch: Columns) -> "BinaryTarget":
        batch = select(batch, batch["ln_weight"] > batch["ln_weight"].max() - _IDLE_LN_WEIGHT)
        if not len(times := batch["lagged_time"]):
            return self
        # The batch may come from another heterodyne, which counts these times from another template.
        rows = np.r_[
            np.argsort(times)[:_PROBES], np.argsort(times)[-_PROBES:], np.argsort(batch["ln_weight"])[-_PROBES:]
        ]
        random = np.random.default_rng(0).random((len(rows), self.random_numbers))

        def narrowed(likelihood: FastLikelihood) -> FastLikelihood:
            own = likelihood(self.space.binaries(batch["point"][rows])[1], random)["lagged_time"]
            both = np.r_[own, times + np.median((own - times[rows])[-_PROBES:])]
            if np.isnan(both[-1]) or np.nanmax(both) - np.nanmin(both) > _WORTH_TRIMMING * np.ptp(likelihood.window):
                return likelihood
            return likelihood.narrowed(np.nanmin(both) - TIME_MARGIN, np.nanmax(both) + TIME_MARGIN)

        rough = self.rough_likelihood and narrowed(self.rough_likelihood)
        return replace(self, likelihood=narrowed(self.likelihood), rough_likelihood=rough)

    def covers(self, columns: Columns, weight: Array) -> bool:
        near = self.likelihood.near_dropped_times(columns["lagged_time"], TIME_MARGIN / 2)
        return bool(weight[near].sum() <= _EDGE_SHARE * weight.sum())
