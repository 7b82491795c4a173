"""bilby's samplers on its multiband likelihood, in the same coordinates and with the same outputs."""

import copy
import inspect
import multiprocessing
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import bilby
import numpy as np
from scipy.stats import qmc
from threadpoolctl import threadpool_limits

from npexp.arrays import Array, concatenate, row, select
from npexp.errors import InputError, require
from npexp.gw.calibration import Calibration
from npexp.gw.waveform import Waveform
from npexp.inference.exploration import time_fault
from npexp.inference.findings.additions import with_findings
from npexp.inference.findings.checks import Checks
from npexp.inference.nested.call_log import CallLog
from npexp.inference.nested.likelihood import UnitLikelihood
from npexp.inference.parameters import with_derived
from npexp.inference.problem import Problem
from npexp.inference.result import Posterior, Result
from npexp.inference.sampler.correction import corrected_terms
from npexp.inference.target.space import Space, marginalised_parameters
from npexp.weights import ln_mean_and_error, resample

# The paper gives 4096 live points; the walk is the one that bilby recommends for compact binaries.
DYNESTY_OPTIONS = {"nlive": 4096, "sample": "acceptance-walk", "naccept": 60}
_DYNESTY_PLUMBING = {"check_point": False, "check_point_plot": False, "resume": False, "print_method": "interval-10"}
_SUPPORT_POINTS = 2**17
_SMALLEST_SUPPORT = 1e-3
_FEWEST_EFFECTIVE = 100
_FEWEST_LIVE = 30
_PAIRS = 1000
_KEPT_POINTS = 10_000


@dataclass
class BilbySettings:
    name: str = "dynesty"
    options: dict[str, Any] = field(default_factory=dict)
    """Passed to `bilby.run_sampler`."""

    def check(self) -> None:
        """bilby only warns of an option that it does not know, and runs without it."""
        try:
            sampler = bilby.core.sampler.get_sampler_class(self.name)
            blank = sampler.__new__(sampler)
            blank._verify_external_sampler()
        except (ValueError, ImportError, bilby.core.sampler.base_sampler.SamplerNotInstalledError) as error:
            raise InputError(f"bilby cannot run the sampler {self.name}: {error}") from error
        known = {*blank.default_kwargs, *inspect.signature(sampler).parameters, "nlive"}
        require(set(self.options) <= known, f"{self.name} has no option {sorted(set(self.options) - known)}.")
        require(
            self.options.get("nlive", _FEWEST_LIVE) >= _FEWEST_LIVE, f"sampler.nlive must be at least {_FEWEST_LIVE}."
        )


def run_bilby(
    problem: Problem,
    settings: BilbySettings | None = None,
    seed: int = 0,
    workers: int = 1,
    checkpoint_dir: Path | None = None,
) -> Result:
    """With a `checkpoint_dir` of its own, a run that was stopped goes on from where it was."""
    settings = settings or BilbySettings()
    settings.check()
    rng = np.random.default_rng([seed, *b"bilby"])
    if problem.box is None:
        return with_findings(Result.no_support(problem.event.chirp_mass), problem, rng)
    summed = marginalised_parameters(problem.common) & ({"phase"} if Waveform.of(problem.event).simple_phase else set())
    common = problem.common.with_gaussians(Calibration(problem.event).priors)
    space = Space(problem.prior, common, problem.box, summed)
    # bilby's evidence is for the prior renormalised inside its constraints; this share undoes that.
    trials = space.from_unit(qmc.Sobol(space.dimensions, rng=rng).random(_SUPPORT_POINTS))
    ln_support, support_error = ln_mean_and_error(np.isfinite(space.ln_prior(trials)))
    if ln_support < np.log(_SMALLEST_SUPPORT):
        return Result.unconverged(
            {"barely_in_window": "The hypothesis barely reaches the chirp-mass window: use sampler=fast."}, {}
        )

    with threadpool_limits(1):
        likelihood = UnitLikelihood(problem, space, CallLog(checkpoint_dir) if checkpoint_dir else None)
        run = _run_sampler(likelihood, settings, rng, workers)
        points, weight = _weighted_points(likelihood, run, rng)
        binaries = space.binaries(points)[1]
        drawn = concatenate([likelihood.completed(row(binaries, i), rng) for i in range(len(points))])
        posterior = Posterior.of(with_derived(drawn), weight, rng)

        checks = Checks(diagnostics={"likelihood_calls": run.num_likelihood_evaluations})
        checks.expect(
            posterior.effective_size >= _FEWEST_EFFECTIVE,
            "not_converged",
            f"The effective sample size is only {posterior.effective_size:.0f}: raise the sampler's size.",
        )
        ln_evidence = float(run.log_evidence) + ln_support
        times = posterior.samples["geocent_time"]
        checks.merger_time(time_fault(problem.event, problem.prior.source, problem.common, times, ln_evidence))
        errors = [float(run.log_evidence_err), support_error]
        checks.diagnostics["sampling_error"] = errors[0]
        errors.append(checks.against_exact_likelihood(problem.event, posterior.samples))
        if problem.direct:
            direct = Space(problem.direct, common, problem.box, summed)
            correction, error = _flow_correction(likelihood, direct, points[resample(weight, _PAIRS, rng)], rng)
            checks.flow_shift(ln_evidence, ln_evidence + correction)
            ln_evidence += correction
            errors.append(error * np.sqrt(1 + _PAIRS / posterior.effective_size))
    result = Result.judged(checks.faults, ln_evidence, float(np.linalg.norm(errors)), posterior, checks.diagnostics)
    return with_findings(result, problem, rng)


def _flow_correction(
    likelihood: UnitLikelihood, direct: Space, draws: Array, rng: np.random.Generator
) -> tuple[float, float]:
    """From posterior draws under the flow: what takes ln B to the direct prior's, and its error."""

    def ln_miss(rows: Array) -> Array:
        return likelihood.ln_ratios(direct, draws[rows]) - likelihood.ln_ratios(likelihood.space, draws[rows])

    return ln_mean_and_error(
        corrected_terms(direct.ln_prior(draws) - likelihood.space.ln_prior(draws), ln_miss, 1, rng)
    )


def _run_sampler(likelihood: UnitLikelihood, settings: BilbySettings, rng: np.random.Generator, workers: int) -> Any:
    laws = likelihood.space.common.priors
    priors = bilby.core.prior.PriorDict(conversion_function=likelihood.with_support)
    for key, name in zip(likelihood.keys, likelihood.space.names, strict=True):
        priors[key] = bilby.core.prior.Uniform(0, 1, key, boundary=laws[name].boundary if name in laws else None)
    priors["allowed"] = bilby.core.prior.Constraint(0.5, 1.5)
    defaults = DYNESTY_OPTIONS | _DYNESTY_PLUMBING if settings.name == "dynesty" else {}
    seed = int(rng.integers(2**31))
    bilby.core.utils.random.seed(seed)
    if workers > 1:
        multiprocessing.set_start_method(
            "spawn", force=True
        )  # bilby's pool would fork, which hangs after torch has run
    # A fresh folder, since bilby returns any earlier result that has the same folder and label.
    with tempfile.TemporaryDirectory() as folder:
        options = {"sampling_seed": seed, **defaults, **copy.deepcopy(settings.options)}
        return bilby.run_sampler(
            likelihood,
            priors,
            sampler=settings.name,
            outdir=folder,
            save=False,
            use_ratio=False,
            npool=workers,
            **options,
        )


def _weighted_points(likelihood: UnitLikelihood, run: Any, rng: np.random.Generator) -> tuple[Array, Array]:
    nested = run._nested_samples is not None and "weights" in run.nested_samples
    table = run.nested_samples if nested else run.posterior
    weight = table["weights"].to_numpy() if nested else np.ones(len(table))
    rows, counts = np.unique(resample(weight, _KEPT_POINTS, rng), return_counts=True)
    unit = select({key: table[key].to_numpy() for key in likelihood.keys}, rows)
    return likelihood.point(unit), counts.astype(float)
