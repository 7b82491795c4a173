"""The whole first paper from an empty cache, on 16 s of each event.

python benchmarks/neural_priors.py FOLDER [overrides]
"""

import sys
from collections import Counter
from pathlib import Path

from measure import SHARED, npexp, summaries

SHORT_SEGMENTS = [f"data_dir={SHARED / 'data'}", "event.duration=16", "event.local_only=true"]
PAPER_CORE_HOURS = 70_000

folder = Path(sys.argv[1])
folder.mkdir()
cost = npexp(folder, "-m", "experiment=neural_priors", *SHORT_SEGMENTS, "hydra.sweep.dir=paper", *sys.argv[2:])
runs = summaries(folder / "paper")
print(f"{cost}: {dict(Counter(run['status'] for run in runs))}")
print(f"the paper's runs on 128 s took about {PAPER_CORE_HOURS * 3600 / cost.cpu:,.0f} times that CPU time")
print(f"the worst flow is {max(run['flow']['max_js_divergence_bits'] for run in runs if 'flow' in run):.1e} bits off")
