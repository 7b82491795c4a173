"""From weighted points to a result that has passed its checks."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from npexp.arrays import Columns, select
from npexp.inference.findings.checks import Checks, is_sampled
from npexp.inference.parameters import with_derived
from npexp.inference.result import Posterior, Result
from npexp.inference.sampler.measured import Measured
from npexp.inference.sampler.stopping import Verdict, diagnostics
from npexp.inference.target.binaries import MOST_FAILED, BinaryTarget

_ALSO_KEPT = ("chirp_mass", "mass_ratio", "redshift", "log_likelihood", "network_matched_filter_snr", "eos_index")


@dataclass
class Tally:
    """Watches the sampler's evaluations."""

    bar: Any
    seen: int = 0
    failed: int = 0
    failed_binary: Columns = field(default_factory=dict)

    def __call__(self, columns: Columns) -> None:
        self.seen += len(columns["waveform_failed"])
        failed = np.flatnonzero(columns["waveform_failed"])
        self.failed += len(failed)
        self.failed_binary = select(columns, failed[:1]) if len(failed) else self.failed_binary
        self.bar.update(len(columns["waveform_failed"]))


def judged(
    found: Measured,
    verdict: Verdict,
    tally: Tally,
    checks: Checks,
    rng: np.random.Generator,
    likelihood_error: float | None = None,
) -> Result:
    """The likelihood is checked against bilby's, unless its error is known."""
    assert isinstance(found.target, BinaryTarget)
    likelihood, columns, (ln_evidence, error) = found.target.likelihood, found.columns, found.evidence
    event, heterodyne = likelihood.event, likelihood.heterodyne
    checks.expect(not verdict.faults, "not_converged", " ".join(verdict.faults))
    kept = {name: columns[name] for name in columns if is_sampled(name) or name in _ALSO_KEPT}
    posterior = Posterior.of(with_derived(kept), found.weight, rng)
    if tally.failed > MOST_FAILED * tally.seen:
        checks.faults["no_waveform"] = (
            f"{event.waveform} gave no waveform for {tally.failed} of {tally.seen} binaries: "
            f"{heterodyne.waveform.model.failure(tally.failed_binary, np.unique(heterodyne.nodes))}"
        )
    if likelihood_error is None:
        likelihood_error = checks.against_exact_likelihood(event, posterior.samples)
    if found.target.direct:
        checks.flow_shift(found.own_evidence[0], ln_evidence, verdict.poor_stand_in)
    checks.diagnostics |= diagnostics(found) | {
        "failed_waveforms": tally.failed,
        "heterodyne_nodes": len(heterodyne.nodes),
        "extrinsic_draws": likelihood.draws,
    }
    total_error = float(np.hypot(error, likelihood_error))
    return Result.judged(checks.faults, ln_evidence, total_error, posterior, checks.diagnostics)
