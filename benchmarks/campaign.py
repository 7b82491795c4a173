"""The campaigns and the many-event EOS of docs/validation.md, with their costs.

python benchmarks/campaign.py FOLDER [bns nsbh mixed eos]
"""

import sys
from pathlib import Path

from measure import npexp, summaries
from simulated import CAMPAIGNS

SIZES = {"bns": (10, 100), "nsbh": (10, 100), "mixed": (40,)}
ONE_EOS = ["eos_set=tabulated", "eos_set.names=[MPA1]"]

folder = Path(sys.argv[1])
folder.mkdir(exist_ok=True)
parts = sys.argv[2:] or [*CAMPAIGNS, "eos"]
print(f"The set and its flows: {npexp(folder, '-m', 'task=train', 'source=bns,nsbh')}", flush=True)
for name in [name for name in CAMPAIGNS if name in parts]:
    for size in SIZES[name]:  # a longer campaign goes on from a shorter, so their times add up
        cost = npexp(folder, "task=campaign", *CAMPAIGNS[name], f"campaign.size={size}", f"hydra.run.dir={name}_{size}")
        (run,) = summaries(folder / f"{name}_{size}")
        shown = {
            key: run.get(key) for key in ("snr", "ok_fraction", "pp_p_value", "failures", "confusion", "reliability")
        }
        print(f"{name}, to {size} events: {cost} {shown}", flush=True)

if "eos" in parts:
    npexp(folder, "task=eos", *ONE_EOS, "hydra.run.dir=truth")
    simulation = ["campaign.size=20", "campaign.network=O5", "campaign.snr_threshold=12", "campaign.analyse=false"]
    npexp(folder, "task=campaign", *ONE_EOS, *simulation, "hydra.run.dir=twenty")
    known = ["task.snr_threshold=12", "task.infer_population=false"]
    cost = npexp(folder, "task=constrain", "events=[twenty/events.json]", *known, "hydra.run.dir=eos")
    (truth,), (run,) = summaries(folder / "truth"), summaries(folder / "eos")
    print(
        f"twenty events: {cost} {run['status']}", {n: truth["parameters"][n]["median"] for n in ("radius_1.4", "m_tov")}
    )
    for number, step in enumerate(run["events"], 1):
        ranges = {name: (round(own["q05"], 2), round(own["q95"], 2)) for name, own in step["parameters"].items()}
        print(f"{number:3} events: {step['effective_size']:5.0f} effective EOSs, 90% in {ranges}")
