"""CPU times beside bilby with nessai, bilby's multiband likelihood, cogwheel, LAL and jester. Each has one core."""

import json
import os
import subprocess
import sys
import time
import timeit
from dataclasses import replace
from pathlib import Path

import bilby
from measure import REFERENCE, SHARED, conditioned

from npexp.eos.files import read_eos_set
from npexp.gw.bilby_likelihoods import multiband_likelihood
from npexp.gw.event import Event
from npexp.inference.fast import run_fast
from npexp.inference.problem import Problem
from npexp.priors.bilby_prior import load_bilby_priors
from npexp.priors.common import CommonPriors
from npexp.priors.direct import DirectPrior
from npexp.priors.flow import load_flow
from npexp.priors.populations import UNIFORM
from npexp.priors.sources import Source
from npexp.priors.uninformed import UninformedPrior

HERE = Path(__file__).parent
PEERS = Path(os.environ.get("NPEXP_PEERS", HERE.parent / ".venv-peers"))
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
BNS = Source("bns")


def peer(script, *arguments, threads=False):
    if not PEERS.exists():
        subprocess.run([sys.executable, "-m", "venv", PEERS], check=True)
        install = ["install", "--quiet", "torch==2.13.0", "--editable", f"{HERE.parent}[peers]"]
        subprocess.run([PEERS / "bin/python", "-m", "pip", *install], check=True)
    command = [PEERS / "bin/python", HERE / "peers" / script, *arguments]
    env = os.environ | ({} if threads else ONE_THREAD)
    return subprocess.run(command, env=env, capture_output=True, text=True, check=True).stdout


def analysis(event, prior=None, direct=None, **overrides):
    """With the exploration and the checks, but without imports or compilation, which the peers' times leave out too."""
    common = CommonPriors.build(BNS, event.trigger_time, event.luminosity_distance, overrides)
    problem = Problem(event, prior or UninformedPrior(BNS, event.chirp_mass), common, direct)
    run_fast(problem, seed=1)
    started = time.process_time()
    result = run_fast(problem)
    return time.process_time() - started, result


def with_nessai(path, flow, slow):
    if slow:
        theirs = json.loads(peer("bilby_nessai.py", path, SHARED / "reference/fiducial_gw190425.json").splitlines()[-1])
    else:
        theirs = json.loads((HERE / "peers/bilby_nessai.json").read_text())
    print(f"GW190425, bilby with nessai: {theirs}")
    direct = DirectPrior(BNS, UNIFORM, read_eos_set(SHARED / "data/eos_sets/dietrich2020.npz"))
    for name, priors in (("the same prior", ()), ("a flow", (load_flow(flow), direct))):
        cpu, result = analysis(Event.load(path), *priors)
        measured = f"ln B {result.ln_bayes_factor:.3f} ± {result.ln_bayes_factor_error:.3f}"
        print(f"  npexp under {name}: {cpu:.2f} s, 1/{theirs['cpu'] / cpu:.0f} of that; {measured}", flush=True)


def with_cogwheel(path):
    theirs = json.loads(peer("cogwheel_nautilus.py", path).splitlines()[-1])
    no_spins = dict.fromkeys(("a_1", "a_2", "tilt_1", "tilt_2", "phi_12", "phi_jl"), 0.0)
    cpu, result = analysis(replace(Event.load(path), waveform="IMRPhenomD_NRTidalv2"), **no_spins)
    each, ours = theirs["cpu"] / theirs["effective_size"], cpu / result.effective_sample_size
    print(f"GW170817 without spins, cogwheel: {1e3 * each:.2f} ms an effective sample, without its set-up; {theirs}")
    print(
        f"  npexp: {1e3 * ours:.2f} ms, 1/{each / ours:.1f} of that; error {result.ln_bayes_factor_error:.3f}", end="; "
    )
    print({name: result.parameters[name] for name in ("mass_ratio", "lambda_tilde")}, flush=True)


def with_multiband(name, path, flow):
    """A sampler maps a point of the unit cube with `rescale`, or asks `ln_prob` for its density."""
    event, priors = Event.load(path), load_bilby_priors(flow)
    common = CommonPriors.build(BNS, event.trigger_time, event.luminosity_distance).priors
    likelihood = multiband_likelihood(event, common["geocent_time"], marginalise_phase=True)
    point, keys = priors.sample(), priors.non_fixed_keys
    binary = bilby.core.prior.PriorDict(dict(common)).sample() | point | {"mass_1": 1.8, "mass_2": 1.5}
    calls = {
        "multiband": lambda: likelihood.log_likelihood_ratio(binary),
        "rescale": lambda: priors.rescale(keys, [0.3, 0.4, 0.5, 0.6]),
        "ln_prob": lambda: priors.ln_prob(point),
    }
    cost = {call: min(timeit.repeat(function, number=50, repeat=5)) / 50 for call, function in calls.items()}
    shares = (f"{call} {1e6 * seconds:.0f} µs ({seconds / cost['multiband']:.2f})" for call, seconds in cost.items())
    print(f"One call, {name}:", ", ".join(shares), flush=True)


def run(folder, slow):
    bilby.core.utils.logger.setLevel("ERROR")
    gw190425, flow = conditioned(folder, "gw190425", *REFERENCE, "event=ref_gw190425", "eos_set=dietrich2020")
    with_nessai(gw190425, flow, slow)
    with_cogwheel(conditioned(folder, "gw170817", *REFERENCE, "event=ref_gw170817", "population=uninformed")[0])
    with_multiband("16 s of one detector", gw190425, flow)
    with_multiband(
        "128 s of three", conditioned(folder, "long", "event.duration=128", "population=uninformed")[0], flow
    )
    print(peer("stars.py"), flush=True)
