"""The EOS and the population together.

dynesty samples the population with the events averaged over EOSs one by one. Every pair of such a draw and an EOS is
then weighed by its true likelihood, so the average costs efficiency and no accuracy.
"""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from npexp.arrays import Array, Columns
from npexp.eos.eos_set import EOSSet
from npexp.errors import InputError, require
from npexp.inference.hierarchical.catalogue import Averaged, Catalogue
from npexp.progress import progress_bar
from npexp.weights import choose, credible_interval, effective_size, resample

PREFIX = "population."
LARGEST_VARIANCE = 1.0
"""Of the log likelihood (Talbot and Golomb, arXiv:2304.06138), over nine tenths of the posterior."""
_LIVE_POINTS, _DRAWS, _FEWEST_DRAWS, _ROUNDS = 500, 1000, 200, 3
_AVERAGED_EOSS, _PRIOR_SHARE, _EOSS_AT_ONCE = 256, 0.1, 20_000
_TRIALS, _FEWEST_EVENT_SAMPLES = 2000, 20
_UNCOVERED_BEFORE, _UNCOVERED_AFTER = 0.5, 0.02


@dataclass(frozen=True)
class JointPosterior:
    catalogue: Catalogue
    ln_likelihood: Array
    """Of each EOS, marginalised over the population."""
    draws: Array
    """[draw, parameter] of the population."""
    weight: Array
    pairs: tuple[Array, Array]
    """Equal-weight rows of `draws`, and the EOS of each."""
    events: list[dict[str, Any]]
    error: float
    """Of the log evidence, apart from that of the EOS set's draw."""
    variances: dict[str, float]
    faults: list[str]

    @property
    def samples(self) -> Columns:
        values = self.draws[self.pairs[0]].T
        named = {PREFIX + name: own for name, own in zip(self.catalogue.model.names, values, strict=True)}
        return named | {"eos_index": self.pairs[1]}

    @property
    def parameters(self) -> dict[str, dict[str, float]]:
        named = zip(self.catalogue.model.names, self.draws.T, strict=True)
        return {PREFIX + name: credible_interval(values, self.weight) for name, values in named}


def infer_jointly(catalogue: Catalogue, eos_set: EOSSet) -> JointPosterior:
    rng, guess = np.random.default_rng([catalogue.seed, *b"population"]), eos_set.weight
    for _ in range(_ROUNDS):
        found = _weighed(catalogue, eos_set, guess, rng)
        if effective_size(found.weight) >= _FEWEST_DRAWS:
            break
        posterior = np.bincount(found.pairs[1], minlength=len(eos_set)) / len(found.pairs[1])
        guess = _PRIOR_SHARE * eos_set.weight + (1 - _PRIOR_SHARE) * posterior
    return found


def _weighed(catalogue: Catalogue, eos_set: EOSSet, guess: Array, rng: np.random.Generator) -> JointPosterior:
    """The EOSs are averaged with the weights of the `guess`."""
    model, used = catalogue.model, np.flatnonzero(eos_set.weight)
    averaged = Averaged(catalogue, eos_set.subset(resample(guess, _AVERAGED_EOSS, rng), weighted=False))
    knots = np.unique(np.linspace(*model.star_range, 512))
    # Each knot takes the value at the one before, so that the guess is nowhere zero where the truth is not.
    at_knots = [guess @ model.star_prior(knot, eos_set.m_tov) for knot in np.r_[knots[0], knots[:-1]]]
    draws, ln_evidence, error = _sampled(averaged, knots, np.array(at_knots), rng)
    laws, guessed = np.array([model.laws(own) for own in draws]), np.interp(draws[:, -1:], knots, at_knots)

    def ln_ratios(rows: Array) -> Array:
        with np.errstate(divide="ignore"):
            ln_prior = np.log(model.star_prior(draws[:, -1:], eos_set.m_tov[rows]) / guessed, dtype=np.float32)
        return catalogue.ln_ratios(laws, averaged, eos_set.subset(rows, weighted=False)) + ln_prior

    ln_likelihood = np.full(len(eos_set), -np.inf)
    for rows in np.array_split(used, 1 + len(used) // _EOSS_AT_ONCE):
        ln_likelihood[rows] = _conditionals(ln_ratios(rows))[1]
    require(np.isfinite(ln_likelihood).any(), "No EOS of the set allows all the events together.")
    eos = resample(eos_set.weight * np.exp(ln_likelihood - ln_likelihood.max()), _DRAWS, rng)
    conditionals = _conditionals(ln_ratios(eos))[0]
    chosen, weight = choose(conditionals.T, rng), conditionals.mean(axis=1, dtype=float)
    events, variances = zip(*catalogue.findings(laws[chosen], eos_set.subset(eos, weighted=False)), strict=True)
    parts: Columns = {"events": np.sum(variances, axis=0), "selection": catalogue.selection_variance(laws[chosen])}
    parts["total"] = parts["events"] + parts["selection"]
    largest = {name: float(np.quantile(values, 0.9)) for name, values in parts.items()}
    error = float(np.sqrt(error**2 + 1 / effective_size(weight) - 1 / len(weight) + np.median(parts["total"])))
    faults = [catalogue.detections.gap(laws[chosen], _UNCOVERED_AFTER), *_faults(list(events), largest, weight)]
    ln_likelihood += ln_evidence + catalogue.ln_unit
    return JointPosterior(
        catalogue, ln_likelihood, draws, weight, (chosen, eos), list(events), error, largest, list(filter(None, faults))
    )


def _conditionals(ln_ratios: Array) -> tuple[Array, Array]:
    """For [draw, EOS]: the draws' weights under each EOS, and the log of their mean before they were normalised."""
    largest = np.nan_to_num(ln_ratios.max(axis=0), neginf=0.0)
    ratios = np.exp(ln_ratios - largest)
    sums = ratios.sum(axis=0)
    with np.errstate(divide="ignore"):
        return ratios / np.maximum(sums, 1), largest + np.log(sums / len(ratios))


def _sampled(
    averaged: Averaged, knots: Array, star_prior: Array, rng: np.random.Generator
) -> tuple[Array, float, float]:
    """Equal-weight draws, and the log evidence with its error."""
    from dynesty import NestedSampler

    model = averaged.catalogue.model
    _check_support(averaged, rng)

    def ln_likelihood(values: Array) -> float:
        prior = np.interp(values[-1], knots, star_prior)
        return averaged.ln_likelihood(model.laws(values)) + np.log(prior) if prior else -np.inf

    with threadpool_limits(1), progress_bar("Sampling the population", "points") as bar, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="dynesty")
        sampler = NestedSampler(
            ln_likelihood, model.from_unit, len(model.names), _LIVE_POINTS, rstate=rng, sample="rwalk"
        )
        sampler.run_nested(dlogz=0.5, print_func=lambda *_, **__: bar.update())
    found = sampler.results
    return found.samples[resample(found.importance_weights(), _DRAWS, rng)], found.logz[-1], found.logzerr[-1]


def _check_support(averaged: Averaged, rng: np.random.Generator) -> None:
    catalogue, model = averaged.catalogue, averaged.catalogue.model
    laws = np.array([model.laws(model.from_unit(unit)) for unit in rng.random((_TRIALS, len(model.names)))])
    allowed = np.array([averaged.evidences(own) > 0 for own in laws])
    for event, own in zip(catalogue.events, allowed.T, strict=True):
        require(own.any(), catalogue.refusal(event))
    if not allowed.all(axis=1).any():
        rarest = int(allowed.sum(axis=0).argmin())
        rival = int(allowed[allowed[:, rarest]].sum(axis=0).argmin())
        raise InputError(
            f"No population in the prior allows {catalogue.events[rarest].label} together with "
            f"{catalogue.events[rival].label} and the rest. Check their sources and population_priors."
        )
    gap = catalogue.detections.gap(laws[allowed.all(axis=1)][:_FEWEST_DRAWS], _UNCOVERED_BEFORE)
    require(not gap, str(gap))


def _faults(events: list[dict[str, Any]], variances: dict[str, float], weight: Array) -> list[str]:
    faults, worst = [], min(events, key=lambda event: event["effective_samples"])
    fewest = f"{worst['event']} has {worst['effective_samples']:.0f} effective samples under the population"
    if not variances["total"] <= LARGEST_VARIANCE:
        faults.append(
            f"The Monte Carlo variance of ln L is {variances['total']:.2g}, above {LARGEST_VARIANCE:g}. "
            + (
                "Most is from the selection: use more injections, or wider spins."
                if variances["selection"] > variances["events"]
                else f"Most is from the events, and {fewest}: raise task.event_samples, or check its source."
            )
        )
    elif worst["effective_samples"] < _FEWEST_EVENT_SAMPLES:
        faults.append(f"{fewest}, below {_FEWEST_EVENT_SAMPLES}: raise task.event_samples, or check its source.")
    if effective_size(weight) < _FEWEST_DRAWS:
        faults.append(
            f"Only {effective_size(weight):.0f} effective draws of the population are left, below {_FEWEST_DRAWS}: "
            "narrow population_priors, or use a larger EOS set."
        )
    return faults
