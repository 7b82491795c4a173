"""Inner products of waveforms with the data, from the waveforms' values at a few frequencies.

A waveform over a template is smooth, so a cubic spline in ln f through a few nodes stands for it, and each
inner product is a weighted sum over the nodes. The cost does not depend on the segment's length. Each harmonic has a
template and nodes of its own (Leslie et al., arXiv:2109.09872).
"""

import itertools
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numba
import numpy as np
from scipy.interpolate import BarycentricInterpolator, BSpline, make_interp_spline
from scipy.sparse.linalg import splu

from npexp.arrays import Array, Columns
from npexp.gw.event import Event
from npexp.gw.lags import advanced, lag_weights, lags_of
from npexp.gw.nodes import FIRST_NODES, Accuracy, Nodes, choose_nodes
from npexp.gw.waveform import Waveform

_BLOCK_HERTZ = 16.0  # by trial, for speed alone
_KERNEL_REACH = 3  # a cubic B-spline's two samples, and one for rounding
# Measured against bilby's likelihood: the series' rate, and its oversampling in a cut band.
_SAMPLE_RATE, _COARSE_OVERSAMPLING = 4096.0, 2.5
_NODES_PER_HARMONIC, _NODES_PER_SUM = 70, 70  # measured: a harmonic's set-up, and the sum over the sky


class InnerProducts(NamedTuple):
    series: Array
    """Complex <d|h> [order, binary, polarisation, detector, time], against arrival time plus lag."""
    orders: Array
    """With 2 first."""
    norms: Array
    """[binary, k, (++, +×, ××), detector]. <h|h> is the real part of their sum with exp(ikφ)."""
    lags: Array
    ratio: Array
    """[binary, polarisation, node]: the main harmonic over its template, without its lag."""


@dataclass(frozen=True)
class Heterodyne:
    waveform: Waveform
    """With the harmonics that matter."""
    nodes: Array
    """Of one harmonic after another."""
    parts: tuple[slice, ...]
    """Each harmonic's nodes."""
    template: Array
    """At the nodes."""
    linear: Array
    """[node, detector × time]."""
    quadratic: Array
    """[node, detector], of the main harmonic with itself."""
    overlaps: dict[tuple[int, int], Array]
    """[detector, node, node], of every other pair of harmonics."""
    lag_weights: Array
    largest_lag: float
    first_time: float
    """Seconds from the trigger."""
    time_step: float

    @classmethod
    def around(cls, event: Event, draws: Columns, times: tuple[float, float], accuracy: Accuracy) -> "Heterodyne":
        """Accurate for binaries like `draws`, where arrival time plus lag lies in this range from the trigger."""
        frequencies, rate, band = event.segment.frequencies, _SAMPLE_RATE, slice(None)
        if accuracy.share_of_signal < 1:
            band = slice(max(np.searchsorted(frequencies, event.frequency_at(accuracy.share_of_signal)), FIRST_NODES))
            frequencies = frequencies[band]
            rate = _COARSE_OVERSAMPLING * frequencies[-1]
        inverse_noise = 4 / event.segment.duration / event.psd[:, band]
        waveform, nodes = choose_nodes(Waveform.of(event), draws, frequencies, inverse_noise, accuracy)
        main, splines = nodes[0], [_Spline(own) for own in nodes]

        rate = max(rate, 2 * frequencies[-1]) * np.ceil((max(main.snr_squared, 1) / accuracy.loud_snr_squared) ** 0.25)
        rate *= accuracy.oversampling
        grid = np.arange(np.floor(times[0] * rate) - _KERNEL_REACH, np.ceil(times[1] * rate) + _KERNEL_REACH + 1) / rate
        filtered = event.strain[:, band].conj() * inverse_noise
        filtered *= np.exp(-2j * np.pi * frequencies * (event.trigger_time - event.segment.start_time))
        # The series is read between its samples with a cubic B-spline kernel; this undoes its smoothing.
        filtered /= np.sinc(frequencies / rate) ** 4

        linear = np.vstack([spline.series(filtered, grid) for spline in splines]).astype(np.complex64, order="C")
        power = np.abs(main.template) ** 2 * inverse_noise
        quadratic = splines[0].to_nodes(splines[0].basis.T @ power.T + 0j).real
        ends = np.cumsum([0, *(len(own.index) for own in nodes)]).tolist()
        return cls(
            waveform,
            np.concatenate([own.frequencies[own.index] for own in nodes]),
            tuple(itertools.starmap(slice, itertools.pairwise(ends))),
            np.concatenate([own.template[own.index] for own in nodes]),
            linear,
            quadratic.copy(),  # a view would round otherwise than a worker's copy
            {(a, b): splines[a].overlap(splines[b], inverse_noise) for a in range(1, len(nodes)) for b in range(a + 1)},
            lag_weights(frequencies, main.power, main.index),
            accuracy.largest_lag,
            grid[0],
            1 / rate,
        )

    def narrowed(self, times: tuple[float, float]) -> "Heterodyne":
        start, end = ((np.array(times) - self.first_time) / self.time_step).astype(int)
        start = max(start - _KERNEL_REACH, 0)
        kept = self.linear.reshape(len(self.nodes), self.quadratic.shape[1], -1)[..., start : end + _KERNEL_REACH + 2]
        linear = np.ascontiguousarray(kept.reshape(len(kept), -1))
        return replace(self, linear=linear, first_time=self.first_time + start * self.time_step)

    @property
    def cost(self) -> int:
        """Of one binary's likelihood, in units of one more node."""
        return len(self.nodes) + _NODES_PER_HARMONIC * len(self.parts) + _NODES_PER_SUM

    @cached_property
    def _orders(self) -> dict[int, slice]:
        """The nodes of each order. Harmonics of the same order are neighbours."""
        orders: dict[int, slice] = {}
        for harmonic, part in zip(self.waveform.harmonics, self.parts, strict=True):
            orders[harmonic.order] = slice(orders.get(harmonic.order, part).start, part.stop)
        return orders

    def inner_products(self, parameters: Columns, factors: Array | None = None) -> InnerProducts:
        """`factors` [detector, binary, node] multiply h."""
        ratio = np.concatenate(self.waveform.each(parameters, [self.nodes[part] for part in self.parts]), axis=-1)
        ratio /= self.template
        main, detectors = self.parts[0], self.quadratic.shape[1]
        plus, cross = ratio[:, 0, main], ratio[:, 1, main]
        products = np.stack([(a * b.conj()).real for a, b in ((plus, plus), (plus, cross), (cross, cross))], axis=1)
        lags = lags_of(np.ascontiguousarray(ratio[..., main]), self.nodes[main], self.lag_weights, self.largest_lag)
        plain = advanced(ratio.astype(np.complex64), self.nodes, lags)
        norms = np.zeros((len(lags), np.ptp(list(self._orders)) + 1, 3, detectors), complex)
        if factors is None:
            norms[:, 0], ratio = products @ self.quadratic, plain[None]
        else:
            norms[:, 0] = np.einsum("bpn,dbn,nd->bpd", products, np.abs(factors[..., main]) ** 2, self.quadratic)
            ratio = plain * factors.astype(np.complex64)[:, :, None]
        self._add_overlaps(norms, ratio)

        series = np.empty((len(self._orders), 2 * len(lags), self.linear.shape[1]), np.complex64)
        for found, nodes in zip(series, self._orders.values(), strict=True):
            # Without factors the detectors share one ratio, and one product serves them all.
            linear, places = (np.split(values, len(ratio), axis=1) for values in (self.linear[nodes], found))
            for own, weights, place in zip(ratio, linear, places, strict=True):
                np.matmul(own.reshape(len(place), -1)[:, nodes], weights, out=place)
        series = series.reshape(len(series), len(lags), 2, detectors, -1)
        return InnerProducts(series, np.array(list(self._orders)), norms, lags, plain[..., main])

    def _add_overlaps(self, norms: Array, ratio: Array) -> None:
        """`ratio` is [detector or one for all, binary, polarisation, node]."""
        rows, conjugate = ratio.reshape(len(ratio), -1, ratio.shape[-1]), ratio.conj().swapaxes(2, 3)
        for (a, b), matrix in self.overlaps.items():
            weighted = (rows[..., self.parts[a]] @ matrix).reshape(len(matrix), len(norms), 2, -1)
            (pp, px), (xp, xx) = (weighted @ conjugate[:, :, self.parts[b]]).transpose(2, 3, 1, 0)
            beat = self.waveform.harmonics[a].order - self.waveform.harmonics[b].order
            terms = np.stack([pp, (px + xp) / 2, xx], axis=1) * (1 if a == b else 2)
            norms[:, abs(beat)] += terms if beat >= 0 else terms.conj()


class _Spline:
    """Sums over the bins of one harmonic, as weights of its nodes."""

    def __init__(self, nodes: Nodes) -> None:
        position, index, self.nodes = np.log(nodes.frequencies), nodes.index, nodes
        self.basis = BSpline.design_matrix(position, make_interp_spline(position[index], position[index]).t, 3)
        self.to_nodes = splu(self.basis[index].T.tocsc().astype(complex)).solve
        # Each row of a cubic design matrix has four neighbouring entries.
        self.values, self.columns = self.basis.data.reshape(-1, 4), self.basis.indices.reshape(-1, 4)

    def series(self, filtered: Array, times: Array) -> Array:
        own = filtered[:, -len(self.values) :] * self.nodes.template
        return self.to_nodes(_correlate(self.values, self.columns, own, self.nodes.frequencies, times))

    def overlap(self, other: "_Spline", inverse_noise: Array) -> Array:
        shared = slice(-min(len(self.values), len(other.values)), None)
        weight = self.nodes.template[shared] * other.nodes.template[shared].conj() * inverse_noise[:, shared]
        sums = _products(self.values[shared], self.columns[shared], other.values[shared], other.columns[shared], weight)
        return np.array([self.to_nodes(other.to_nodes(own.T).T) for own in sums], np.complex64)


@numba.njit(cache=True)
def _products(values: Array, columns: Array, other_values: Array, other_columns: Array, weight: Array) -> Array:
    """[detector, basis function, other basis function]."""
    sums = np.zeros((len(weight), columns[-1, 3] + 1, other_columns[-1, 3] + 1), np.complex128)
    for detector in range(len(weight)):
        for k in range(len(values)):
            for i in range(4):
                term = values[k, i] * weight[detector, k]
                for j in range(4):
                    sums[detector, columns[k, i], other_columns[k, j]] += term * other_values[k, j]
    return sums


def _correlate(values: Array, columns: Array, filtered: Array, frequencies: Array, times: Array) -> Array:
    """The sum over frequencies of basis × filtered × exp(−2πift): [basis function, detector × time]."""
    result = np.zeros((columns[-1, 3] + 1, len(filtered), len(times)), complex)
    step = frequencies[1] - frequencies[0]
    block = int(np.ceil(_BLOCK_HERTZ / step))
    # Across a block the exponential is a polynomial to 1e-7, so a few Chebyshev points stand for its many bins.
    count = int(1.3 * np.pi * block * step * np.abs(times).max()) + 12
    points = block * step * (1 + np.polynomial.chebyshev.chebpts1(count)) / 2
    to_points = BarycentricInterpolator(points, np.eye(count), rng=0)(step * np.arange(block)).astype(complex)
    phases = np.exp(-2j * np.pi * np.outer(points, times))
    advance = np.exp(-2j * np.pi * block * step * times)
    offset = np.exp(-2j * np.pi * frequencies[0] * times)
    for start in range(0, len(frequencies), block):
        rows = slice(start, start + block)
        first, size = columns[start, 0], len(values[rows])
        dense = np.zeros((columns[rows].max() + 1 - first, size))
        dense[columns[rows] - first, np.arange(size)[:, None]] = values[rows]
        sums = (dense[:, None, :] * filtered[:, rows]).reshape(-1, size) @ to_points[:size] @ phases
        result[first : first + len(dense)] += sums.reshape(len(dense), len(filtered), -1) * offset
        offset *= advance
    return result.reshape(len(result), -1)
