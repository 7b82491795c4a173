"""What the Python functions return. Each prints in a line or two, and shows its table, notes and plot in a notebook."""

import base64
import html
import io
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from npexp.arrays import Columns, select
from npexp.eos.eos_set import EOSSet
from npexp.eos.summary import properties
from npexp.errors import require
from npexp.inference.constrain import EOSPosterior
from npexp.inference.hierarchical import JointPosterior
from npexp.inference.odds import Classification
from npexp.inference.result import Result
from npexp.priors.inferred_population import InferredPopulation
from npexp.report.figures import COLOURS, POSTERIOR_PARAMETERS, corner_figure
from npexp.report.jobs import job_name
from npexp.report.names import HEADLINE_PARAMETERS
from npexp.report.population_posterior import joint_samples
from npexp.report.probabilities import ClassifiedEvent
from npexp.report.tables import INTERVAL
from npexp.report.terminal import classification_lines, headline
from npexp.weights import resample

_EOS_DRAWS = 10_000


class Shown(ABC):
    plotted: ClassVar[Sequence[str]] = POSTERIOR_PARAMETERS
    notes: list[str]

    @abstractmethod
    def table(self) -> pd.DataFrame: ...

    @abstractmethod
    def posteriors(self) -> dict[str, Columns]:
        """Equal-weight samples, by label. Empty if there are none to trust."""

    def plot(self) -> Figure:
        return plot(self)

    def _main_table(self) -> pd.DataFrame:
        table = self.table()
        return table.loc[[name for name in HEADLINE_PARAMETERS if name in table.index]]

    def _repr_html_(self) -> str:
        table = self._main_table()
        parts = [f"<p>{html.escape(line)}</p>" for line in repr(self).splitlines()]
        parts += [table.to_html(float_format="{:.4g}".format, na_rep="")] * bool(len(table))
        parts += [f"<p>Note: {html.escape(note)}</p>" for note in self.notes]
        if self.posteriors():
            _overlaid([self], Figure).savefig(picture := io.BytesIO(), format="png", dpi=70)
            parts.append(
                f'<img alt="Posterior" src="data:image/png;base64,{base64.b64encode(picture.getvalue()).decode()}">'
            )
        return "\n".join(parts)


def _intervals(parameters: dict[str, dict[str, float]]) -> pd.DataFrame:
    """`share` is there if some samples lack a quantity."""
    shares = ["share"] * any("share" in interval for interval in parameters.values())
    return pd.DataFrame([{"share": 1.0} | own for own in parameters.values()], list(parameters), [*INTERVAL, *shares])


@dataclass(frozen=True, repr=False, eq=False)
class Inference(Shown, Result):
    """One hypothesis on one event."""

    details: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    """What a reader should know, the gravest first."""
    eos_set: EOSSet | None = None
    """That the samples' `eos_index` counts in."""

    def summary(self) -> dict[str, Any]:
        """As in the command's `summary.json`."""
        return super().summary() | self.details | {"notes": self.notes}

    def __repr__(self) -> str:
        return headline(self.summary(), count_notes=True)

    def table(self) -> pd.DataFrame:
        """Medians and 90% intervals."""
        return _intervals(self.parameters)

    def posteriors(self) -> dict[str, Columns]:
        return {job_name(self.details): self.samples} if self.parameters else {}


@dataclass(frozen=True, repr=False)
class Verdict(Shown, Classification):
    """What merged. Where that would mean nothing, `classes` is empty and `reason` says why."""

    results: dict[str, Inference] = field(default_factory=dict)
    """By source."""

    @property
    def _event(self) -> ClassifiedEvent:
        runs: dict[Any, Any] = {source: result.summary() for source, result in self.results.items()}
        return ClassifiedEvent(next(iter(runs.values()))["event"], runs, self)

    @property
    def matter_outside_probability(self) -> float | None:
        return self._event.matter_outside_probability

    @property
    def mass_gap_probability(self) -> float | None:
        return self._event.mass_gap_probability

    @property
    def network_snr(self) -> float | None:
        return self._event.network_snr

    @property
    def notes(self) -> list[str]:  # type: ignore[override]
        pairs = [(source, note) for source, result in self.results.items() for note in result.notes]
        sources = {note: ", ".join(source for source, own in pairs if own == note) for _, note in pairs}
        return [f"As {names}: {note}" for note, names in sources.items()]

    def __repr__(self) -> str:
        return "\n".join(classification_lines(self._event))

    def table(self) -> pd.DataFrame:
        rows = {
            source: {"status": own.status, "ln_bayes_factor": own.ln_bayes_factor, "error": own.ln_bayes_factor_error}
            | {"prior": self.prior[source], "probability": self.sources.get(source)}
            for source, own in self.results.items()
        }
        return pd.DataFrame.from_dict(rows, "index")

    def _main_table(self) -> pd.DataFrame:
        return self.table()

    def posteriors(self) -> dict[str, Columns]:
        return {label: samples for result in self.results.values() for label, samples in result.posteriors().items()}


@dataclass(frozen=True, repr=False, eq=False)
class Constraint(Shown):
    """What events say about an EOS set. Its summary's keys are attributes too, such as `status` and `parameters`."""

    details: dict[str, Any]
    posterior: EOSPosterior | None
    joint: JointPosterior | None = None
    population: InferredPopulation | None = None
    """If it was inferred. It can be the prior of a further event."""
    plotted: ClassVar[Sequence[str]] = ("m_tov", "radius_1.4", "lambda_1.4")

    def __getattr__(self, name: str) -> Any:
        if name not in vars(self).get("details", ()):
            raise AttributeError(name)
        return self.details[name]

    @property
    def eos_set(self) -> EOSSet | None:
        """With the posterior's weights. It can be the prior of a further event."""
        return self.posterior.eos_set if self.posterior and self.posterior.weight.any() else None

    @property
    def population_samples(self) -> pd.DataFrame:
        """Equal-weight draws of an inferred population, each with its EOS."""
        return pd.DataFrame(joint_samples(self.joint, self.posterior.prior) if self.joint and self.posterior else {})

    def summary(self) -> dict[str, Any]:
        return self.details

    def __repr__(self) -> str:
        return headline(self.details, count_notes=True)

    def table(self) -> pd.DataFrame:
        """Medians and 90% intervals."""
        return _intervals(self.parameters)

    def posteriors(self) -> dict[str, Columns]:
        if not self.posterior or self.status != "ok":
            return {}
        prior, rng = self.posterior.prior, np.random.default_rng(0)
        weights = {job_name(self.details): self.posterior.weight, f"{self.details['eos_set']}, prior": prior.weight}
        return {label: select(properties(prior), resample(own, _EOS_DRAWS, rng)) for label, own in weights.items()}


def plot(results: Shown | Sequence[Shown], parameters: Sequence[str] | None = None) -> Figure:
    """The 50% and 90% credible regions of one result or of several, on the same axes."""
    from matplotlib import pyplot  # only here, since it starts a backend

    return _overlaid([results] if isinstance(results, Shown) else list(results), pyplot.figure, parameters)


def _overlaid(
    results: Sequence[Shown], new_figure: Callable[..., Figure], parameters: Sequence[str] | None = None
) -> Figure:
    require(
        results and all(isinstance(own, Shown) for own in results),
        "plot takes what infer, classify or constrain return.",
    )
    samples: dict[str, Columns] = {}
    for number, result in enumerate(results, 1):
        require(posteriors := result.posteriors(), f"There is no posterior to plot. {result!r}")
        samples |= {f"{label} ({number})" if label in samples else label: own for label, own in posteriors.items()}
    require(len(samples) <= len(COLOURS), f"At most {len(COLOURS)} posteriors can be told apart in one plot.")
    shared = set.intersection(*map(set, samples.values()))
    names = parameters or [name for name in results[0].plotted if name in shared]
    require(names and set(names) <= shared, f"These results have only {sorted(shared)} in common, not {list(names)}.")
    return corner_figure(samples, names, new_figure=new_figure)
