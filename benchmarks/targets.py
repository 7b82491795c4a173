"""What users wait for, through the command, a sweep and Python."""

import os
import shutil
import time
from collections import Counter

import numpy as np
import pandas as pd
from measure import PAPER, REFERENCE, SHARED, job_seconds, npexp, summaries
from simulated import CAMPAIGNS, option

import npexp as library

HYPOTHESES = ["source=bns,nsbh", "population=uniform,gaussian,double_gaussian", "eos_set=psrs,psrs_chieft,psrs_nicer"]
FURTHER_SETS = ("psrs_nicer", "psrs_chieft", "psrs")
CLASSIFY = ["-m", "experiment=classify"]


def row(name, target, seconds, remark=""):
    print(
        f"{name:58} {seconds:6.1f} s of {target:3g} {'met' if seconds <= target else 'MISSED':6} {remark}", flush=True
    )


def command(folder, name, target, *arguments, **options):
    cost = npexp(folder, *arguments, f"hydra.{'sweep' if '-m' in arguments else 'run'}.dir=last", **options)
    runs, seconds = summaries(folder / "last"), job_seconds(folder / "last")
    error = max((run.get("ln_bayes_factor_error") or 0 for run in runs), default=0)
    remark = f"{cost.cpu:.0f} s CPU, {cost.gigabytes:.2f} GB, {dict(Counter(run['status'] for run in runs))}"
    if "experiment=classify" in arguments:
        verdict = pd.read_csv(folder / "last/source_probabilities.csv").iloc[0]
        remark += f", {verdict.filter(['p_bns', 'p_nsbh', 'p_bbh', 'network_snr']).astype(float).round(3).tolist()}"
    shutil.rmtree(folder / "last")
    row(name, target, cost.wall, remark + f", error {error:.3f}" * bool(error))
    return runs, seconds


def further_hypotheses(runs, seconds):
    """A sweep's jobs that found their event explored."""
    seen, further, shared = set(), [], 0
    for run, own in zip(runs, seconds, strict=True):
        if run["status"] == "ok":
            further += [own] * ((run["event"], run["source"]) in seen)
            shared += "shared_points" in run["diagnostics"]
            seen.add((run["event"], run["source"]))
    remark = f"at most {max(further):.1f} s; {shared} of {len(runs)} jobs read the event likelihood"
    row("A further hypothesis in that sweep, the median", 0.5, np.median(further), remark)


def classifications(folder):
    uncompiled = os.environ | {"NUMBA_CACHE_DIR": str(folder / "numba")}
    command(
        folder, "The README's first command, nothing compiled", 45, *CLASSIFY, "event=simulated_nsbh", env=uncompiled
    )
    command(folder, "A BNS, 16 s of three detectors", 12, *CLASSIFY, *option(folder, "bns"))
    command(folder, "The same on 128 s", 20, *CLASSIFY, *option(folder, "long_bns"))
    command(folder, "Its noise alone", 12, *CLASSIFY, *option(folder, "noise"))
    command(folder, "A 10 + 1.5 NSBH", 45, *CLASSIFY, *option(folder, "nsbh"))
    for name, target in (("gw190425", 12), ("gw230529", 30), ("gw190814", 90)):
        command(folder, name.upper(), target, "-m", *REFERENCE, CLASSIFY[1], f"event=ref_{name}")


def further(folder):
    for arguments in (["--help"], ["--cfg", "job"], ["sampler.target_eror=1"]):
        row(" ".join(["npexp", *arguments]), 1.5, npexp(folder, *arguments, check=False).wall)
    npexp(folder, "-m", "task=eos", f"eos_set=current,{','.join(FURTHER_SETS)}")
    event = [*option(folder, "bns"), "prior=direct"]
    npexp(folder, *event, paper=False)
    command(folder, "A further hypothesis as a command", 4, *event, "eos_set=psrs_nicer", paper=False)
    shutil.rmtree(folder / "outputs/cache/result")
    places = {"cache_dir": folder / "outputs/cache", "config_dir": folder / "conf"}
    for waveform, population in (("XPHM_matter", "astrophysical"), (PAPER["waveform"], "uniform")):
        event, seconds = library.load_event("bns", waveform=waveform, **places), []
        for eos_set in ("current", *FURTHER_SETS):
            started = time.perf_counter()
            library.infer(event, "bns", population, eos_set, prior="direct")
            seconds.append(time.perf_counter() - started)
        row(f"In Python, {waveform}, the median", 0.2, np.median(seconds[1:]), np.round(seconds, 1))

    large = ["eos_set=psrs", "eos_set.size=100000"]
    npexp(folder, "task=eos", *large)
    command(folder, "100,000 EOSs against that event", 5, *option(folder, "bns"), "task=constrain", *large)


def paper(folder):
    short = [f"data_dir={SHARED / 'data'}", "event.duration=16", "event.local_only=true"]
    sweep = ["-m", "experiment=neural_priors", *short]
    runs, _ = command(folder, "experiment=neural_priors on 16 s, empty cache", 210, *sweep)
    worst = max(run["flow"]["max_js_divergence_bits"] for run in runs if "flow" in run)
    print(f"  Its flows are within {worst:.1e} bits")
    for step in ("event", "event_figure", "exploration", "survey", "event_likelihood", "result", "refined_set"):
        shutil.rmtree(folder / "outputs/cache" / step, ignore_errors=True)
    further_hypotheses(*command(folder, "The same with its flows cached", 90, *sweep))


def sweeps(folder):
    npexp(folder, "-m", *REFERENCE, "task=eos", HYPOTHESES[-1])
    cost = npexp(folder, "-m", *REFERENCE, "task=train", *HYPOTHESES, "hydra.sweep.dir=flows")
    runs = summaries(folder / "flows")
    worst, seconds = max(run["flow"]["max_js_divergence_bits"] for run in runs), [run["seconds"] for run in runs]
    row(
        "A compact flow, the median of 18", 7, np.median(seconds), f"{cost.gigabytes:.2f} GB, at worst {worst:.1e} bits"
    )
    sweep = ["-m", *REFERENCE, "event=ref_gw190425", *HYPOTHESES]
    further_hypotheses(*command(folder, "18 hypotheses on a new event", 20, *sweep))


def campaign(folder):
    npexp(folder, "task=train")
    cost = npexp(folder, "task=campaign", *CAMPAIGNS["bns"], "campaign.size=100", "hydra.run.dir=campaign")
    (run,) = summaries(folder / "campaign")
    found = {key: run[key] for key in ("snr", "ok_fraction", "pp_p_value", "failures")}
    row("A campaign of 100 BNS events, in CPU time", 360, cost.cpu, f"{cost} {found}")
