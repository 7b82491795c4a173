"""Is the error bar true? Twenty seeds of each problem, each with a flow trained anew, against the reference.

python benchmarks/error_bars.py [event:source:population ...] [overrides]
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from measure import REFERENCE, SHARED, npexp, summaries

PROBLEMS = ["ref_gw190425:bns:gaussian", "ref_gw170817:bns:gaussian", "ref_gw230529:nsbh:uniform"]
SEEDS = 20
OVERRIDES = [word for word in sys.argv[1:] if "=" in word]

reference = pd.read_csv(SHARED / "reference/values.csv").set_index(["event", "source", "population"])
with tempfile.TemporaryDirectory() as name:
    for number, problem in enumerate([word for word in sys.argv[1:] if word not in OVERRIDES] or PROBLEMS):
        event, source, population = problem.split(":")
        hypothesis = [f"event={event}", f"source={source}", f"population={population}", "eos_set=dietrich2020"]
        hypothesis += OVERRIDES
        npexp(Path(name), "-m", *REFERENCE, *hypothesis, f"seed=range(0,{SEEDS})", f"hydra.sweep.dir={number}")
        runs = [run for run in summaries(Path(name) / str(number)) if run["status"] == "ok"]
        truth = reference.loc[event, source, population]
        miss = np.array([run["ln_bayes_factor"] for run in runs]) - truth.ln_bayes_factor
        error = np.sqrt(np.mean([run["ln_bayes_factor_error"] ** 2 for run in runs]))
        scatter = np.sqrt(np.mean(miss**2))
        quantile_miss = max(
            abs(interval[key] - truth[f"{parameter}_{key}"]) / (truth[f"{parameter}_q95"] - truth[f"{parameter}_q05"])
            for run in runs
            for parameter, interval in run["parameters"].items()
            if f"{parameter}_q05" in truth
            for key in ("q05", "median", "q95")
        )
        print(
            f"{problem}: {len(runs)} of {SEEDS} ok; reported error {error:.4f}; scatter about the reference "
            f"{scatter:.4f} (ratio {scatter / error:.2f}), about their mean {miss.std(ddof=1):.4f}; mean miss "
            f"{miss.mean():+.4f}; worst quantile miss {quantile_miss:.3f} of the 90% width",
            flush=True,
        )
