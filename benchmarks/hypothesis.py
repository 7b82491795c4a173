"""One hypothesis on GW190425, from an empty cache and then with more and more of it filled.

python benchmarks/hypothesis.py
"""

import tempfile
from pathlib import Path

from measure import REFERENCE, npexp, summaries

COMMON = [*REFERENCE, "eos_set=dietrich2020"]
STEPS = {
    "empty cache, flow training included": ["event=ref_gw190425"],
    "flow cached, event never seen": ["event=ref_gw170817"],
    "event explored, uninformed prior": ["event=ref_gw190425", "population=uninformed"],
    "event explored, flow cached": ["event=ref_gw190425", "sampler.target_error=0.031"],
}

with tempfile.TemporaryDirectory() as name:
    for number, (step, arguments) in enumerate(STEPS.items()):
        cost = npexp(Path(name), *COMMON, *arguments, f"hydra.run.dir={number}")
        print(
            f"{step:38} {cost}   error of ln B {summaries(Path(name) / str(number))[0]['ln_bayes_factor_error']:.3f}",
            flush=True,
        )
