"""Gaussian-process priors of 100,000 EOSs: drawing and weighing one, weighing it again, and the second paper.

python benchmarks/nonparametric.py FOLDER [overrides]
"""

import sys
from pathlib import Path

from measure import SHARED, npexp

folder = Path(sys.argv[1])
folder.mkdir()
common = [f"data_dir={SHARED / 'data'}", *sys.argv[2:]]
agnostic = ["task=constrain", "eos_set=gp_agnostic", "eos_set.size=100000", *common]
first = npexp(folder, *agnostic, "event=gw170817", "hydra.run.dir=first")
print(f"drawn, solved and weighed against GW170817: {first}", flush=True)
print(
    f"the same set weighed against GW190425:      {npexp(folder, *agnostic, 'event=gw190425', 'hydra.run.dir=second')}",
    flush=True,
)
rest = npexp(folder, "experiment=nonparametric_eos", *common, "hydra.sweep.dir=paper")
print(f"the experiment, with that set cached:       {rest}\nat most {first.wall + rest.wall:.0f} s from an empty cache")
