"""Points from several proposals, each weighed against the mixture of them all (Cornuet et al. 2012, arXiv:0907.1254).

So a mode that was seen once is not lost, and a point that one proposal made too rarely loses its excess weight as soon
as a later one covers it.
"""

import numpy as np
from scipy.special import logsumexp

from npexp.arrays import Array, Columns, concatenate
from npexp.inference.proposal import Proposal
from npexp.inference.shears import all_features
from npexp.weights import effective_size, normalised


class Pool:
    def __init__(self) -> None:
        self.columns: Columns = {}
        self.drawn = 0
        """With the draws that the prior forbade, which weigh nothing."""
        self._proposals: list[tuple[Proposal, int]] = []
        self._features: dict[int, Array] = {}
        self._ln_mixture = np.empty(0)

    @property
    def ln_weight(self) -> Array:
        """The weights' sum is the evidence."""
        return self.columns["ln_target"] - self._ln_mixture

    @property
    def effective_size(self) -> float:
        return effective_size(normalised(self.ln_weight)) if np.isfinite(self.ln_weight).any() else 0.0

    @property
    def ln_effective_weight(self) -> Array:
        """Their sum is the effective size."""
        size = self.effective_size
        return self.ln_weight + (np.log(size) - logsumexp(self.ln_weight) if size else 0.0)

    def add(self, proposal: Proposal, drawn: int, columns: Columns) -> Columns:
        """Returns the `columns`, which hold `point` and `ln_target`, with `ln_weight` under their own proposal."""
        points, features = columns["point"], all_features(proposal.space, columns["point"])
        own = proposal.ln_density(points, features)
        columns = columns | {"ln_weight": columns["ln_target"] - own}
        terms = [np.log(count) + earlier.ln_density(points, features) for earlier, count in self._proposals]
        mixture = np.logaddexp.reduce([*terms, np.log(drawn) + own], axis=0)
        if self.columns:
            ln_density = proposal.ln_density(self.columns["point"], self._features)
            self._ln_mixture = np.r_[np.logaddexp(self._ln_mixture, np.log(drawn) + ln_density), mixture]
            self._features = {column: np.vstack([self._features[column], new]) for column, new in features.items()}
            self.columns = concatenate([self.columns, columns])
        else:
            self.columns, self._features, self._ln_mixture = columns, features, mixture
        self._proposals.append((proposal, drawn))
        self.drawn += drawn
        return columns
