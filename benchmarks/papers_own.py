"""The flow and the sampler of Wouters et al. at full size, beside npexp's own. dynesty takes hours.

python benchmarks/papers_own.py FOLDER [flow dynesty] [overrides]
"""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from measure import REFERENCE, npexp, summaries

from npexp.priors.flow import load_flow

HYPOTHESIS = [*REFERENCE, "population=uniform", "eos_set=dietrich2020", "waveform=IMRPhenomXP_NRTidalv3"]
PAPERS_DIVERGENCE, FIRST_EPOCHS = 6.2e-4, 12
DYNESTY = ["sampler=dynesty", "sampler.nlive=500", "sampler.options.naccept=14", "sampler.options.dlogz=0.5"]
KILLED_AFTER = 300
COMPARED = ("chirp_mass", "mass_ratio", "lambda_tilde", "chi_eff", "chi_p", "luminosity_distance", "theta_jn")


def run(folder, name, *arguments):
    done = (folder / name / "summary.json").exists() and summaries(folder / name)[0]["status"] != "failed"
    cost = "" if done else npexp(folder, *HYPOTHESIS, *arguments, f"hydra.run.dir={name}")
    (found,) = summaries(folder / name)
    shown = ("status", "reason", "ln_bayes_factor", "ln_bayes_factor_error", "effective_sample_size", "flow")
    diagnostics = {key: found.get("diagnostics", {}).get(key) for key in ("flow_shift", "likelihood_calls")}
    print(name, cost, {key: found.get(key) for key in shown} | diagnostics, flush=True)
    return found


def compare(found, fast):
    ours, theirs = (pd.DataFrame(own["parameters"]).loc[["q05", "median", "q95"], COMPARED] for own in (found, fast))
    shifts = (ours - theirs) / (theirs.loc["q95"] - theirs.loc["q05"])
    print(pd.concat([ours, theirs, shifts], keys=["this", "fast", "shift in 90% widths"]).round(4).to_string())


def flow(folder, overrides):
    """The epochs double until it reaches the paper's divergence."""
    epochs, divergence = FIRST_EPOCHS // 2, np.inf
    while divergence > PAPERS_DIVERGENCE:
        epochs *= 2
        settings = ["event=ref_gw170817", "flow_arch=paper", f"flow_arch.max_epochs={epochs}", *overrides]
        trained = run(folder, f"flow_{epochs}", "task=train", *settings, "flow_arch.max_divergence=1")
        divergence = trained["flow"]["max_js_divergence_bits"]
    found = run(folder, "under_that_flow", *settings, "flow_arch.max_divergence=1")
    compare(found, run(folder, "under_the_direct_prior", "event=ref_gw170817", "prior=direct"))
    draws = load_flow(folder / f"flow_{epochs}/flow.npz").sample(2_000_000, np.random.default_rng(0))
    print("finite of two million:", np.isfinite(list(draws.values())).all(axis=0).sum())


def dynesty(folder, overrides):
    fast, settings = run(folder, "fast", "event=ref_gw190425"), ["event=ref_gw190425", *DYNESTY, *overrides]
    if not (folder / "dynesty").exists():
        command = [sys.executable, "-m", "npexp", *HYPOTHESIS, *settings, "hydra.run.dir=dynesty"]
        process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, start_new_session=True)
        time.sleep(KILLED_AFTER)
        os.killpg(process.pid, signal.SIGKILL)
        print("killed after", sum(path.stat().st_size // 16 for path in folder.rglob("*.calls")), "calls", flush=True)
    compare(run(folder, "dynesty", *settings), fast)


Path(sys.argv[1]).mkdir(exist_ok=True)
for part in [part for part in (flow, dynesty) if part.__name__ in sys.argv[2:]] or (flow, dynesty):
    part(Path(sys.argv[1]).absolute(), [word for word in sys.argv[2:] if "=" in word])
