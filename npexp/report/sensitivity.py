"""How much an event's probabilities depend on the waveform, the population and the EOS set."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import pandas as pd

from npexp.report.jobs import Summaries
from npexp.report.probabilities import classified_events, source_probabilities

CHOICES = ["waveform", "population", "eos_set"]
PROBABILITIES = ["p_bns", "p_nsbh", "p_bbh", "p_neutron_star", "p_matter_outside", "p_mass_gap"]


def sensitivity(summaries: Summaries) -> pd.DataFrame:
    """For each event that was classified under several choices: a row for each, then the `lowest` and the `highest`."""
    groups: dict[tuple[str, ...], dict[Path, dict[str, Any]]] = defaultdict(dict)
    for folder, run in summaries.items():
        if run["task"] == "infer":
            waveform = "" if run.get("from_samples") else run.get("waveform") or run.get("analysed", {}).get("waveform")
            groups[waveform or "", run["population"], run["eos_set"]][folder] = run
    rows = [
        {**row, **dict(zip(CHOICES, choices, strict=True))}
        for choices, runs in groups.items()
        for row in source_probabilities([event for event in classified_events(runs) if event.compares_sources]).to_dict(
            "records"
        )
    ]
    errors = [f"{name}_error" for name in PROBABILITIES[:4]]
    table, parts = pd.DataFrame(rows, columns=["event", *CHOICES, *PROBABILITIES, *errors, "reason", "jobs"]), []
    for name, own in table.groupby("event", sort=False):
        if len(own.drop_duplicates(CHOICES)) > 1:
            ends = (
                own[PROBABILITIES].astype(float).agg(["min", "max"]).assign(event=name, waveform=["lowest", "highest"])
            )
            parts += [*own.to_dict("records"), *ends.to_dict("records")]
    return pd.DataFrame(parts, columns=table.columns)
