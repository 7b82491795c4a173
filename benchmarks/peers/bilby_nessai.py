"""bilby with nessai and relative binning on an event, as an uninformed BNS. It prints one line of JSON.

python benchmarks/peers/bilby_nessai.py EVENT.npz FIDUCIAL.json
"""

import json
import sys
import tempfile
import time
from pathlib import Path

import bilby
from bilby.core.prior import Uniform

from npexp.gw.bilby_likelihoods import interferometers
from npexp.gw.event import Event
from npexp.priors.common import CommonPriors
from npexp.priors.sources import Source

event, fiducial = Event.load(sys.argv[1]), json.loads(Path(sys.argv[2]).read_text())
laws = dict(CommonPriors.build(Source("bns"), event.trigger_time, event.luminosity_distance).priors)
time_prior = laws.pop("geocent_time")
priors = bilby.gw.prior.BNSPriorDict(
    laws
    | {
        "L1_time": Uniform(time_prior.minimum, time_prior.maximum, "L1_time"),
        "chirp_mass": bilby.gw.prior.UniformInComponentsChirpMass(*event.chirp_mass, "chirp_mass"),
        "mass_ratio": bilby.gw.prior.UniformInComponentsMassRatio(0.125, 1, "mass_ratio"),
        "lambda_1": Uniform(0, 5000, "lambda_1"),
        "lambda_2": Uniform(0, 5000, "lambda_2"),
    }
)
generator = bilby.gw.WaveformGenerator(
    duration=event.segment.duration,
    sampling_frequency=4096,
    frequency_domain_source_model=bilby.gw.source.lal_binary_neutron_star_relative_binning,
    parameter_conversion=bilby.gw.conversion.convert_to_lal_binary_neutron_star_parameters,
    waveform_arguments={
        "waveform_approximant": event.waveform,
        "reference_frequency": event.reference_frequency,
        "minimum_frequency": event.segment.minimum_frequency,
    },
)
with tempfile.TemporaryDirectory() as folder:
    likelihood = bilby.gw.likelihood.RelativeBinningGravitationalWaveTransient(
        interferometers(event),
        generator,
        fiducial_parameters=fiducial,
        priors=priors,
        epsilon=0.25,
        phase_marginalization=True,
        distance_marginalization=True,
        distance_marginalization_lookup_table=f"{folder}/distance.npz",
        time_reference="L1",
    )
    started = time.process_time()
    options = {"nlive": 1000, "flow_proposal_class": "GWFlowProposal", "reset_flow": 8, "pytorch_threads": 1}
    result = bilby.run_sampler(likelihood, priors, sampler="nessai", outdir=folder, save=False, plot=False, **options)
    found = {"cpu": time.process_time() - started, "calls": result.num_likelihood_evaluations}
print(json.dumps(found | {"ln_bayes_factor": result.log_bayes_factor, "error": result.log_evidence_err}))
