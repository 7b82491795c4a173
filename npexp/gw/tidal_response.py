"""How a binary's likelihood would change if both its tides were scaled, without a new waveform.

The tides turn each node's term of <d|h>. What a shift of time and phase can take up is left out of that turn, and the
sky and polarisation stay those of one posterior draw. It guides samplers, and no result is computed from it.
"""

import math

import numpy as np

from npexp.arrays import Array, Columns
from npexp.gw.extrinsic import scaled_bessel
from npexp.gw.heterodyne import Heterodyne
from npexp.gw.projection import Network, Times, compiled, terms_by_node
from npexp.gw.tidal_phase import tidal_phase

LARGEST_SCALE, _STEPS_PER_UNIT = 6, 5  # from no tides to beyond the stiffest EOSs, in steps that serve an SNR of 100


def tidal_responses(
    heterodyne: Heterodyne, binaries: Columns, ratio: Array, places: Array, network: Network, times: Times
) -> Array:
    """[binary, scale]: the change of ln L. `ratio` is of `InnerProducts`, and `places` of `terms_by_node`."""
    main, weight = heterodyne.parts[0], np.abs(heterodyne.quadratic.sum(axis=1))
    frequencies = heterodyne.nodes[main]
    stiffer, softer = (
        tidal_phase(binaries | {name: scale * binaries[name] for name in ("lambda_1", "lambda_2")}, frequencies)
        for scale in (1.5, 0.5)
    )
    turns, shifts = stiffer - softer, np.vander(frequencies, 2)
    turns -= turns @ (weight[:, None] * shifts) @ np.linalg.solve(shifts.T * weight @ shifts, shifts.T)
    linear = heterodyne.linear[main].reshape(len(frequencies), heterodyne.quadratic.shape[1], -1)
    return _responses(linear, np.ascontiguousarray(ratio), turns, places, network, times)


@compiled
def _responses(linear: Array, ratio: Array, turns: Array, places: Array, network: Network, times: Times) -> Array:
    result = np.zeros((len(ratio), LARGEST_SCALE * _STEPS_PER_UNIT + 1), np.float32)
    terms, sums = np.empty(len(linear), np.complex128), np.empty(result.shape[1], np.complex128)
    ln_likelihood = np.empty(len(sums))
    for i in range(len(ratio)):
        if np.isnan(places[i, 0]):
            continue
        terms_by_node(linear, ratio[i], places[i], network, times, terms)
        sums[:] = 0
        for node in range(len(terms)):
            turn = turns[i, node] / _STEPS_PER_UNIT
            step, term = complex(math.cos(turn), math.sin(turn)), terms[node]
            for _ in range(_STEPS_PER_UNIT):
                term *= step.conjugate()
            for k in range(len(sums)):
                sums[k] += term
                term *= step
        for k in range(len(sums)):
            size = math.sqrt(sums[k].real ** 2 + sums[k].imag ** 2)
            ln_likelihood[k] = size + math.log(scaled_bessel(size))
        for k in range(len(sums)):
            result[i, k] = ln_likelihood[k] - ln_likelihood[_STEPS_PER_UNIT]
    return result


def response_at(responses: Array, scales: Array) -> Array:
    """[binary, scale], by parabolas. Beyond the largest scale it stays level."""
    position = np.minimum(scales, LARGEST_SCALE) * _STEPS_PER_UNIT
    middle = np.clip(np.rint(position).astype(int), 1, responses.shape[1] - 2)
    offset, flat = position - middle, middle + responses.shape[1] * np.arange(len(responses))[:, None]
    before, at, after = (responses.take(flat + step) for step in (-1, 0, 1))
    return at + offset * (after - before + offset * (after - 2 * at + before)) / 2
