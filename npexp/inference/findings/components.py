"""The properties of a binary's two bodies, on one EOS."""

import numpy as np

from npexp.arrays import Array, Columns
from npexp.eos.eos_set import EOSSet
from npexp.eos.fits import EJECTA_FITS, bns_disc, bns_ejecta, nsbh_outflow, threshold_mass, universal_radius
from npexp.priors.binary import lambda_tilde
from npexp.priors.sources import Source
from npexp.weights import credible_interval

DERIVED = (
    "radius_1", "radius_2", "central_density_1", "central_density_2", "ejecta_mass", "ejecta_speed", "remnant_mass",
    "disc_mass", "threshold_mass",
)  # fmt: skip
"""What an EOS adds to a sampler's own columns."""
_SMALLEST_SHARE = 0.5


def component_properties(
    eos_set: EOSSet,
    eos: Array,
    masses: Array,
    choices: Array,
    source: str,
    spins: Columns | None = None,
    ejecta_fit: str = EJECTA_FITS[0],
) -> Columns:
    """From source-frame masses [n, 2] and each body's branch choice. A set without radii gets them from its tides.

    What a black hole leaves of a star needs `spins`, with `spin_1z` and `spin_2z`. A value is NaN where its
    fit does not hold.
    """
    radii = star_radii(eos_set, eos, masses, choices, source)
    found = {"mass_1_source": masses[:, 0], "mass_2_source": masses[:, 1], "mass_ratio": masses[:, 1] / masses[:, 0]}
    found |= {f"lambda_{body}": np.zeros(len(eos)) for body in (1, 2)}
    for body, radius in radii.items():
        found[f"radius_{body}"] = radius
        for quantity in ("lambda", "central_density"):
            if quantity in eos_set.stars:
                found[f"{quantity}_{body}"] = eos_set.at_mass(quantity, masses[:, body - 1], eos, choices[:, body - 1])
    found["lambda_tilde"] = lambda_tilde(found["mass_ratio"], found["lambda_1"], found["lambda_2"])
    return found | merger_outcome(eos_set, eos, masses, radii, spins, ejecta_fit)


def star_radii(eos_set: EOSSet, eos: Array, masses: Array, choices: Array, source: str) -> dict[int, Array]:
    """By body."""
    return {body: _radius(eos_set, masses[:, body - 1], eos, choices[:, body - 1]) for body in Source(source).stars}


def _radius(eos_set: EOSSet, mass: Array, eos: Array, choice: Array | None = None) -> Array:
    if "radius" in eos_set.stars:
        return eos_set.at_mass("radius", mass, eos, choice)
    return universal_radius(mass, eos_set.at_mass("lambda", mass, eos, choice))


def merger_outcome(
    eos_set: EOSSet,
    eos: Array,
    masses: Array,
    radii: dict[int, Array],
    spins: Columns | None,
    ejecta_fit: str,
    extrapolate: bool = False,
) -> Columns:
    """Empty for two holes, and for a hole and a star without `spins`."""
    if len(radii) == 2:
        first, second, m_tov = masses[:, 0], masses[:, 1], eos_set.m_tov[eos]
        threshold = threshold_mass(m_tov, _radius(eos_set, np.minimum(1.6, 0.999 * m_tov), eos))
        ejecta, speed = bns_ejecta(first, second, radii[1], radii[2], ejecta_fit, extrapolate)
        disc = np.where(np.isnan(ejecta), np.nan, bns_disc(first, second, threshold))
        return {"ejecta_mass": ejecta, "ejecta_speed": speed, "disc_mass": disc, "threshold_mass": threshold}
    if not (radii and spins):
        return {}
    ((star, radius),) = radii.items()
    hole = 3 - star
    remnant, ejecta, speed = nsbh_outflow(
        masses[:, hole - 1], spins[f"spin_{hole}z"], masses[:, star - 1], radius, extrapolate
    )
    return {"remnant_mass": remnant, "ejecta_mass": ejecta, "ejecta_speed": speed, "disc_mass": remnant - ejecta}


def prompt_collapse_probability(found: Columns) -> float | None:
    """Of two stars."""
    if "threshold_mass" not in found:
        return None
    return float(np.mean(found["mass_1_source"] + found["mass_2_source"] > found["threshold_mass"]))


def known_intervals(found: Columns) -> dict[str, dict[str, float]]:
    """Where some samples have no value, `share` says how many have one. Where most have none, there is no interval."""
    intervals = {}
    for name, values in found.items():
        share = float(np.isfinite(values).mean())
        if share >= _SMALLEST_SHARE:
            intervals[name] = credible_interval(values[np.isfinite(values)]) | ({"share": share} if share < 1 else {})
    return intervals


def shares_outside_fits(found: Columns) -> dict[str, float]:
    """By quantity, where any sample is outside its fit's range. A speed is missing also where nothing is ejected."""
    fitted = [name for name in ("radius_1", "radius_2", "remnant_mass", "ejecta_mass") if name in found]
    return {name: share for name in fitted if (share := float(np.isnan(found[name]).mean()))}
