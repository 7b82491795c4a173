"""What users wait for, through the command and a sweep."""

import os
import shutil
from collections import Counter

import numpy as np
from measure import REFERENCE, SHARED, job_seconds, npexp, summaries

HYPOTHESES = ["source=bns,nsbh", "population=uniform,gaussian,double_gaussian", "eos_set=psrs,psrs_chieft,psrs_nicer"]
EVENTS = {"ref_gw170817": "bns", "ref_gw230529": "nsbh", "simulated_nsbh": "nsbh"}


def row(name, target, seconds, remark=""):
    print(
        f"{name:58} {seconds:6.1f} s of {target:3g} {'met' if seconds <= target else 'MISSED':6} {remark}", flush=True
    )


def command(folder, name, target, *arguments, **options):
    cost = npexp(folder, *arguments, f"hydra.{'sweep' if '-m' in arguments else 'run'}.dir=last", **options)
    runs = summaries(folder / "last")
    seconds = job_seconds(folder / "last")
    shutil.rmtree(folder / "last", ignore_errors=True)
    error = max((run.get("ln_bayes_factor_error") or 0 for run in runs), default=0)
    statuses = dict(Counter(run["status"] for run in runs))
    row(
        name,
        target,
        cost.wall,
        f"{cost.cpu:.0f} s CPU, {cost.gigabytes:.2f} GB" + f", {statuses}, error {error:.3f}" * bool(error),
    )
    return runs, seconds


def further_hypotheses(runs, seconds, trained=False):
    """A sweep's jobs that found their event explored, and their flow `trained` beforehand or by an earlier job."""
    seen, further = set(), []
    for run, own in zip(runs, seconds, strict=True):
        exploration, flow = (run["event"], run["source"]), (run["source"], run["population"], run["eos_set"])
        if run["status"] == "ok":
            further += [own] * (exploration in seen and (trained or flow in seen or "flow" not in run))
            seen |= {exploration, flow}
    slow = f"{np.greater(further, 4).sum()} of {len(further)} take longer, at most {max(further):.1f} s"
    row("A further hypothesis in that sweep, the median", 4, np.median(further), slow)


def commands(folder):
    for arguments in (["--help"], ["--cfg", "job"], ["sampler.target_eror=1"]):
        row(" ".join(["npexp", *arguments]), 1.5, npexp(folder, *arguments, check=False).wall)
    uncompiled = os.environ | {"NUMBA_CACHE_DIR": str(folder / "numba")}
    command(folder, "Two sources, nothing compiled", 90, "-m", "source=bns,nsbh", env=uncompiled)
    shutil.rmtree(folder / "outputs")
    command(folder, "One hypothesis, empty cache, EOS set and flow included", 60)

    npexp(folder, "-m", "task=train", "source=bns,nsbh", "population=uniform,gaussian")
    for event, source in EVENTS.items():
        own = [*REFERENCE, f"event={event}", f"source={source}"]
        command(folder, f"{event}: flow cached, event never seen", 20, *own)
        command(folder, f"{event}: a further hypothesis as a command", 12, *own, "population=gaussian")


def sweeps(folder):
    npexp(folder, "-m", *REFERENCE, "task=eos", HYPOTHESES[-1])
    cost = npexp(folder, "-m", *REFERENCE, "task=train", *HYPOTHESES, "hydra.sweep.dir=flows")
    runs = summaries(folder / "flows")
    worst, slowest = max(run["flow"]["max_js_divergence_bits"] for run in runs), max(run["seconds"] for run in runs)
    row("The slowest of 18 compact flows", 20, slowest, f"{cost.gigabytes:.2f} GB, {worst:.1e} bits")
    sweep = ["-m", *REFERENCE, "event=ref_gw190425", *HYPOTHESES]
    further_hypotheses(*command(folder, "18 hypotheses on a new event", 120, *sweep), trained=True)


def paper(folder):
    short = [f"data_dir={SHARED / 'data'}", "event.duration=16", "event.local_only=true"]
    name = "experiment=neural_priors on 16 s, empty cache"
    further_hypotheses(*command(folder, name, 900, "-m", "experiment=neural_priors", *short))
