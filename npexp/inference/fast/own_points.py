"""A hypothesis that draws its own points, with as much effort as it deserves."""

from copy import deepcopy
from dataclasses import replace

import numpy as np

from npexp.gw.nodes import FINEST
from npexp.inference.exploration import Exploration
from npexp.inference.fast.judging import Tally, judged
from npexp.inference.findings.checks import Checks
from npexp.inference.problem import Problem
from npexp.inference.result import Result
from npexp.inference.sampler import SETTLED_SIZE, sample
from npexp.inference.sampler.adapting import settled
from npexp.inference.sampler.proposal import SUPPORT_DRAWS, Proposal
from npexp.inference.sampler.target import NoSupportFound
from npexp.inference.settings import ROUGH, FastSettings
from npexp.inference.target.binaries import BinaryTarget, sampling_space
from npexp.inference.target.space import Box

_RULED_OUT = 20.0  # in ln B, below the exploration's: far beyond what a population loses by its wider range of masses
# One that lies this far below even at its ceiling gets only the calls in which a weak signal's posterior is found.
_HOPELESS, _HOPELESS_CALLS = 12.0, 6000
_PROMISING_POWER = 0.15  # by trial: of the tempering, from which a few more rounds reach the posterior
_FITS_ONLY_NOISE = 3.0  # in ln B: noise reaches it less than once in twenty
_MENDABLE = 0.5  # in ln L: the finest heterodyne is about five times as accurate, which brings this within the check


def sampled_alone(
    problem: Problem,
    box: Box,
    exploration: Exploration,
    settings: FastSettings,
    tally: Tally,
    rng: np.random.Generator,
    workers: int,
) -> Result:
    event, common, checks = problem.event, problem.common, Checks()
    checks.merger_time(exploration.fault)
    space = sampling_space(event, problem.prior, common, box)
    direct = sampling_space(event, problem.direct, common, box) if problem.direct else None
    try:
        relaxed, fallback, broad = settings.relaxed(), None, Proposal.broad(space)
        ceiling = exploration.ceiling(space, broad)
        hopeless = bool(relaxed) and ceiling < exploration.ln_evidence - _HOPELESS
        most_calls = _HOPELESS_CALLS if hopeless else np.inf
        state = exploration.adapted(BinaryTarget, event, space, rng, workers, tally, direct, most_calls, broad)
        if hopeless and state.power >= _PROMISING_POWER:
            state = settled(state, SETTLED_SIZE, rng, tally, 3 * _HOPELESS_CALLS)
        if hopeless and state.pool.effective_size < SETTLED_SIZE:
            return _given_up(ceiling + exploration.unheard(problem, rng), checks)
        if checks.faults:  # a run that cannot count needs only to tell whether it could matter
            settings = ROUGH
        elif relaxed and (hopeless or state.pool.ln_evidence < exploration.ln_evidence - _RULED_OUT):
            settings = replace(relaxed, max_calls=state.calls + _HOPELESS_CALLS) if hopeless else relaxed
            checks.diagnostics["ruled_out"] = True
        elif state.pool.ln_evidence < _FITS_ONLY_NOISE:
            fallback = relaxed
        result = judged(*sample(state, settings, rng, tally, fallback), tally, first := deepcopy(checks), rng)
        if list(first.faults) == ["inexact_likelihood"] and first.diagnostics["likelihood_error_rms"] < _MENDABLE:
            assert isinstance(state.target, BinaryTarget)
            state = replace(state, target=replace(state.target, final_accuracy=FINEST))
            result = judged(*sample(state, settings, rng, tally, fallback), tally, checks, rng)
        return result
    except NoSupportFound:
        checks.faults["barely_in_window"] = (
            "The hypothesis reaches the chirp-mass window so barely that no draw landed in it."
        )
        # As if what it has there fitted as well as the window's average binary.
        rough = {"untrusted_ln_bayes_factor": exploration.ln_evidence - np.log(SUPPORT_DRAWS)}
        return Result.unconverged(checks.faults, checks.diagnostics | rough)


def _given_up(ceiling: float, checks: Checks) -> Result:
    checks.faults["ruled_out"] = (
        f"So few of this hypothesis's binaries lie in the chirp-mass window that ln B is below about {ceiling:.0f}, "
        "which rules it out. To measure it all the same, set sampler.max_calls."
    )
    bound = {"ruled_out": True, "untrusted_ln_bayes_factor": ceiling, "untrusted_error": 0.3}
    return Result.unconverged(checks.faults, checks.diagnostics | bound)
