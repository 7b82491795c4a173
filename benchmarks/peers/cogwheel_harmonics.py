"""cogwheel on an event as two holes under IMRPhenomXPHM, with its extrinsic parameters marginalised. The priors are
flat in the masses and isotropic, with spins up to one. It prints one line of JSON: a whole run, or the log likelihoods
of the binaries that are given.

python benchmarks/peers/cogwheel_harmonics.py EVENT.npz SMALLEST_MASS_RATIO [BINARIES.json]
"""

import json
import sys
import time
from pathlib import Path

import numpy as np
from cogwheel import sampling
from cogwheel.likelihood.marginalization.lookup_table import D_LUMINOSITY_MAX
from cogwheel.posterior import Posterior
from cogwheel_data import event_data
from lal import MSUN_SI
from lalsimulation import SimInspiralTransformPrecessingNewInitialConditions

from npexp.gw.event import Event
from npexp.weights import credible_interval, effective_size

TIME_PRIOR = 0.2

event, started = Event.load(sys.argv[1]), time.process_time()
posterior = Posterior.from_event(
    event_data(event),
    float(np.mean(event.chirp_mass)),
    "IMRPhenomXPHM",
    "IntrinsicLVCPrior",
    prior_kwargs={"q_min": float(sys.argv[2]), "mchirp_range": event.chirp_mass},
    ref_wf_finder_kwargs={"mchirp_range": event.chirp_mass, "time_range": (-TIME_PRIOR / 2, TIME_PRIOR / 2)},
)
prior, likelihood, set_up = posterior.prior, posterior.likelihood, time.process_time()
# Its evidence is for a time prior of one per second, and for distances that fill a Euclidean volume to its own limit.
to_ours = 3 * np.log(D_LUMINOSITY_MAX / event.luminosity_distance[1]) - np.log(TIME_PRIOR)


def sampled():
    sampler = sampling.Nautilus(posterior, run_kwargs={"n_live": 1000, "n_eff": 3000, "seed": 0})
    sampler._run()  # `run` would add a profiler's overhead
    samples = sampler.load_samples()
    weight = samples.weights.to_numpy()
    return {
        "set_up_cpu": set_up - started,
        "cpu": time.process_time() - set_up,
        "effective_size": effective_size(weight),
        # nautilus averages over the folded ranges, on which cogwheel's prior is a density.
        "ln_bayes_factor": sampler.load_evidence()["log_ev"] + np.log(np.prod(prior.folded_cubesize)) + to_ours,
        "asd_drift": likelihood.asd_drift.tolist(),
        "mass_ratio": credible_interval((samples.m2 / samples.m1).to_numpy(), weight),
        "luminosity_distance": credible_interval(samples.d_luminosity.to_numpy(), weight),
    }


def ln_marginal(binary):
    masses, frequency = (binary["mass_1"], binary["mass_2"]), event.reference_frequency
    angles = (binary[name] for name in ("theta_jn", "phi_jl", "tilt_1", "tilt_2", "phi_12", "a_1", "a_2"))
    orbit = SimInspiralTransformPrecessingNewInitialConditions(*angles, *np.multiply(masses, MSUN_SI), frequency, 0.0)
    names = ("m1", "m2", "f_ref", "l1", "l2", "iota", "s1x_n", "s1y_n", "s1z", "s2x_n", "s2y_n", "s2z")
    return float(likelihood.lnlike(dict(zip(names, (*masses, frequency, 0.0, 0.0, *orbit), strict=True))) + to_ours)


print(json.dumps([*map(ln_marginal, json.loads(Path(sys.argv[3]).read_text()))] if sys.argv[3:] else sampled()))
