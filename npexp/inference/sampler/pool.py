"""Points from several proposals, each weighed against the mixture of them all (Cornuet et al. 2012, arXiv:0907.1254).

So a mode that was seen once is not lost, and a point that one proposal made too rarely loses its excess weight as soon
as a later one covers it.
"""

from dataclasses import dataclass, field

import numpy as np
from scipy.special import logsumexp

from npexp.arrays import Array, Columns, concatenate, select
from npexp.inference.sampler.proposal import Proposal
from npexp.inference.sampler.target import Target
from npexp.weights import effective_size, normalised


@dataclass(frozen=True)
class Batch:
    proposal: Proposal
    drawn: int
    """With the draws that the prior forbade, which weigh nothing."""
    columns: Columns
    """The target's, with `point`, `random`, `ln_target`, and `ln_weight` under this proposal alone."""
    features: dict[int, Array]

    @classmethod
    def draw(
        cls,
        target: Target,
        proposal: Proposal,
        size: int,
        rng: np.random.Generator,
        noise: np.random.Generator | None = None,
    ) -> "Batch":
        """The target's random numbers come from `noise`, if that is given."""
        drawn, points = proposal.draw_allowed(size, rng)
        random, features = (noise or rng).random((len(points), target.random_numbers)), target.space.features(points)
        columns = target(points, random) | {"point": points, "random": random}
        columns["ln_target"] = target.space.ln_base(points) + columns["ln_prior"] + columns["ln_marginal"]
        columns["ln_proposal"] = proposal.ln_density(points, features)
        columns["ln_weight"] = columns["ln_target"] - columns["ln_proposal"]
        return cls(proposal, drawn, columns, features)

    def evaluated_by(self, target: Target, rows: Array, ln_chance: Array) -> "Batch":
        """These rows alone, which had this chance to be chosen, under another target in the same space."""
        old = select(self.columns, rows)
        columns = old | target(old["point"], old["random"])
        columns["ln_target"] = target.space.ln_base(old["point"]) + old["ln_prior"] + columns["ln_marginal"] - ln_chance
        columns["ln_weight"] = columns["ln_target"] - old["ln_proposal"]
        features = {column: values[rows] for column, values in self.features.items()}
        return Batch(self.proposal, self.drawn, columns, features)

    def __len__(self) -> int:
        return len(self.columns["point"])


@dataclass(frozen=True)
class Pool:
    columns: Columns = field(default_factory=dict)
    proposals: tuple[tuple[Proposal, int], ...] = ()
    """Each with the number drawn from it."""
    features: dict[int, Array] = field(default_factory=dict)
    ln_mixture: Array = field(default_factory=lambda: np.empty(0))

    @property
    def drawn(self) -> int:
        return sum(count for _, count in self.proposals)

    @property
    def ln_weight(self) -> Array:
        """The weights' sum is the evidence."""
        return self.columns["ln_target"] - self.ln_mixture

    @property
    def ln_evidence(self) -> float:
        """Rough, since later proposals were fitted to earlier points."""
        return float(logsumexp(self.ln_weight))

    @property
    def effective_size(self) -> float:
        return effective_size(normalised(self.ln_weight)) if self.columns and self.ln_evidence > -np.inf else 0.0

    @property
    def ln_effective_weight(self) -> Array:
        """Their sum is the effective size."""
        size = self.effective_size
        return self.ln_weight + (np.log(size) - self.ln_evidence if size else 0.0)

    def with_batch(self, batch: Batch) -> "Pool":
        points, proposals = batch.columns["point"], (*self.proposals, (batch.proposal, batch.drawn))
        terms = [np.log(count) + earlier.ln_density(points, batch.features) for earlier, count in self.proposals]
        mixture = np.logaddexp.reduce([*terms, np.log(batch.drawn) + batch.columns["ln_proposal"]], axis=0)
        if not self.columns:
            return Pool(batch.columns, proposals, batch.features, mixture)
        added = np.log(batch.drawn) + batch.proposal.ln_density(self.columns["point"], self.features)
        features = {column: np.vstack([self.features[column], new]) for column, new in batch.features.items()}
        mixture = np.r_[np.logaddexp(self.ln_mixture, added), mixture]
        return Pool(concatenate([self.columns, batch.columns]), proposals, features, mixture)
