"""The compact flows of all 18 hypotheses: their divergences, and what they cost.

python benchmarks/flows.py
"""

import tempfile
from pathlib import Path

from measure import npexp, summaries

HYPOTHESES = ["source=bns,nsbh", "population=uniform,gaussian,double_gaussian", "eos_set=psrs,psrs_chieft,psrs_nicer"]

with tempfile.TemporaryDirectory() as name:
    print(npexp(Path(name), "-m", "task=train", *HYPOTHESES))
    for run in summaries(Path(name) / "multirun"):
        name = f"{run['source']:5} {run['population']:16} {run['eos_set']:12}"
        print(f"{name} {run['flow']['max_js_divergence_bits']:.1e} bits {run['seconds']:5.1f} s")
