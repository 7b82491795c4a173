"""The time and memory of drawing large EOS sets.

python benchmarks/large_sets.py
"""

import tempfile
from pathlib import Path

from measure import npexp

with tempfile.TemporaryDirectory() as name:
    for size in (10**5, 10**6):
        cost = npexp(Path(name), "task=eos", "eos_set.constraints=[]", f"eos_set.size={size}", f"hydra.run.dir={size}")
        result = (Path(name) / f"{size}/eos_set.npz").stat().st_size / 1e9
        print(f"{size:,} EOSs: {cost}, of which the set is {result:.2f} GB", flush=True)
