"""What a hypothesis costs on 128 s of a three-detector signal, against 16 s of it.

python benchmarks/segment_length.py
"""

import tempfile
from pathlib import Path

from measure import npexp, summaries

POPULATIONS = ("uniform", "gaussian", "double_gaussian")

with tempfile.TemporaryDirectory() as name:
    folder, costs = Path(name), {}
    for duration in (16, 128):
        first = npexp(folder, f"event.duration={duration}", "population=uninformed")
        print(f"{duration:3} s, explored and uninformed: {first}", flush=True)
    flows = npexp(folder, "-m", "task=train", f"population={','.join(POPULATIONS)}")
    for duration in (16, 128):
        each = [
            npexp(folder, f"event.duration={duration}", f"population={name}", f"hydra.run.dir={duration}/{name}")
            for name in POPULATIONS
        ]
        runs = summaries(folder / str(duration))
        costs[duration] = sum(cost.cpu for cost in each) / len(each)
        miss = max(run["diagnostics"]["likelihood_error_rms"] for run in runs)
        print(f"{duration:3} s, a further hypothesis: {costs[duration]:.1f} s CPU; ln L is {miss:.3f} from bilby's")
    print(f"ratio {costs[128] / costs[16]:.2f}, with the flows already trained ({flows.cpu:.0f} s CPU, with the set)")
