"""The time shift between a waveform and a template, which is taken out of their ratio to make it smoother."""

import numba
import numpy as np

from npexp.arrays import Array


def lag_weights(frequencies: Array, power: Array, index: Array) -> Array:
    """The lag that best fits a phase, by least squares, is this weighted sum of its steps from node to node."""
    offset = frequencies - np.average(frequencies, weights=power)
    lever = np.add.reduceat(np.cumsum(power * offset), index[:-1]) / np.diff(index)
    return lever / (2 * np.pi * power @ offset**2)


@numba.njit(cache=True)
def lags_of(ratio: Array, nodes: Array, weights: Array, largest: float) -> Array:
    lags = np.zeros(len(ratio))
    for i in range(len(ratio)):
        slope = 0.0
        for k in range(len(weights)):
            turn = ratio[i, 0, k + 1] * ratio[i, 0, k].conjugate() + ratio[i, 1, k + 1] * ratio[i, 1, k].conjugate()
            spacing = nodes[k + 1] - nodes[k]
            if abs(turn) > 0:
                # A step between distant nodes can exceed a turn; the slope so far tells how many.
                step = np.arctan2(turn.imag, turn.real)
                slope = (step + 2 * np.pi * np.rint((slope * spacing - step) / (2 * np.pi))) / spacing
            lags[i] += weights[k] * slope * spacing
    return np.clip(lags, -largest, largest)


def advanced(ratio: Array, frequencies: Array, lags: Array) -> Array:
    phase = (2 * np.pi * np.outer(lags, frequencies)).astype(ratio.real.dtype)
    return ratio * (np.cos(phase) + 1j * np.sin(phase))[:, None]
