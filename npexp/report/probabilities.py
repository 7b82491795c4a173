"""What merged in each event of a sweep, and its posterior averaged over the hypotheses."""

import json
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from npexp.arrays import Array
from npexp.inference.odds import CLASSES, Classification, classify, flat_odds
from npexp.priors.sources import NEUTRON_STARS
from npexp.report.hypothesis_draws import load_draws
from npexp.report.jobs import Summaries
from npexp.report.tables import INTERVAL, is_ranked
from npexp.weights import credible_interval, resample

_AVERAGED_SAMPLES = 3000


@dataclass(frozen=True)
class ClassifiedEvent:
    name: str
    runs: dict[Path, dict[str, Any]]
    verdict: Classification

    @property
    def labels(self) -> dict[str, str]:
        return {"event": self.name, "jobs": " ".join(folder.name for folder in self.runs)}

    @property
    def compares_sources(self) -> bool:
        return len({run["source"] for run in self.runs.values()}) > 1

    @property
    def population(self) -> str:
        return " and ".join(dict.fromkeys(run["population"] for run in self.runs.values()))

    @property
    def odds(self) -> str:
        """Of the sources before the data, and any that the config gives to a population or an EOS set."""
        given = flat_odds(next(iter(self.runs.values())).get("odds", {}))
        others = [f"{name} ×{value:g}" for name, value in given.items() if name not in NEUTRON_STARS]
        return ", ".join([" : ".join(f"{name} {chance:.3g}" for name, chance in self.verdict.prior.items()), *others])

    @property
    def _shares(self) -> Array:
        """Of the runs that have a posterior. Any other is too light to matter."""
        pairs = zip(self.verdict.hypotheses, self.runs.values(), strict=False)
        shares = np.array([share * (run["status"] == "ok") for share, run in pairs])
        return shares / (shares.sum() or 1)

    def _mean(self, key: str) -> float | None:
        pairs = zip(self._shares.tolist(), self.runs.values(), strict=False)
        terms: list[Any] = [(share, run.get(key)) for share, run in pairs if share]
        known = not self.verdict.reason and terms and all(value is not None for _, value in terms)
        return sum(share * value for share, value in terms) if known else None

    @property
    def matter_outside_probability(self) -> float | None:
        return self._mean("matter_outside_probability")

    @property
    def mass_gap_probability(self) -> float | None:
        return self._mean("mass_gap_probability")

    @property
    def network_snr(self) -> float | None:
        return self._mean("network_snr")

    @property
    def alert(self) -> dict[str, float | None]:
        """Under the names of LVK alerts."""
        has_star = self.verdict.classes.get("neutron_star", (None,))[0]
        return {
            "HasNS": has_star,
            "HasRemnant": self.matter_outside_probability,
            "HasMassGap": self.mass_gap_probability,
        }

    def averaged_samples(self) -> pd.DataFrame:
        """Equal-weight. A parameter that a sample's hypothesis lacks, as a black hole's radius, is NaN."""
        if not self.verdict.hypotheses:
            return pd.DataFrame()
        picked = resample(self._shares, _AVERAGED_SAMPLES, np.random.default_rng(0))
        parts = []
        for (folder, run), count in zip(self.runs.items(), np.bincount(picked, minlength=len(self.runs)), strict=True):
            if count:
                samples = load_draws(folder / "draws.npz")["posterior"]
                names = {"event": self.name, "job": folder.name, "source": run["source"]}
                parts.append(pd.DataFrame(names | {name: np.resize(values, count) for name, values in samples.items()}))
        return pd.concat(parts, ignore_index=True)


def classified_events(summaries: Summaries) -> list[ClassifiedEvent]:
    """One for each set of data and odds. A failed job has no record of those, so it counts for all of its event's."""
    runs = {folder: run for folder, run in summaries.items() if run["task"] == "infer" and is_ranked(run)}
    groups: dict[tuple[str, str, str], dict[Path, dict[str, Any]]] = defaultdict(dict)
    for folder, run in runs.items():
        if run["status"] != "failed":
            groups[run["event"], run["data_key"], json.dumps(run.get("odds", {}))][folder] = run
    events = []
    for (name, _, odds), own in groups.items():
        own |= {folder: run for folder, run in runs.items() if run["status"] == "failed" and run["event"] == name}
        events.append(ClassifiedEvent(name, own, classify(list(own.values()), json.loads(odds))))
    return events


def source_probabilities(events: list[ClassifiedEvent]) -> pd.DataFrame:
    """A class that no job stands for is left empty."""
    rows = [
        {
            **event.labels,
            **{f"p_{name}": pair[0] for name, pair in event.verdict.classes.items()},
            **{f"p_{name}_error": pair[1] for name, pair in event.verdict.classes.items()},
            "p_light_bh": event.verdict.sources.get("light_bh"),
            "p_matter_outside": event.matter_outside_probability,
            "p_mass_gap": event.mass_gap_probability,
            "network_snr": event.network_snr,
            "reason": event.verdict.reason,
            "population": event.population,
            "odds": event.odds,
        }
        for event in events
    ]
    measured = [f"p_{name}{part}" for name in CLASSES for part in ("", "_error")]
    described = ["reason", "jobs", "population", "odds", "p_mass_gap", "network_snr"]
    return pd.DataFrame(rows, columns=["event", *measured, "p_light_bh", "p_matter_outside", *described])


def averaged_intervals(events: list[ClassifiedEvent], samples: list[pd.DataFrame]) -> pd.DataFrame:
    """Each is over the samples that have the parameter, and `share` says how many do."""
    rows = [
        {
            **event.labels,
            "parameter": name,
            "share": values.notna().mean(),
            **credible_interval(values.dropna().to_numpy()),
        }
        for event, own in zip(events, samples, strict=True)
        for name, values in own.select_dtypes(float).items()
        if name != "log_likelihood" and values.notna().any()
    ]
    return pd.DataFrame(rows, columns=["event", "parameter", *INTERVAL, "share", "jobs"])
