"""A hypothesis's evidence and posterior from another analysis's samples, whose own prior is divided out."""

from dataclasses import replace
from typing import Any

import numpy as np

from npexp.arrays import Array, select
from npexp.inference.counterpart import UNSEEN, Counterpart
from npexp.inference.counterpart.weighing import as_seen, weighed
from npexp.inference.findings.additions import with_properties
from npexp.inference.findings.limits import mass_limits, peaks_at
from npexp.inference.result import Posterior, Result
from npexp.inference.reweighting.edges import at_sharp_edge, zone_width
from npexp.inference.reweighting.published import Published
from npexp.inference.reweighting.spins import ENOUGH
from npexp.priors.binary import chirp_mass_of, chirp_mass_per_mass_1, lambda_tilde
from npexp.priors.common import CommonPriors
from npexp.priors.prior import InformedPrior
from npexp.weights import effective_size, ln_mean_and_error

FEWEST_FOR_INTERVALS = 50
_PAIRS, _FEWEST_DRAWS, _MOST_DRAWS = 100_000, 2, 64  # of a sample with an EOS: under a second's worth
_CARRIED = 20_000  # a bound needs no more
_SMALLEST_RATIO = 0.01  # that of the heaviest hole with the lightest star


def reweigh(
    published: Published,
    prior: InformedPrior,
    common: CommonPriors,
    ejecta_fit: str,
    rng: np.random.Generator,
    counterpart: Counterpart = UNSEEN,
) -> Result:
    """Its ln B is against a prior of one per M☉², so it compares only with others from the same samples.

    `diagnostics` has `ln_cut_off`, the evidence that may lie beyond the sampling prior, and `cut_off` says where.
    """
    if reason := counterpart.impossibility(prior.source):
        return with_properties(Result.excluded_by_counterpart(reason), prior, ejecta_fit, rng)
    samples, q = published.samples, published.mass_ratio
    of_masses = samples.weight * np.exp(prior.masses.ln_density(*samples.masses.T))
    rows = np.flatnonzero(of_masses)
    draws = int(np.clip(_PAIRS / max(len(rows), 1), _FEWEST_DRAWS, _MOST_DRAWS))
    pairs = np.tile(rows, draws)
    first, second = samples.masses[pairs].T
    drawn = prior.tides(first, second, rng.standard_normal((len(pairs), 2)))
    wanted = lambda_tilde(q[pairs], drawn["lambda_1"], drawn["lambda_2"]).reshape(draws, -1)
    of_tides, beyond = published.tidal_ratio(wanted, rows)
    without_spins = of_masses[rows] * of_tides / draws
    weight = without_spins * published.spins.ratio(common, q)[rows]

    missing = _missing(published, prior, common, without_spins.sum(), rng)
    missing["the larger tides"] = float(weight[beyond].sum())
    diagnostics: dict[str, Any] = {}
    if total := sum(missing.values()):
        diagnostics = {"ln_cut_off": float(np.log(total)), "cut_off": max(missing, key=missing.__getitem__)}
    weight *= ~beyond
    if not weight.any():
        reason = "No sample lies within this hypothesis."
        result = Result("no_support", reason, diagnostics=diagnostics, reason_code="excluded_by_samples")
        return with_properties(result, prior, ejecta_fit, rng)

    points = select(published.others, pairs) | drawn | {"mass_1_source": first, "mass_2_source": second}
    points |= {"chirp_mass_source": chirp_mass_of(first, second), "mass_ratio": q[pairs]}
    points |= published.spins.aligned_parts(pairs, q[pairs], common, rng) | {"lambda_tilde": wanted.ravel()}
    ln_evidence, error = ln_mean_and_error(len(q) * np.bincount(pairs, weight.ravel(), len(q)))
    posterior = Posterior.of(points, weight.ravel(), rng, effective_size(weight.sum(axis=0)))
    result = Result.judged({}, ln_evidence, error, posterior, diagnostics | {"sampling_error": error})
    result = weighed(result, counterpart, prior, ejecta_fit, rng) if counterpart else result
    result = as_seen(with_properties(result, prior, ejecta_fit, rng), counterpart)
    if (result.effective_sample_size or 0) < FEWEST_FOR_INTERVALS:
        return replace(result, parameters={})
    return replace(result, rails=peaks_at(mass_limits(prior), result.samples))


def _missing(
    published: Published, prior: InformedPrior, common: CommonPriors, within: float, rng: np.random.Generator
) -> dict[str, float]:
    """By where it lies, the evidence if the likelihood stayed level beyond the samples.

    `within` is the samples' own, for any spin. At the measured chirp mass, every limit on the masses is one on their
    ratio. So is a low limit on the spin, since the two trade off.
    """
    q, (lowest, highest) = published.mass_ratio, np.quantile(published.mass_ratio, [0.05, 0.95])

    def carried(rows: Array, width: float, start: float, end: float) -> float:
        """These samples, which fill this width of mass ratios, spread over others."""
        if not (rows.any() and width and start < end):
            return 0.0
        count, rows = rows.sum(), np.resize(np.flatnonzero(rows), max(rows.sum(), _CARRIED))
        ratio, (old, other) = rng.uniform(start, end, len(rows)), published.samples.masses[rows].T
        new = chirp_mass_of(old, other) / chirp_mass_per_mass_1(ratio)
        terms = published.samples.weight[rows] * (new / old) ** 2 * np.exp(prior.masses.ln_density(new, ratio * new))
        new, ratio = new[held := terms > 0], ratio[held]
        tides = prior.tides(new, ratio * new, rng.standard_normal((len(new), 2)))
        of_tides = published.tidal_ratio(lambda_tilde(ratio, tides["lambda_1"], tides["lambda_2"])[None], rows[held])[0]
        return float(of_tides[0] @ terms[held] * count / len(rows) * (end - start) / width)

    missing = {
        f"the mass ratio below {q.min():.2g}": carried(at_sharp_edge(q), zone_width(q), _SMALLEST_RATIO, q.min()),
        f"the mass ratio above {q.max():.2g}": carried(at_sharp_edge(-q), zone_width(q), q.max(), 1.0),
    }
    spins, bulk = published.spins, (lowest <= q) & (q <= highest)
    if (covered := spins.covered(common, 1)) < ENOUGH:
        others = sum(carried(bulk, highest - lowest, *ends) for ends in ((_SMALLEST_RATIO, lowest), (highest, 1.0)))
        missing[f"the heavier body's spin above {spins.largest[0]:.2g}"] = (1 - covered) * (within + others)
    elif spins.guessed and published.samples.tides[:, 0].any():  # two stars are often sampled with low spins
        where = "unequal masses, if its spins were low (state event.sampling_prior.maximum_spin)"
        missing[where] = carried(bulk, highest - lowest, _SMALLEST_RATIO, lowest)
    return missing
