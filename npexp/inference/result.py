"""What a run returns."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from npexp import storage
from npexp.arrays import Array, Columns, select
from npexp.gw.calibration import PREFIX
from npexp.weights import credible_interval, effective_size, resample

Status = Literal["ok", "no_support", "unconverged"]
FILE_KIND = "result"
FEWEST_SAMPLES = 1000
_NOT_PARAMETERS = ("log_likelihood", "eos_index")


@dataclass(frozen=True)
class Posterior:
    samples: Columns
    """Equal-weight, in random order."""
    intervals: dict[str, dict[str, float]]
    """From the weighted points, which are less noisy than `samples`."""
    effective_size: float

    @classmethod
    def of(cls, points: Columns, weight: Array, rng: np.random.Generator, size: float | None = None) -> "Posterior":
        """`size` is the effective one, for points that are not independent."""
        points, weight = select(points, weight > 0), weight[weight > 0]
        size = size or effective_size(weight)
        intervals = {
            name: credible_interval(values, weight)
            for name, values in points.items()
            if name not in _NOT_PARAMETERS and not name.startswith(PREFIX)
        }
        return cls(select(points, resample(weight, max(FEWEST_SAMPLES, int(size)), rng)), intervals, size)


@dataclass(frozen=True, repr=False)
class Result:
    """Only a run whose status is `ok` has a Bayes factor or intervals, so a failure cannot pass for a number."""

    status: Status
    reason: str | None = None
    ln_bayes_factor: float | None = None
    """Against noise."""
    ln_bayes_factor_error: float | None = None
    effective_sample_size: float | None = None
    parameters: dict[str, dict[str, float]] = field(default_factory=dict)
    samples: Columns = field(default_factory=dict)
    diagnostics: dict[str, Any] = field(default_factory=dict)
    matter_outside_probability: float | None = None
    """That any matter stays outside the final black hole. Only under an EOS set."""
    outside_fit_range: dict[str, float] = field(default_factory=dict)
    """By quantity, the share of the posterior for which its fit gives no number."""
    rails: Sequence[dict[str, Any]] = ()
    """The limits of the prior that the posterior rails against."""
    population_odds: float | None = None
    """The source's share of all mergers, if its population has one."""
    reason_code: str | None = None
    """The first cause in `reason`, as a word for programs."""
    network_snr: float | None = None
    """The posterior's median matched-filter SNR."""
    mass_gap_probability: float | None = None
    """That a body lies between 3 and 5 M☉."""
    prompt_collapse_probability: float | None = None
    """That two stars collapse to a black hole at once. Only under an EOS set."""

    @classmethod
    def no_support(cls, window: tuple[float, float]) -> "Result":
        edges = f"[{window[0]:.5g}, {window[1]:.5g}]"
        reason = f"The hypothesis has no binaries with a detector-frame chirp mass in {edges}."
        return cls("no_support", reason, reason_code="outside_window")

    @classmethod
    def impossible(cls, reason: str | None) -> "Result":
        return cls("no_support", reason, population_odds=0.0, reason_code="not_in_population")

    @classmethod
    def excluded_by_counterpart(cls, reason: str) -> "Result":
        return cls("no_support", reason, reason_code="excluded_by_counterpart")

    @classmethod
    def unconverged(cls, faults: dict[str, str], diagnostics: dict[str, Any]) -> "Result":
        """`faults` are by their codes."""
        return cls("unconverged", " ".join(faults.values()), diagnostics=diagnostics, reason_code=next(iter(faults)))

    @classmethod
    def judged(
        cls,
        faults: dict[str, str],
        ln_bayes_factor: float,
        error: float,
        posterior: Posterior,
        diagnostics: dict[str, Any],
    ) -> "Result":
        """`ok`, unless a check found a fault."""
        if not faults and not np.isfinite(ln_bayes_factor + error):
            faults = {"not_converged": "The sampler gave no finite evidence with an error."}
        size, samples = posterior.effective_size, posterior.samples
        if faults:
            diagnostics = diagnostics | {"untrusted_ln_bayes_factor": ln_bayes_factor, "untrusted_error": error}
            return replace(cls.unconverged(faults, diagnostics), effective_sample_size=size, samples=samples)
        return cls("ok", None, ln_bayes_factor, error, size, posterior.intervals, samples, diagnostics)

    def summary(self) -> dict[str, Any]:
        return {item.name: getattr(self, item.name) for item in fields(Result) if item.name != "samples"}

    def __repr__(self) -> str:
        if self.status != "ok":
            return f"Result({self.status}: {self.reason})"
        return f"Result(ok, ln B = {self.ln_bayes_factor:.3f} ± {self.ln_bayes_factor_error:.3f})"

    def save(self, path: str | Path) -> None:
        storage.save(path, FILE_KIND, Result.summary(self), self.samples)

    @classmethod
    def load(cls, path: str | Path) -> "Result":
        with storage.opened(path, FILE_KIND) as (header, samples):
            return cls(**header, samples=samples)
