"""The posterior over an EOS set, given each EOS's likelihood."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from npexp import storage
from npexp.arrays import Array, Columns, with_prefix
from npexp.eos.constraints import check_not_repeated
from npexp.eos.eos_set import EOSSet
from npexp.eos.fits import EJECTA_FITS
from npexp.eos.summary import intervals, properties, summarise
from npexp.inference.constrain.mass_integral import MassIntegral
from npexp.inference.counterpart import UNSEEN, Counterpart
from npexp.inference.density import KernelDensity
from npexp.inference.findings.components import (
    component_properties,
    known_intervals,
    prompt_collapse_probability,
    shares_outside_fits,
)
from npexp.priors.direct import DirectPrior
from npexp.weights import effective_size, resample

FILE_KIND = "event likelihood"
SMALLEST_EFFECTIVE_SIZE = 50
_BINARY_DRAWS = 30_000


@dataclass(frozen=True)
class EventLikelihood:
    """What one event says about each EOS of a set."""

    ln_likelihood: Array
    outcome: dict[str, Any]
    """Has a `status`, and from strain the run's Bayes factor under the whole set."""
    error: Array = field(default_factory=lambda: np.zeros(0))
    """From strain: of each `ln_likelihood`, or NaN where that is only known to be far down."""
    binaries: Columns = field(default_factory=dict)

    def times(self, factor: Array) -> "EventLikelihood":
        """The binaries were drawn without that factor, so they are dropped."""
        return replace(self, ln_likelihood=self.ln_likelihood + np.log(factor), binaries={})

    def save(self, path: str | Path) -> None:
        binaries = {f"binaries.{name}": values for name, values in self.binaries.items()}
        storage.save(
            path, FILE_KIND, self.outcome, {"ln_likelihood": self.ln_likelihood, "error": self.error, **binaries}
        )

    @classmethod
    def load(cls, path: str | Path) -> "EventLikelihood":
        with storage.opened(path, FILE_KIND) as (outcome, arrays):
            return cls(arrays["ln_likelihood"], outcome, arrays["error"], with_prefix(arrays, "binaries."))


@dataclass(frozen=True)
class EOSPosterior:
    prior: EOSSet
    likelihood: Array
    """Of each EOS."""
    data: tuple[str, ...]
    """What was learnt from."""
    other_sources: Columns = field(default_factory=dict)
    """Likelihoods in the same units under every source that was weighed, by name."""
    binaries: Columns = field(default_factory=dict)
    """Equal-weight draws of the event's bodies, with their `eos_index`."""
    ln_scale: float = 0.0
    """The likelihoods' unit."""

    @classmethod
    def of(cls, prior: EOSSet, ln_likelihood: Array, data: tuple[str, ...]) -> "EOSPosterior":
        ln_likelihood = np.where(prior.weight > 0, ln_likelihood, -np.inf)
        ln_scale = float(np.nan_to_num(ln_likelihood.max(), neginf=0.0))
        return cls(prior, np.exp(ln_likelihood - ln_scale), data, ln_scale=ln_scale)

    def __post_init__(self) -> None:
        check_not_repeated((*self.prior.conditioned_on, *self.data))

    @property
    def ln_likelihood(self) -> Array:
        with np.errstate(divide="ignore"):
            return np.log(self.likelihood) + self.ln_scale

    @property
    def weight(self) -> Array:
        """Not normalised."""
        return self.prior.weight * self.likelihood

    @property
    def eos_set(self) -> EOSSet:
        conditioned_on = (*self.prior.conditioned_on, *self.data)
        repairs = {key: value for key, value in self.prior.diagnostics.items() if key == "repairs"}
        return replace(
            self.prior, weight=self.weight / self.weight.sum(), conditioned_on=conditioned_on, diagnostics=repairs
        )

    def evidence(self, rows: Array | slice = slice(None), likelihood: Array | None = None) -> dict[str, float | None]:
        """Of these EOSs alone, with the Monte Carlo error of having drawn finitely many. Named ones were not drawn."""
        prior = self.prior.weight[rows] / self.prior.weight[rows].sum()
        weight = prior * (self.likelihood if likelihood is None else likelihood)[rows]
        if not weight.any():
            return {"ln_evidence": None, "ln_evidence_error": None, "effective_size": 0.0}
        return {
            "ln_evidence": float(np.log(weight.sum())) + self.ln_scale,
            "ln_evidence_error": float(np.linalg.norm(weight / weight.sum() - prior))
            * (not self.prior.lists_candidates),
            "effective_size": effective_size(weight),
        }

    def summary(self, smallest_size: float = SMALLEST_EFFECTIVE_SIZE) -> dict[str, Any]:
        """Where too few EOSs carry the weight, there are no intervals."""
        if not self.weight.any():
            return {
                "status": "no_support",
                "reason": "No EOS of the set gives the data any likelihood.",
                "parameters": {},
            }
        found: dict[str, Any] = {**summarise(self.eos_set), **self.evidence()}
        found["prior_effective_size"] = self.prior.effective_size
        found["parameters"] |= self._binary_intervals(np.ones(len(self.prior), bool))
        found["outside_fit_range"] = shares_outside_fits(self.binaries)
        found["prompt_collapse_probability"] = prompt_collapse_probability(self.binaries)
        found |= self._sources() | self._branches(smallest_size) | self._compositions(smallest_size)
        if found["effective_size"] >= smallest_size:
            return {"status": "ok", "reason": None, **found}
        reason = (
            f"The posterior has an effective size of {found['effective_size']:.1f} EOSs, below {smallest_size:g}, "
            "too few for intervals: use a larger set. The weights of its EOSs are still right."
        )
        return {
            "status": "unconverged",
            "reason": reason,
            **found,
            "parameters": {},
            "prompt_collapse_probability": None,
        }

    def _binary_intervals(self, members: Array) -> dict[str, dict[str, float]]:
        rows = members[self.binaries["eos_index"]] if self.binaries else np.zeros(0, bool)
        return known_intervals(
            {name: values[rows] for name, values in self.binaries.items() if name != "eos_index" and rows.any()}
        )

    def _sources(self) -> dict[str, Any]:
        """With equal prior odds."""
        total = sum(self.prior.weight @ values for values in self.other_sources.values())
        sources = {
            name: self.evidence(likelihood=values) | {"probability": float(self.prior.weight @ values / total)}
            for name, values in self.other_sources.items()
        }
        return {"sources": sources, "odds": dict.fromkeys(sources, 1.0)} if sources else {}

    def _branches(self, smallest_size: float) -> dict[str, Any]:
        """The Bayes factor of several stable branches over one, if both are resolved."""
        several = self.prior.has_several_branches
        if not (self.prior.weight[several].any() and self.prior.weight[~several].any()):
            return {}
        first, second = (self.evidence(rows) for rows in (several, ~several))
        branches: dict[str, Any] = {
            "several": first,
            "one": second,
            "prior_share": float(self.prior.weight[several].sum()),
        }
        if min(branches[key]["effective_size"] for key in ("several", "one")) >= smallest_size:
            factor = float(np.exp(branches["several"]["ln_evidence"] - branches["one"]["ln_evidence"]))
            error = factor * float(np.hypot(*(branches[key]["ln_evidence_error"] for key in ("several", "one"))))
            branches |= {"bayes_factor": factor, "bayes_factor_error": error}
        return {"branches": branches}

    def _compositions(self, smallest_size: float) -> dict[str, Any]:
        labels, found = self.prior.labels.get("composition", np.empty(0)), {}
        known = properties(self.prior) if len(labels) else {}
        for name in np.unique(labels[self.prior.weight > 0] if len(labels) else labels).tolist():
            rows = labels == name
            own: dict[str, Any] = {
                **self.evidence(rows),
                "probability": float(self.weight[rows].sum() / self.weight.sum()),
            }
            if own["effective_size"] >= smallest_size:
                own["parameters"] = intervals(known, self.weight * rows) | self._binary_intervals(rows)
            found[name] = own
        return {"compositions": found} if found else {}


def constrain(
    eos_set: EOSSet,
    density: KernelDensity,
    name: str = "the event",
    source: str = "bns",
    hypothesis: DirectPrior | None = None,
    seed: int = 0,
    detection: Array | float = 1.0,
    ejecta_fit: str = EJECTA_FITS[0],
    counterpart: Counterpart = UNSEEN,
) -> EOSPosterior:
    """From an event's posterior samples. The mass prior is flat and the same for every EOS and source, or else that
    of `hypothesis`. Evidences share an unknown factor, so they compare only for the same samples.

    Each EOS's likelihood is divided by its probability of `detection`. With a `counterpart`'s matter, no other source
    is weighed, since the density has no spins to tell what a black hole would leave.
    """
    check_not_repeated((*eos_set.conditioned_on, name))
    integral = MassIntegral(density, eos_set, hypothesis, counterpart, ejecta_fit)
    integral.require_source(source)
    sources = [source] if counterpart.concerns_matter else None
    likelihoods = {name: values / detection for name, values in integral.likelihoods(sources).items()}
    posterior = EOSPosterior(eos_set, likelihoods[source], (name,), other_sources={} if sources else likelihoods)
    if not posterior.weight.any():
        return posterior
    rng = np.random.default_rng([seed, *b"constrain"])
    eos = resample(posterior.weight, _BINARY_DRAWS, rng)
    binaries = component_properties(eos_set, eos, *integral.draw_binaries(eos, source, rng), source, None, ejecta_fit)
    return replace(posterior, binaries=binaries | {"eos_index": eos})
