"""cogwheel in its fastest mode, with every extrinsic parameter marginalised, on an event as an uninformed BNS without
spins, with IMRPhenomD_NRTidalv2. It prints one line of JSON.

python benchmarks/peers/cogwheel_nautilus.py EVENT.npz
"""

import json
import sys
import time

import numpy as np
from cogwheel import gw_prior, sampling
from cogwheel.likelihood import MarginalizedExtrinsicLikelihoodQAS
from cogwheel.posterior import Posterior
from cogwheel.prior import CombinedPrior, FixedPrior
from cogwheel_data import event_data

from npexp.gw.event import Event
from npexp.priors.binary import lambda_tilde
from npexp.weights import credible_interval, effective_size


class NoSpins(FixedPrior):
    standard_par_dic = dict.fromkeys(("s1z", "s2z"), 0.0)


class Uninformed(gw_prior.combined.RegisteredPriorMixin, CombinedPrior):
    default_likelihood_class = MarginalizedExtrinsicLikelihoodQAS
    prior_classes = [  # noqa: RUF012
        gw_prior.mass.UniformDetectorFrameMassesPrior,
        NoSpins,
        gw_prior.tides.UniformTidalDeformabilitiesBNSPrior,
        gw_prior.miscellaneous.FixedReferenceFrequencyPrior,
    ]


event = Event.load(sys.argv[1])
data = event_data(event)

started = time.process_time()
posterior = Posterior.from_event(
    data,
    float(np.mean(event.chirp_mass)),
    "IMRPhenomD_NRTidalv2",
    Uninformed,
    prior_kwargs={"q_min": 0.125, "mchirp_range": event.chirp_mass},
    ref_wf_finder_kwargs={"mchirp_range": event.chirp_mass, "time_range": (-0.1, 0.1)},
)
set_up = time.process_time()
sampler = sampling.Nautilus(posterior, run_kwargs={"n_live": 1000, "n_eff": 3000, "verbose": False, "seed": 0})
sampler._run()  # `run` would add a profiler's overhead
samples = sampler.load_samples()
weight, q = samples.weights.to_numpy(), (samples.m2 / samples.m1).to_numpy()
found = {"set_up_cpu": set_up - started, "cpu": time.process_time() - set_up, "effective_size": effective_size(weight)}
tides = lambda_tilde(q, samples.l1.to_numpy(), samples.l2.to_numpy())
print(
    json.dumps(found | {"mass_ratio": credible_interval(q, weight), "lambda_tilde": credible_interval(tides, weight)})
)
