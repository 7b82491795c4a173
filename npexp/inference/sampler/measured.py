"""Weighted draws that count towards a result, wherever they come from."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from npexp.arrays import Array, Columns
from npexp.inference.sampler.correction import corrected_terms
from npexp.inference.sampler.target import Target
from npexp.weights import effective_size, ln_mean_and_error, normalised, tail_emphasis

# By trial. The share doubles while the correction raises the error by more than this factor.
_PAIRED_SHARE, _CORRECTED_ERROR = 0.15, 1.3


@dataclass(frozen=True, kw_only=True)
class Measured(ABC):
    target: Target
    calls: int = 0
    """Of all stages."""
    spent: int = 0
    """The allowed draws that count, those that were screened out included."""
    own_terms: tuple[Array, ...] = ()
    """For each batch, one for each draw. Their mean is the target's evidence."""
    terms: tuple[Array, ...] = ()
    """The same for the exact target."""
    paired_share: float = _PAIRED_SHARE

    @property
    @abstractmethod
    def unit(self) -> float:
        """The log of the evidence that the terms are in."""

    @property
    @abstractmethod
    def columns(self) -> Columns: ...

    @property
    @abstractmethod
    def weight(self) -> Array:
        """The posterior's, of `columns`."""

    @property
    def effective_size(self) -> float:
        return effective_size(self.weight) if self.weight.any() else 0.0

    @cached_property
    def evidence(self) -> tuple[float, float]:
        """The exact target's: its logarithm, and the error of that."""
        return self._evidence(self.terms)

    @cached_property
    def own_evidence(self) -> tuple[float, float]:
        return self._evidence(self.own_terms)

    def _evidence(self, terms: tuple[Array, ...]) -> tuple[float, float]:
        ln_mean, error = ln_mean_and_error(np.concatenate(terms))
        return ln_mean + self.unit, error

    def counting(
        self, columns: Columns, rows: Array, allowed: int, drawn: int, rng: np.random.Generator
    ) -> tuple[Self, list[Columns]]:
        """With the terms of these weighted evaluations, which are `rows` of the `allowed` among the `drawn`. Also
        returns all evaluations that they took."""
        noisy = bool(self.terms) and self.evidence[1] > _CORRECTED_ERROR * self.own_evidence[1]
        share, evaluations = min(self.paired_share * (1 + noisy), 1.0), [columns]
        terms = own_terms = np.exp(columns["ln_weight"] - self.unit)
        if exact := self.target.exact:

            def ln_miss(paired: Array) -> Array:
                evaluations.append(exact(columns["point"][paired], columns["random"][paired]))
                return evaluations[-1]["ln_marginal"] - columns["ln_marginal"][paired]

            ln_rest = columns["ln_weight"] - self.unit - columns["ln_prior"]
            terms = corrected_terms(ln_rest + exact.space.ln_prior(columns["point"]), ln_miss, share, rng)
        both = np.zeros((2, drawn))
        both[:, rows * drawn // allowed] = own_terms, terms  # spread among the forbidden draws
        return replace(
            self,
            calls=self.calls + allowed + sum(len(own["ln_marginal"]) for own in evaluations[1:]),
            spent=self.spent + allowed,
            own_terms=(*self.own_terms, both[0]),
            terms=(*self.terms, both[1]),
            paired_share=share,
        ), evaluations


def ln_emphasis(reported: list[Array], ln_weight: Array) -> Array:
    """How many times its due each point's neighbourhood should be drawn, to steady long tails of these quantities."""
    if not np.isfinite(ln_weight).any():
        return np.zeros(len(ln_weight))
    posterior = normalised(ln_weight)
    return np.log(np.max([tail_emphasis(values, posterior) for values in reported], axis=0))
