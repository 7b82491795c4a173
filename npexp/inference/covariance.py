"""The errors of evidences that were measured on the same points. Each run is a job's summary. Light to import."""

import math
from collections import defaultdict
from collections.abc import Sequence

from npexp.inference.findings.doubts import Run


def combined_error(runs: Sequence[Run], slopes: Sequence[float], errors: Sequence[float] | None = None) -> float:
    """Of the sum of each run's ln B times its slope. `errors` take the place of the runs' own.

    Runs on one event likelihood share its `shared_errors`, term by term. Those with the very same evidence, as bbh
    under several EOS sets, are one measurement. So are those that weigh the same posterior samples.
    """
    shifts = defaultdict[object, float](float)
    for run, slope, error in zip(runs, slopes, errors or [run["ln_bayes_factor_error"] for run in runs], strict=True):
        diagnostics = run.get("diagnostics", {})
        shared = diagnostics.get("shared_errors", ())
        for term, shift in enumerate(shared):
            shifts[diagnostics["shared_points"], term] += slope * shift
        measurement = run["source"] if run.get("from_samples") else run.get("ln_bayes_factor") or id(run)
        shifts[measurement] += slope * math.sqrt(max(error**2 - math.hypot(*shared) ** 2, 0))
    return math.hypot(*shifts.values())
