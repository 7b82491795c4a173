"""The properties of a binary's two bodies, on one EOS."""

import numpy as np

from npexp.arrays import Array, Columns
from npexp.eos.eos_set import EOSSet
from npexp.eos.fits import bns_ejecta
from npexp.priors.binary import lambda_tilde
from npexp.priors.sources import NEUTRON_STARS


def component_properties(eos_set: EOSSet, eos: Array, masses: Array, choices: Array, source: str) -> Columns:
    """From source-frame masses [n, 2] and each body's branch choice."""
    found = {"mass_1_source": masses[:, 0], "mass_2_source": masses[:, 1], "mass_ratio": masses[:, 1] / masses[:, 0]}
    for i, is_star in enumerate(NEUTRON_STARS[source]):
        found[f"lambda_{i + 1}"] = np.zeros(len(eos))
        for quantity in ("lambda", "radius", "central_density") if is_star else ():
            if quantity in eos_set.stars:
                found[f"{quantity}_{i + 1}"] = eos_set.at_mass(quantity, masses[:, i], eos, choices[:, i])
    found["lambda_tilde"] = lambda_tilde(found["mass_ratio"], found["lambda_1"], found["lambda_2"])
    if source == "bns" and "radius" in eos_set.stars:
        found["ejecta_mass"], found["ejecta_speed"] = bns_ejecta(
            masses[:, 0], masses[:, 1], found["radius_1"], found["radius_2"]
        )
    return found
