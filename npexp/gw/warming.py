"""A tiny likelihood, whose evaluation compiles the kernels that real ones use."""

from dataclasses import replace

import numpy as np

from npexp.gw.event import Event
from npexp.gw.fast_likelihood import FastLikelihood, TimePrior
from npexp.gw.model import PARAMETERS
from npexp.gw.nodes import COARSE
from npexp.gw.segment import Segment


def warm_up() -> None:
    segment = Segment(1e9 - 1, 2, 200, 400)
    silence = np.zeros((1, len(segment.frequencies)), complex)
    event = Event("", 1e9, segment, ("L1",), silence, silence.real + 1e-44, (1.2, 1.3), (1, 2), 200)
    binary = dict.fromkeys(PARAMETERS, np.ones(1)) | dict.fromkeys(("mass_1", "mass_2", "chirp_mass"), np.full(1, 1.4))
    likelihood = FastLikelihood.around(event, binary, TimePrior(-0.01, 0.01, np.ones(2)), COARSE)
    replace(likelihood, with_responses=True)(binary, np.full((1, likelihood.random_numbers), 0.5))
