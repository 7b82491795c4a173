"""A waveform's inner products in each detector, projected on the network for one direction and time."""

import math
from typing import NamedTuple

import numba
import numpy as np

from npexp.arrays import Array

# No fastmath: a process that compiled a kernel would round otherwise than one that loaded it from numba's cache.
compiled = numba.njit(cache=True, error_model="numpy", forceinline=True)


class Network(NamedTuple):
    """Detectors in Earth-fixed coordinates."""

    tensors: Array
    positions: Array
    """In light-seconds."""
    first: int
    second: int
    """The detectors whose arrival times are drawn; the same one twice if there is no other."""
    frame: Array
    """Three unit vectors, the last from `first` to `second`."""
    azimuth_table: Array
    """The distribution function of the azimuth's proposal, at the edges of equal bins."""


class Times(NamedTuple):
    """Seconds from the trigger."""

    first: float
    step: float
    """The grid of the series."""
    earliest: float
    latest: float
    """The range of geocentre time plus lag that the series cover in every detector."""
    start: float
    end: float
    density: Array
    """The prior of the geocentre time, on an even grid from `start` to `end`."""


def direction(longitude: Array, latitude: Array) -> Array:
    return np.column_stack(
        [np.cos(latitude) * np.cos(longitude), np.cos(latitude) * np.sin(longitude), np.sin(latitude)]
    )


@compiled
def delay(network: Network, detector: int, x: float, y: float, z: float) -> float:
    positions = network.positions
    return -(x * positions[detector, 0] + y * positions[detector, 1] + z * positions[detector, 2])


@compiled
def project(
    series: Array, norms: Array, x: float, y: float, z: float, time: float, network: Network, times: Times
) -> tuple[complex, complex, float, float, float]:
    """With c, s = cos 2ψ, sin 2ψ, the network has <d|h> = a c + b s and <h|h> = aa c² + 2 ab c s + bb s²."""
    a, b, aa, ab, bb = 0j, 0j, 0.0, 0.0, 0.0
    for detector in range(series.shape[1]):
        plus, cross = _antenna(network, detector, x, y, z)
        low, kernel = _kernel(time + delay(network, detector, x, y, z), times, series.shape[2])
        own_a, own_b = _overlaps(series, detector, low, kernel, plus, cross)
        own = _squares(norms[0, detector].real, norms[1, detector].real, norms[2, detector].real, plus, cross)
        a, b, aa, ab, bb = a + own_a, b + own_b, aa + own[0], ab + own[1], bb + own[2]
    return a, b, aa, ab, bb


@compiled
def project_higher(
    series: Array, orders: Array, norms: Array, binary: int, x: float, y: float, z: float, time: float,
    network: Network, times: Times, overlaps: Array, beats: Array,
) -> None:  # fmt: skip
    """Fills `overlaps` with a and b of each order but the main one, and `beats` with aa, ab and bb of each k from 1."""
    overlaps[:], beats[:] = 0, 0
    for detector in range(series.shape[3]):
        plus, cross = _antenna(network, detector, x, y, z)
        low, kernel = _kernel(time + delay(network, detector, x, y, z), times, series.shape[4])
        for place in range(1, len(orders)):
            a, b = _overlaps(series[place, binary], detector, low, kernel, plus, cross)
            overlaps[orders[place], 0] += a
            overlaps[orders[place], 1] += b
        for k in range(1, len(beats)):
            pp, px, xx = norms[binary, k, 0, detector], norms[binary, k, 1, detector], norms[binary, k, 2, detector]
            real, imaginary = (
                _squares(pp.real, px.real, xx.real, plus, cross),
                _squares(pp.imag, px.imag, xx.imag, plus, cross),
            )
            for term in range(3):
                beats[k, term] += complex(real[term], imaginary[term])


@compiled
def terms_by_node(linear: Array, ratio: Array, place: Array, network: Network, times: Times, terms: Array) -> None:
    """Fills `terms`, whose sum is the network's <d|h>. `place` is x, y, z, psi and the time; `linear` is [node,
    detector, time]."""
    x, y, z, cosine, sine = place[0], place[1], place[2], math.cos(2 * place[3]), math.sin(2 * place[3])
    terms[:] = 0
    for detector in range(linear.shape[1]):
        plus, cross = _antenna(network, detector, x, y, z)
        plus, cross = plus * cosine + cross * sine, cross * cosine - plus * sine
        low, kernel = _kernel(place[4] + delay(network, detector, x, y, z), times, linear.shape[2])
        for node in range(len(terms)):
            seen = plus * ratio[0, node] + cross * ratio[1, node]
            for m in range(4):
                terms[node] += kernel[m] * linear[node, detector, low + m] * seen


@compiled
def _antenna(network: Network, detector: int, x: float, y: float, z: float) -> tuple[float, float]:
    """At ψ = 0."""
    radius = max(math.sqrt(x * x + y * y), 1e-30)
    south, east = (x * z / radius, y * z / radius, -radius), (-y / radius, x / radius, 0.0)
    plus, cross = 0.0, 0.0
    for m in range(3):
        for n in range(3):
            plus += network.tensors[detector, m, n] * (east[m] * east[n] - south[m] * south[n])
            cross += network.tensors[detector, m, n] * 2 * south[m] * east[n]
    return plus, cross


@compiled
def _kernel(arrival: float, times: Times, samples: int) -> tuple[int, tuple[float, float, float, float]]:
    """The first of the four samples that a cubic B-spline reads, and their weights."""
    position = (arrival - times.first) / times.step
    low = min(max(int(position), 1), samples - 3)
    t = position - low
    s = 1 - t
    return low - 1, (1 / 6 * s * s * s, 2 / 3 - t * t * (1 - t / 2), 2 / 3 - s * s * (1 - s / 2), 1 / 6 * t * t * t)


@compiled
def _overlaps(
    series: Array, detector: int, low: int, kernel: tuple[float, ...], plus: float, cross: float
) -> tuple[complex, complex]:
    of_plus, of_cross = 0j, 0j
    for m in range(4):
        first, second = series[0, detector, low + m], series[1, detector, low + m]
        of_plus += complex(kernel[m] * first.real, kernel[m] * first.imag)
        of_cross += complex(kernel[m] * second.real, kernel[m] * second.imag)
    return plus * of_plus + cross * of_cross, cross * of_plus - plus * of_cross


@compiled
def _squares(pp: float, px: float, xx: float, plus: float, cross: float) -> tuple[float, float, float]:
    return (
        plus * plus * pp + 2 * plus * cross * px + cross * cross * xx,
        plus * cross * (pp - xx) + (cross * cross - plus * plus) * px,
        cross * cross * pp - 2 * plus * cross * px + plus * plus * xx,
    )
