"""What a reader should know about one hypothesis's result, the gravest first."""

from collections.abc import Sequence
from typing import Any

from npexp.eos.summary import eos_set_notes
from npexp.gw.model import Model
from npexp.gw.model_ranges import shares_outside
from npexp.inference.counterpart import Counterpart
from npexp.inference.fast.refinement import LARGEST_DRAW_ERROR
from npexp.inference.findings.doubts import CLEAR_SIGNAL, Run, describe_limit, missed_signal, no_signal, of_strain
from npexp.inference.problem import Problem
from npexp.inference.result import Result
from npexp.priors.direct import DirectPrior
from npexp.priors.prior import Prior

# NRTidal models fade out where two stars would merge. Above this total mass that is a mismatch of 1e-3 or more.
_HEAVIEST_FOR_NRTIDAL = 10.0
_NOTABLE_SHARE = 0.005


def notes(problem: Problem, result: Result, survey: dict[str, Any] | None = None) -> list[str]:
    event, waveform, found = problem.event, Model.of(problem.event), []
    source = problem.prior.source
    ln_bayes_factor = result.ln_bayes_factor and of_strain(result.ln_bayes_factor, result.summary())
    missed = missed_signal([{"source": source.name, "survey": survey, **result.summary()}], alone=True)
    if ln_bayes_factor is not None and ln_bayes_factor < CLEAR_SIGNAL:
        found += [no_signal(ln_bayes_factor, by_this_hypothesis=bool(missed)), *filter(None, [missed])]
    else:
        found += [*filter(None, [missed]), *rail_notes(result.rails)]
    if result.status == "ok" and "ruled_out" in result.diagnostics:
        found.append("This hypothesis fits far worse than the uninformed prior, so it is sampled only roughly.")
    if "flow_replaced" in result.diagnostics:
        found.append("The flow is a poor fit where this event lies, so the direct prior is used.")
    found += event.notes
    if not waveform.tidal and source.stars:
        found.append(f"{event.waveform} has no tides, so the data say nothing about Λ.")
    if not waveform.precessing:
        found.append(f"{event.waveform} does not precess, so only the spins' aligned parts count.")
    if result.status != "ok":
        return found
    made_for_stars = "NRTidal" in event.waveform and "NSBH" not in event.waveform
    if made_for_stars and result.parameters["total_mass"]["median"] > _HEAVIEST_FOR_NRTIDAL:
        found.append(f"{event.waveform} cuts the merger of so heavy a binary short: use waveform=XPHM_matter.")
    found += [
        f"{share:.1%} of the posterior has {limit}, where {event.waveform} is extrapolated."
        for limit, share in shares_outside(event.waveform, result.samples, waveform.tidal).items()
        if share >= _NOTABLE_SHARE
    ]
    if failed := result.diagnostics.get("failed_waveforms"):
        found.append(f"{event.waveform} gave no waveform for {failed} binaries, which count as not fitting.")
    return found + eos_notes(problem.direct or problem.prior, result)


def eos_notes(direct: Prior, result: Result) -> list[str]:
    if not isinstance(direct, DirectPrior):
        return []
    eos_set = direct.eos_set
    found = eos_set_notes(eos_set)
    if "radius" not in eos_set.stars and direct.source.stars:
        found.append("The EOS set has no radii, so they come from a universal relation with Λ, good to 6.5%.")
    if further := eos_set.diagnostics.get("further_draws"):
        found.append(
            f"Few EOSs carried the evidence, so {further:,} more were drawn there and the direct prior is used."
        )
    if result.diagnostics.get("eos_draw_error", 0.0) > LARGEST_DRAW_ERROR:
        found.append(
            f"Only about {result.diagnostics['effective_eoss']:.0f} of the drawn EOSs carry the evidence. The error of "
            "ln B includes that, but is itself rough: raise eos_set.size."
        )
    return found + fit_range_notes(result.outside_fit_range)


def counterpart_notes(counterpart: Counterpart, run: Run) -> list[str]:
    found = []
    if counterpart and run["status"] == "ok" and (change := run.get("diagnostics", {}).get("ln_counterpart")):
        left = f" {size:.0f} effective samples remain." if (size := run.get("effective_sample_size")) else ""
        found.append(f"ln B includes {change:.2f} for the counterpart, so it compares only under the same one.{left}")
    if counterpart.ejecta and (share := run.get("outside_fit_range", {}).get("ejecta_mass", 0)) >= _NOTABLE_SHARE:
        found.append(f"For {share:.1%} of the posterior, the counterpart is weighed by fits beyond their range.")
    return found


def rail_notes(rails: Sequence[dict[str, Any]]) -> list[str]:
    return [f"The posterior rails against {describe_limit(limit)}." for limit in rails]


def fit_range_notes(shares: dict[str, float]) -> list[str]:
    return [
        f"For {share:.1%} of the posterior, {name} is outside the range of "
        f"its fit, so {'no interval is given' if share > 0.5 else 'its interval is for the rest alone'}."
        for name, share in shares.items()
        if share >= _NOTABLE_SHARE
    ]
