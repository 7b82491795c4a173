"""The properties of a binary's two bodies, on one EOS."""

import numpy as np

from npexp.arrays import Array, Columns
from npexp.eos.eos_set import EOSSet
from npexp.eos.fits import bns_ejecta, nsbh_outflow, universal_radius
from npexp.priors.binary import lambda_tilde
from npexp.priors.sources import Source


def component_properties(
    eos_set: EOSSet, eos: Array, masses: Array, choices: Array, source: str, spins: Columns | None = None
) -> Columns:
    """From source-frame masses [n, 2] and each body's branch choice. A set without radii gets them from its tides.

    What a black hole leaves of a star needs `spins`, with `spin_1z` and `spin_2z`.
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
            masses[:, 0], masses[:, 1], found["radius_1"], found["radius_2"]
        )
    elif stars and spins:
        star, hole = stars[0], 3 - stars[0]
        found["remnant_mass"], found["ejecta_mass"], found["ejecta_speed"] = nsbh_outflow(
            masses[:, hole - 1], spins[f"spin_{hole}z"], masses[:, star - 1], found[f"radius_{star}"]
        )
    return found
