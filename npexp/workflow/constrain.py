"""`task=constrain`: what an event says about an EOS set."""

from dataclasses import replace

import numpy as np
import pandas as pd

from npexp.eos.eos_set import EOSSet
from npexp.errors import InputError, require
from npexp.inference.constrain import EOSPosterior, constrain
from npexp.inference.density import KernelDensity
from npexp.inference.event_samples import EventSamples
from npexp.inference.mass_integral import MassIntegral
from npexp.priors.direct import DirectPrior
from npexp.report.eos_figures import plot_eos_set
from npexp.report.figures import corner_plot
from npexp.report.posterior_draws import save_draws
from npexp.report.tables import write_csv
from npexp.workflow.eos_sets import get_eos_set
from npexp.workflow.events import data_name
from npexp.workflow.hypotheses import get_direct_prior, get_source
from npexp.workflow.job import Job, Summary

_STUDIED_BANDWIDTHS = (0.5, 0.7, 1.0, 1.4, 2.0)
_MOST_LISTED = 10_000
_PLOTTED = ("mass_1_source", "mass_2_source", "lambda_1", "lambda_2", "radius_1")


def run(job: Job) -> Summary:
    config, event = job.config, job.config.event
    if not event.posterior:
        raise InputError(f"task=constrain needs posterior samples of {event.name}: give their file as event.posterior.")
    path = job.input(event.posterior, "posterior file")
    samples = EventSamples.read(path, event.sampling_prior, event.mass_frame, event.posterior_label)
    density = KernelDensity.of(samples, config.task.bandwidth)
    source = get_source(job)
    hypothesis = get_direct_prior(job) if _uses_population(job) else None
    eos_set = hypothesis.eos_set if hypothesis else get_eos_set(job)
    posterior = constrain(eos_set, density, data_name(job), source.name, hypothesis, config.seed)

    summary = posterior.summary(config.task.smallest_effective_size)
    summary |= {
        "source": source.name,
        "mass_prior": config.population.name if hypothesis else "flat",
        "bandwidth": density.bandwidth,
        "data_key": job.hash_of(path)[:24],
    }
    if event.injection:  # the default event only carried the file's name
        summary["event"] = path.name
    if posterior.weight.any():
        _write_files(job, posterior, density, plots=summary["status"] == "ok")
    if config.task.bandwidth_study:
        summary["bandwidth_study"] = _bandwidth_study(density, eos_set, hypothesis)
    return summary


def _uses_population(job: Job) -> bool:
    """Naming a population other than the default asks for it."""
    choice, population = job.config.task.mass_prior, job.config.population
    require(choice in (None, "flat", "population"), "task.mass_prior must be flat or population.")
    require(population.informed or choice != "population", "task.mass_prior=population needs an informed population.")
    return choice == "population" if choice else population.informed and population.name != "uniform"


def _write_files(job: Job, posterior: EOSPosterior, density: KernelDensity, plots: bool) -> None:
    updated = posterior.eos_set
    updated.save(job.folder / "eos_set.npz")
    if len(updated) <= _MOST_LISTED:
        with np.errstate(divide="ignore"):
            ln_likelihood = np.log(posterior.likelihood)
        names = {"name": updated.labels["name"]} if "name" in updated.labels else {}
        weights = {"prior_weight": posterior.prior.weight, "ln_likelihood": ln_likelihood, "weight": updated.weight}
        write_csv(job.folder / "eos_weights.csv", pd.DataFrame({**names, "m_tov": updated.m_tov, **weights}))
    if plots:
        save_draws(job.folder / "draws.npz", posterior, density)
        plot_eos_set(updated, job.folder)
        corner_plot(
            job.folder / "corner.png",
            {"posterior": posterior.binaries},
            [n for n in _PLOTTED if n in posterior.binaries],
        )


def _bandwidth_study(
    density: KernelDensity, eos_set: EOSSet, hypothesis: DirectPrior | None
) -> dict[str, dict[str, float]]:
    """Each source's probability under other kernels: the density's systematic error."""
    variants = {
        f"{factor:g} x bandwidth": replace(density, widths=factor * density.widths) for factor in _STUDIED_BANDWIDTHS
    } | {"no reflection": replace(density, reflect=False)}
    study = {}
    for name, variant in variants.items():
        likelihoods = MassIntegral(variant, eos_set, hypothesis).likelihoods()
        evidences = {source: float(eos_set.weight @ values) for source, values in likelihoods.items()}
        study[name] = {source: value / sum(evidences.values()) for source, value in evidences.items()}
    return study
