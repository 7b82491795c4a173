"""The campaigns of docs/validation.md, with their costs.

python benchmarks/campaign.py FOLDER [bns nsbh mixed]
"""

import sys
from pathlib import Path

from measure import npexp, summaries
from simulated import CAMPAIGNS

SIZES = {"bns": (10, 100), "nsbh": (10, 100), "mixed": (40,)}

folder = Path(sys.argv[1])
folder.mkdir(exist_ok=True)
parts = sys.argv[2:] or list(CAMPAIGNS)
print(f"The set and its flows: {npexp(folder, '-m', 'task=train', 'source=bns,nsbh')}", flush=True)
for name in [name for name in CAMPAIGNS if name in parts]:
    for size in SIZES[name]:  # a longer campaign goes on from a shorter, so their times add up
        cost = npexp(folder, "task=campaign", *CAMPAIGNS[name], f"campaign.size={size}", f"hydra.run.dir={name}_{size}")
        (run,) = summaries(folder / f"{name}_{size}")
        shown = {
            key: run.get(key) for key in ("snr", "ok_fraction", "pp_p_value", "failures", "confusion", "reliability")
        }
        print(f"{name}, to {size} events: {cost} {shown}", flush=True)
