"""What a weighing of EOSs returns."""

from dataclasses import dataclass, field
from typing import Any

from npexp.arrays import Array
from npexp.eos.summary import eos_set_notes
from npexp.inference.constrain import EOSPosterior
from npexp.inference.density import KernelDensity
from npexp.inference.hierarchical import JointPosterior
from npexp.inference.settings import WeighingSettings
from npexp.priors.inferred_population import InferredPopulation


@dataclass(frozen=True)
class Weighing:
    summary: dict[str, Any]
    posterior: EOSPosterior | None = None
    """None if an event's run failed."""
    error: Array | None = None
    """Of each EOS's log likelihood. None for one event's samples, which have none."""
    density: KernelDensity | None = None
    """Of one event's samples."""
    history: list[dict[str, Any]] = field(default_factory=list)
    """Of a list: the prior, and the posterior after each event."""
    joint: JointPosterior | None = None
    population: InferredPopulation | None = None


def summary_of(posterior: EOSPosterior, settings: WeighingSettings) -> dict[str, Any]:
    summary = posterior.summary(0 if posterior.prior.lists_candidates else settings.smallest_effective_size)
    return summary | {"notes": eos_set_notes(posterior.eos_set) if summary["status"] == "ok" else []}
