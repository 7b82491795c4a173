"""What a posterior says about its stars' matter, with both stars of each sample on one EOS."""

from dataclasses import replace

import numpy as np
from scipy.special import ndtri

from npexp.arrays import Array, Columns, inside_unit_interval
from npexp.inference.findings.components import (
    component_properties,
    known_intervals,
    prompt_collapse_probability,
    shares_outside_fits,
)
from npexp.inference.findings.draw_error import with_draw_error
from npexp.inference.result import Result
from npexp.priors.binary import lambda_tilde
from npexp.priors.direct import DirectPrior
from npexp.priors.prior import Prior

_CANDIDATES = 12
_BRANCH_CHOICES = (np.arange(4) + 0.5) / 4


def with_matter(result: Result, direct: Prior, ejecta_fit: str, rng: np.random.Generator) -> Result:
    """Under an EOS set: adds radii, ejecta, what is left outside a black hole, and the error of the set's draw."""
    samples = result.samples
    if not direct.source.stars:
        result = replace(result, matter_outside_probability=0.0)
    if not isinstance(direct, DirectPrior):
        return result
    if not direct.source.stars:
        return with_draw_error(result, direct)
    eos = samples["eos_index"].astype(int) if "eos_index" in samples else _nearest_eos(direct, samples, rng)
    masses, choices = stars_of(direct, eos, samples)
    found = component_properties(direct.eos_set, eos, masses, choices, direct.source.name, samples, ejecta_fit)
    added = {name: values for name, values in found.items() if name not in samples}
    # A star that leaves a remnant of unknown mass is disrupted all the same.
    result = replace(
        result,
        samples=samples | added | {"eos_index": eos},
        parameters=result.parameters | known_intervals(added),
        matter_outside_probability=float(np.mean(added["remnant_mass"] != 0)) if "remnant_mass" in added else 1.0,
        prompt_collapse_probability=prompt_collapse_probability(found),
        outside_fit_range=shares_outside_fits(added),
    )
    return with_draw_error(result, direct)


def stars_of(direct: DirectPrior, eos: Array, samples: Columns) -> tuple[Array, Array]:
    """The masses [n, 2], and the choices of branch that give the samples' tides."""
    masses = np.column_stack([samples["mass_1_source"], samples["mass_2_source"]])
    return masses, np.column_stack([_nearest_branch(direct, eos, samples, body) for body in (1, 2)])


def _nearest_eos(direct: DirectPrior, samples: Columns, rng: np.random.Generator) -> Array:
    """A flow forgets its EOS. Of draws from the set at a sample's masses, this takes the one nearest in Λ̃, which is
    what the strain measures: first over the whole set, then among that one's neighbours in stiffness."""
    masses, count = (samples["mass_1_source"], samples["mass_2_source"]), len(samples["mass_1"])
    direct = direct.focused_on(float(np.median(masses[direct.source.stars[-1] - 1])))
    low, span, rows = np.zeros(count), 1.0, np.arange(count)
    for _ in range(2):
        levels = low + span * (np.arange(_CANDIDATES)[:, None] + rng.random((_CANDIDATES, count))) / _CANDIDATES
        latent = np.column_stack([ndtri(inside_unit_interval(levels.ravel())), rng.standard_normal(levels.size)])
        drawn = direct.tides(np.tile(masses[0], _CANDIDATES), np.tile(masses[1], _CANDIDATES), latent)
        effective = lambda_tilde(np.tile(samples["mass_ratio"], _CANDIDATES), drawn["lambda_1"], drawn["lambda_2"])
        miss = np.nan_to_num(np.abs(effective.reshape(levels.shape) - samples["lambda_tilde"]), nan=np.inf)
        best, span = miss.argmin(axis=0), 2 * span / _CANDIDATES
        low = np.clip(levels[best, rows] - span / 2, 0, 1 - span)
    return drawn["eos_index"].reshape(levels.shape)[best, rows]


def _nearest_branch(direct: DirectPrior, eos: Array, samples: Columns, body: int) -> Array:
    tides = [direct.eos_set.at_mass("lambda", samples[f"mass_{body}_source"], eos, at) for at in _BRANCH_CHOICES]
    return _BRANCH_CHOICES[np.nan_to_num(np.abs(np.array(tides) - samples[f"lambda_{body}"])).argmin(axis=0)]
