"""How a binary's likelihood would change if both its tides were scaled, without a new waveform.

The tides turn each node's term of <d|h>. Time and phase are summed over again, while the sky and polarisation stay
those of one posterior draw. It guides samplers, and no result is computed from it.
"""

import cmath
import math

import numpy as np

from npexp.arrays import Array, Columns
from npexp.gw.heterodyne import Heterodyne
from npexp.gw.projection import Network, Times, compiled, terms_by_node
from npexp.gw.tidal_phase import tidal_phase

LARGEST_SCALE, _STEPS_PER_UNIT = 6, 5  # from no tides to beyond the stiffest EOSs, in steps that serve an SNR of 100
_TIMES, _TIME_STEP = 7, 1.5  # by trial: around the time that the tides are expected to move to, in its widths


def tidal_responses(
    heterodyne: Heterodyne, binaries: Columns, ratio: Array, places: Array, network: Network, times: Times
) -> Array:
    """[binary, scale]: the change of ln L. `ratio` is of `InnerProducts`, and `places` of `terms_by_node`."""
    main = heterodyne.parts[0]
    frequencies = heterodyne.nodes[main]
    stiffer, softer = (
        tidal_phase(binaries | {name: scale * binaries[name] for name in ("lambda_1", "lambda_2")}, frequencies)
        for scale in (1.5, 0.5)
    )
    weight = np.square(np.abs(ratio)).sum(axis=1) * np.abs(heterodyne.quadratic.sum(axis=1)) + 1e-30
    weight /= weight.sum(axis=1, keepdims=True)
    # A shift of time turns each node by its `offsets`. What that can take up is left out of the tides' turns.
    offsets = frequencies - weight @ frequencies[:, None]
    offsets /= np.sqrt((weight * offsets**2).sum(axis=1, keepdims=True))
    turns = stiffer - softer
    turns -= offsets * (weight * offsets * turns).sum(axis=1, keepdims=True)
    linear = heterodyne.linear[main].reshape(len(frequencies), heterodyne.quadratic.shape[1], -1)
    sizes = _overlaps(linear, np.ascontiguousarray(ratio), turns, offsets, places, network, times)
    peak = sizes.max(axis=1)
    ln_sums = peak + np.log(np.exp(sizes - peak[:, None]).sum(axis=1)) - np.log1p(2 * np.pi * peak) / 2
    return ln_sums - ln_sums[:, [_STEPS_PER_UNIT]]


@compiled
def _overlaps(
    linear: Array, ratio: Array, turns: Array, offsets: Array, places: Array, network: Network, times: Times
) -> Array:
    """|<d|h>| [binary, time, scale]."""
    scales = LARGEST_SCALE * _STEPS_PER_UNIT + 1
    sizes, terms = np.zeros((len(ratio), _TIMES, scales), np.float32), np.empty(len(linear), np.complex128)
    turned, sums = np.empty((2, scales), np.float32), np.empty((2, _TIMES, scales), np.float32)
    for i in range(len(ratio)):
        if np.isnan(places[i, 0]):
            continue
        terms_by_node(linear, ratio[i], places[i], network, times, terms)
        sums[:], spacing = 0, _TIME_STEP / math.sqrt(1 + abs(terms.sum()))
        for node in range(len(terms)):
            step = cmath.rect(1.0, turns[i, node] / _STEPS_PER_UNIT)
            term = terms[node] * step.conjugate() ** _STEPS_PER_UNIT
            for k in range(scales):
                turned[0, k], turned[1, k] = term.real, term.imag
                term *= step
            step = cmath.rect(1.0, spacing * offsets[i, node])
            shift = step.conjugate() ** (_TIMES // 2)
            for j in range(_TIMES):
                cosine, sine = np.float32(shift.real), np.float32(shift.imag)
                for k in range(scales):
                    sums[0, j, k] += cosine * turned[0, k] - sine * turned[1, k]
                    sums[1, j, k] += sine * turned[0, k] + cosine * turned[1, k]
                shift *= step
        for j in range(_TIMES):
            for k in range(scales):
                sizes[i, j, k] = math.sqrt(sums[0, j, k] ** 2 + sums[1, j, k] ** 2)
    return sizes


def response_at(responses: Array, scales: Array) -> Array:
    """[binary, scale], by parabolas. Beyond the largest scale it stays level."""
    position = np.minimum(scales, LARGEST_SCALE) * _STEPS_PER_UNIT
    middle = np.clip(np.rint(position).astype(int), 1, responses.shape[1] - 2)
    offset, flat = position - middle, middle + responses.shape[1] * np.arange(len(responses))[:, None]
    before, at, after = (responses.take(flat + step) for step in (-1, 0, 1))
    return at + offset * (after - before + offset * (after - 2 * at + before)) / 2
