"""A result as a bilby HDF5 file, which opens without npexp."""

from pathlib import Path

import bilby
import numpy as np
import pandas as pd

from npexp import storage
from npexp.arrays import select
from npexp.gw.event import XPHM_MATTER
from npexp.gw.model import Model
from npexp.inference.problem import Problem
from npexp.inference.result import Result


def write_bilby_result(path: Path, result: Result, problem: Problem, sampler: str, label: str, data_name: str) -> None:
    """The joint prior on masses and tides has no plain bilby form, so only its ranges are recorded."""
    event, waveform = problem.event, Model.of(problem.event)
    priors = bilby.core.prior.PriorDict(dict(problem.common.priors))
    stars = [f"lambda_{body}" for body in problem.prior.source.stars]
    ranges = {"chirp_mass": event.chirp_mass, "mass_ratio": (0.0, 1.0), **dict.fromkeys(stars, (0.0, np.inf))}
    for name, (low, high) in ranges.items():
        priors[name] = bilby.core.prior.Prior(name, minimum=low, maximum=high)
    ln_bayes_factor, error = (
        np.nan if value is None else value for value in (result.ln_bayes_factor, result.ln_bayes_factor_error)
    )
    # bilby knows only LAL's names, so one is given wherever it is the whole model.
    binary, factor = waveform.split(select(result.samples, slice(1)), event.segment.frequencies[:1])
    approximant = str(waveform.lal_models(binary)[0]) if (factor == 1).all() else event.waveform
    if event.waveform == XPHM_MATTER:
        approximant = XPHM_MATTER if stars else "IMRPhenomXPHM"
    kind = "informed" if problem.prior.source_frame else "uninformed"
    posterior = pd.DataFrame(result.samples)
    if len(stars) == 1:  # bilby would rebuild each Λ from these two, and rounding would give the black hole tides
        posterior = posterior.drop(columns=["lambda_tilde", "delta_lambda_tilde"])
    stored = bilby.core.result.Result(
        label=label,
        outdir=str(path.parent),
        sampler=sampler,
        search_parameter_keys=priors.non_fixed_keys,
        fixed_parameter_keys=priors.fixed_keys,
        priors=priors,
        posterior=posterior,
        log_bayes_factor=ln_bayes_factor,
        log_evidence=ln_bayes_factor + event.ln_noise_evidence,
        log_evidence_err=error,
        log_noise_evidence=event.ln_noise_evidence,
        use_ratio=True,
        num_likelihood_evaluations=result.diagnostics.get("likelihood_calls"),
        meta_data={
            "npexp": {
                "format_version": storage.FORMAT_VERSION,
                "prior": kind if result.status == "ok" else result.status,
                "data_name": data_name,
                "status": result.status,
                "reason": result.reason or "",
            },
            "likelihood": {
                "duration": event.segment.duration,
                "start_time": event.segment.start_time,
                "sampling_frequency": 2 * waveform.top_frequency,
                "interferometers": {name: {"name": name} for name in event.detectors},
                "waveform_arguments": {
                    "waveform_approximant": approximant,
                    "reference_frequency": waveform.reference_frequency,
                    "minimum_frequency": event.segment.minimum_frequency,
                },
            },
        },
    )
    with storage.atomic(path) as partial:
        stored.save_to_file(filename=str(partial), extension="hdf5")
