"""More draws of the 26-parameter EOS where they are wanted, weighed so that the set stands for the same prior.

Proposals are Gaussians, fitted by the cross-entropy method. Each EOS is weighed against the mixture of the prior and
all proposals (Veach and Guibas 1995), so no weight exceeds that of a first draw.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from scipy.special import ndtr, ndtri
from scipy.stats import multivariate_normal

from npexp.arrays import Array, Columns
from npexp.eos.constraints import Constraint, ln_likelihoods
from npexp.eos.drawing import sound_members
from npexp.eos.eos_set import EOSSet
from npexp.eos.metamodel import PRIOR
from npexp.eos.metamodel_sets import BATCH, all_constraints, solved
from npexp.weights import effective_size, normalised, tempering_power

_BATCHES = (2, 2, 4)
_FITTED_SIZE = 100
_NARROWEST = 0.6  # a variance; below one half, the weights of a Gaussian tail would have none
_LOW, _HIGH = np.array(list(PRIOR.values())).T
_NODES = np.flatnonzero([name.startswith("node_") for name in PRIOR])
_EDGE = 1e-7


class Redrawing:
    def __init__(self, eos_set: EOSSet, constraints: Sequence[Constraint], variant: str, seed: int) -> None:
        """`eos_set` was drawn under these constraints."""
        self.eos_set, self._first = eos_set, eos_set
        self._constraints, self._variant = all_constraints(constraints, variant), variant
        self._rng = np.random.default_rng([seed, *b"redraw"])
        self._proposals: list[tuple[int, Callable[[Array], Array]]] = []
        # Each EOS's likelihood over its mean under the prior, raised by any thinning.
        self._likelihood = eos_set.weight * eos_set.diagnostics["draws"]

    def towards(self, ln_interest: Callable[[EOSSet], Array]) -> EOSSet:
        """The set so far, with further draws from about the prior times the interest."""
        for batches in _BATCHES:
            mean, covariance = self._fit(ln_interest(self.eos_set))
            self._proposals.append((batches * BATCH, multivariate_normal(mean, covariance).logpdf))
            parts = [self.eos_set]
            for _ in range(batches):
                parameters = _parameters(self._rng.multivariate_normal(mean, covariance, BATCH, method="cholesky"))
                if members := sound_members(*solved(parameters, self._variant))[0]:
                    ln_likelihood = ln_likelihoods(members, self._constraints).sum(axis=0)
                    self._likelihood = np.r_[
                        self._likelihood, np.exp(ln_likelihood - self._first.diagnostics["ln_evidence"])
                    ]
                    parts.append(members)
            self.eos_set = self._weighed(EOSSet.joined(parts))
        return self.eos_set

    def _weighed(self, members: EOSSet) -> EOSSet:
        scores = _scores(members.labels)
        ln_prior = multivariate_normal(np.zeros(len(PRIOR))).logpdf(scores)
        further = sum(count * np.exp(ln_density(scores) - ln_prior) for count, ln_density in self._proposals)
        weight = self._likelihood / (self._first.diagnostics["draws"] + further)
        diagnostics = self._first.diagnostics | {"further_draws": sum(count for count, _ in self._proposals)}
        known = {"conditioned_on": self._first.conditioned_on, "diagnostics": diagnostics, "drawn": True}
        return replace(members, weight=weight / weight.sum(), **known)  # type: ignore[arg-type]

    def _fit(self, ln_interest: Array) -> tuple[Array, Array]:
        """Variances that chance alone could give (Marchenko and Pastur) stay the prior's."""
        with np.errstate(divide="ignore"):
            ln_weight = np.log(self.eos_set.weight) + ln_interest
        weight = normalised(tempering_power(ln_weight, _FITTED_SIZE) * ln_weight)
        scores = _scores(self.eos_set.labels)
        variances, axes = np.linalg.eigh(np.cov(scores.T, aweights=weight))
        by_chance = abs(np.sqrt(abs(variances)) - 1) < np.sqrt(len(PRIOR) / effective_size(weight))
        return weight @ scores, axes * np.where(by_chance, 1, np.maximum(variances, _NARROWEST)) @ axes.T


def _scores(parameters: Columns) -> Array:
    """Standard normal under the prior. The nodes count only in sorted order, so each is placed in the room that the one
    before leaves it; otherwise every region would have thousands of copies."""
    unit = (np.column_stack([parameters[name] for name in PRIOR]) - _LOW) / (_HIGH - _LOW)
    room = np.maximum(1 - np.sort(unit[:, _NODES], axis=1), _EDGE)
    unit[:, _NODES] = 1 - (room / np.c_[np.ones(len(room)), room[:, :-1]]) ** np.arange(len(_NODES), 0, -1)
    return ndtri(np.clip(unit, _EDGE, 1 - _EDGE))


def _parameters(scores: Array) -> Columns:
    unit = ndtr(scores)
    unit[:, _NODES] = 1 - np.cumprod((1 - unit[:, _NODES]) ** (1 / np.arange(len(_NODES), 0, -1)), axis=1)
    return dict(zip(PRIOR, (_LOW + unit * (_HIGH - _LOW)).T.astype(np.float32), strict=True))
