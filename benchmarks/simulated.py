"""Simulated events for the speed benchmarks. No setting of npexp was chosen on them."""

import json

# In the detector frame; all else is as in simulated_bns.
BNS = {"mass_1": 1.62, "mass_2": 1.38, "lambda_1": 190, "lambda_2": 520, "luminosity_distance": 190, "ra": 4.1}
NSBH = {"mass_1": 10.6, "mass_2": 1.59, "lambda_1": 0, "lambda_2": 280, "a_1": 0.3, "luminosity_distance": 330}
EVENTS = {
    "bns": {"injection": BNS, "chirp_mass": [1.29, 1.31], "duration": 16, "luminosity_distance": [10, 600]},
    "nsbh": {"injection": NSBH, "chirp_mass": [3.25, 3.4], "duration": 16, "luminosity_distance": [10, 1200]},
}
EVENTS["long_bns"] = EVENTS["bns"] | {"duration": 128}
EVENTS["noise"] = EVENTS["bns"] | {"injection": BNS | {"luminosity_distance": 1e12}}
# In proportion to the distance and not to its square, so that some of a hundred events are loud.
DISTANCES = "common_priors.luminosity_distance={{distribution: PowerLaw, alpha: 1, minimum: {}, maximum: {}}}"
CAMPAIGNS = {
    "bns": ["source=bns", DISTANCES.format(25, 800)],
    "nsbh": ["source=nsbh", DISTANCES.format(40, 1200)],
    "mixed": ["campaign.sources=[bns,nsbh]", "odds.bns=3"],
}


def option(folder, name):
    """The arguments that choose this event."""
    (folder / "conf/event").mkdir(parents=True, exist_ok=True)
    keys = {"defaults": ["simulated_bns", "_self_"], "name": name, "noise_seed": 11, **EVENTS[name]}
    (folder / f"conf/event/{name}.yaml").write_text(json.dumps(keys))
    return [f"hydra.searchpath=[file://{folder / 'conf'}]", f"event={name}"]
