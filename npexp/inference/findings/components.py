"""The properties of a binary's two bodies, on one EOS."""

import numpy as np

from npexp.arrays import Array, Columns
from npexp.eos.eos_set import EOSSet
from npexp.eos.fits import EJECTA_FITS, bns_ejecta, nsbh_outflow, universal_radius
from npexp.priors.binary import lambda_tilde
from npexp.priors.sources import Source
from npexp.weights import credible_interval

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
    stars = Source(source).stars
    found = {"mass_1_source": masses[:, 0], "mass_2_source": masses[:, 1], "mass_ratio": masses[:, 1] / masses[:, 0]}
    found |= {f"lambda_{body}": np.zeros(len(eos)) for body in (1, 2)}
    for body in stars:
        mass = masses[:, body - 1]
        for quantity in ("lambda", "radius", "central_density"):
            if quantity in eos_set.stars:
                found[f"{quantity}_{body}"] = eos_set.at_mass(quantity, mass, eos, choices[:, body - 1])
        found.setdefault(f"radius_{body}", universal_radius(mass, found[f"lambda_{body}"]))
    found["lambda_tilde"] = lambda_tilde(found["mass_ratio"], found["lambda_1"], found["lambda_2"])
    if len(stars) == 2:
        found["ejecta_mass"], found["ejecta_speed"] = bns_ejecta(
            masses[:, 0], masses[:, 1], found["radius_1"], found["radius_2"], ejecta_fit
        )
    elif stars and spins:
        star, hole = stars[0], 3 - stars[0]
        found["remnant_mass"], found["ejecta_mass"], found["ejecta_speed"] = nsbh_outflow(
            masses[:, hole - 1], spins[f"spin_{hole}z"], masses[:, star - 1], found[f"radius_{star}"]
        )
    return found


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
