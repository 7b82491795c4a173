"""cogwheel on an event as two holes under IMRPhenomXPHM, with its extrinsic parameters marginalised. The priors are
flat in the masses and isotropic, with spins up to one. It prints one line of JSON.

python benchmarks/peers/cogwheel_harmonics.py EVENT.npz SMALLEST_MASS_RATIO
"""

import json
import sys
import time

import numpy as np
from cogwheel import sampling
from cogwheel.likelihood.marginalization.lookup_table import D_LUMINOSITY_MAX
from cogwheel.posterior import Posterior
from cogwheel_data import event_data
from scipy.stats import qmc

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
posterior.likelihood.asd_drift = None  # it would rescale the noise spectra, and so change the likelihood
prior = posterior.prior
set_up = time.process_time()
sampler = sampling.Nautilus(posterior, run_kwargs={"n_live": 500, "n_eff": 2000, "f_live": 0.05, "seed": 0})
sampler._run()  # `run` would add a profiler's overhead
samples = sampler.load_samples()
weight = samples.weights.to_numpy()
# Its evidence is for a time prior of one per second, and for distances that fill a Euclidean volume to its own limit.
to_ours = 3 * np.log(D_LUMINOSITY_MAX / event.luminosity_distance[1]) - np.log(TIME_PRIOR)
# nautilus averages over the folded ranges, on which cogwheel's prior is a density of its own norm.
cpu, points = (
    time.process_time() - set_up,
    prior.cubemin + prior.cubesize * qmc.Sobol(len(prior.cubesize), rng=0).random(2**15),
)
norm = np.prod(prior.cubesize) * np.mean([np.exp(prior.lnprior(*point)) for point in points])
to_ours += np.log(np.prod(prior.folded_cubesize) / norm)
found = {
    "prior_norm": norm,
    "set_up_cpu": set_up - started,
    "cpu": cpu,
    "effective_size": effective_size(weight),
    "ln_bayes_factor": sampler.load_evidence()["log_ev"] + to_ours,
    "mass_ratio": credible_interval((samples.m2 / samples.m1).to_numpy(), weight),
    "luminosity_distance": credible_interval(samples.d_luminosity.to_numpy(), weight),
}
print(json.dumps(found))
