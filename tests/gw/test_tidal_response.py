"""The closed-form tidal phase and the responses built on it, against LAL's waveforms."""

from dataclasses import replace

import numpy as np
import pytest
from cases import INJECTION, small_event

from npexp.arrays import one_row
from npexp.gw.disruption import disruption_factor
from npexp.gw.fast_likelihood import FastLikelihood, TimePrior
from npexp.gw.model import PARAMETERS
from npexp.gw.tidal_phase import tidal_phase
from npexp.gw.tidal_response import response_at
from npexp.priors.binary import chirp_mass_of


@pytest.mark.parametrize("spin", [0.0, 0.35])
def test_the_phase_is_that_of_lals_model_for_a_hole_and_a_star(spin):
    binary = one_row(INJECTION | {"mass_1": 2.8, "lambda_1": 0.0, "a_1": 0.4, "a_2": spin})
    frequencies = np.r_[2.0, np.geomspace(30, 800, 12), 2048.0]
    expected, found = disruption_factor(binary, frequencies, 30.0)[0, 1:-1], tidal_phase(binary, frequencies)[0, 1:-1]
    miss = expected * np.exp(-1j * found)
    assert np.ptp(found) > 1 and np.abs(np.angle(miss / miss[0])).max() < 0.01


def test_a_response_foretells_the_likelihood_of_other_tides():
    event, count = small_event(luminosity_distance=140.0), 100
    binaries = {name: np.full(count, INJECTION[name]) for name in PARAMETERS if name != "phase"}
    binaries["chirp_mass"] = chirp_mass_of(binaries["mass_1"], binaries["mass_2"])
    scaled = [binaries | {name: scale * binaries[name] for name in ("lambda_1", "lambda_2")} for scale in (0.3, 1.7)]
    spread = {name: np.r_[scaled[0][name], binaries[name], scaled[1][name]] for name in binaries}
    likelihood = FastLikelihood.around(event, spread, TimePrior(-0.1, 0.1, np.full(2, 5.0)))
    likelihood = replace(likelihood, draws=4000, with_responses=True)
    random = np.random.default_rng(0).random((count, likelihood.random_numbers))
    own = likelihood(binaries, random)
    true = [likelihood(other, random)["ln_marginal"].mean() - own["ln_marginal"].mean() for other in scaled]
    foretold = np.log(np.exp(response_at(own["tidal_response"], np.tile([0.3, 1.7], (count, 1)))).mean(axis=0))
    # A miss of 0.5 would cost a fifth of the effective size.
    assert np.abs(true).max() > 2 and foretold == pytest.approx(true, abs=0.5)
