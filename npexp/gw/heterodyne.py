"""Inner products of waveforms with the data, from the waveforms' values at a few frequencies.

A waveform over a template is smooth, so a cubic spline in ln f through a few nodes stands for it, and each
inner product is a weighted sum over the nodes. The cost does not depend on the segment's length.
"""

from dataclasses import dataclass, replace

import numba
import numpy as np
from scipy.interpolate import BarycentricInterpolator, BSpline, make_interp_spline
from scipy.sparse.linalg import splu

from npexp.arrays import Array, Columns
from npexp.gw.event import Event
from npexp.gw.waveform import PARAMETERS, Waveform

_FIRST_NODES, _MOST_NODES, _HALVED_ERROR = 24, 3000, 0.7  # by trial; the last is the share that a round attacks
_LN_LIKELIHOOD_TOLERANCE = 0.02  # below the default error of ln B
_BLOCK_HERTZ = 16.0  # by trial, for speed alone
_KERNEL_REACH = 3  # a cubic B-spline's two samples, and one for rounding
# Measured against bilby's likelihood: the series' rate, its oversampling in a cut band, and the squared SNR up to which
# they keep the tolerance.
_SAMPLE_RATE, _COARSE_OVERSAMPLING, _LOUD_SNR_SQUARED = 4096.0, 2.5, 250.0


@dataclass(frozen=True)
class Accuracy:
    mismatch: float
    """A relative error of the waveform that is good enough, even if the likelihood's error is not yet small."""
    largest_lag: float
    """The largest time shift taken out of a ratio before it is interpolated, in seconds."""
    share_of_signal: float = 1.0
    """Below one, the band ends where an inspiral has this share of its squared SNR."""
    ln_likelihood_error: float = np.inf
    """A larger error is not good enough, whatever the mismatch."""


# By trial: the cheapest that still lead to the posterior.
COARSE = Accuracy(mismatch=0.015, largest_lag=0.05, share_of_signal=0.96)
SEARCH = Accuracy(mismatch=0.005, largest_lag=0.03)
# With large tides NRTidalv3's time origin can move by a tenth of a second.
FINAL = Accuracy(mismatch=0.0, largest_lag=0.12)


@dataclass(frozen=True)
class Heterodyne:
    waveform: Waveform
    nodes: Array
    template: Array
    """At the nodes."""
    linear: Array
    """[node, detector × time]."""
    quadratic: Array
    """[node, detector]."""
    lag_weights: Array
    largest_lag: float
    first_time: float
    """Seconds from the trigger."""
    time_step: float

    @classmethod
    def around(cls, event: Event, draws: Columns, times: tuple[float, float], accuracy: Accuracy) -> "Heterodyne":
        """Accurate for binaries like `draws`, where arrival time plus lag lies in this range from the trigger."""
        waveform, frequencies, rate = Waveform.of(event), event.segment.frequencies, _SAMPLE_RATE
        band = slice(None)
        if accuracy.share_of_signal < 1:
            band = slice(max(np.searchsorted(frequencies, event.frequency_at(accuracy.share_of_signal)), _FIRST_NODES))
            frequencies = frequencies[band]
            rate = _COARSE_OVERSAMPLING * frequencies[-1]
        template = _template(waveform, draws, frequencies)
        inverse_noise = 4 / event.segment.duration / event.psd[:, band]
        power = np.abs(template) ** 2 * inverse_noise
        index, snr_squared = _choose_nodes(waveform, draws, frequencies, template, power.sum(axis=0), accuracy)

        rate = max(rate, 2 * frequencies[-1]) * np.ceil((max(snr_squared, 1) / _LOUD_SNR_SQUARED) ** 0.25)
        grid = np.arange(np.floor(times[0] * rate) - _KERNEL_REACH, np.ceil(times[1] * rate) + _KERNEL_REACH + 1) / rate
        filtered = event.strain[:, band].conj() * template * inverse_noise
        filtered *= np.exp(-2j * np.pi * frequencies * (event.trigger_time - event.segment.start_time))
        # The series is read between its samples with a cubic B-spline kernel; this undoes its smoothing.
        filtered /= np.sinc(frequencies / rate) ** 4

        position = np.log(frequencies)
        basis = BSpline.design_matrix(position, make_interp_spline(position[index], position[index]).t, 3)
        to_nodes = splu(basis[index].T.tocsc().astype(complex)).solve
        linear = to_nodes(_correlate(basis, filtered, frequencies, grid)).astype(np.complex64, order="C")
        quadratic = to_nodes(basis.T @ power.T + 0j).real.copy()  # a view would round otherwise than a worker's copy
        lag_weights = _lag_weights(frequencies, power.sum(axis=0), index)
        return cls(
            waveform,
            frequencies[index],
            template[index],
            linear,
            quadratic,
            lag_weights,
            accuracy.largest_lag,
            grid[0],
            1 / rate,
        )

    def narrowed(self, times: tuple[float, float]) -> "Heterodyne":
        start, end = ((np.array(times) - self.first_time) / self.time_step).astype(int)
        start = max(start - _KERNEL_REACH, 0)
        kept = self.linear.reshape(*self.quadratic.shape, -1)[..., start : end + _KERNEL_REACH + 2]
        linear = np.ascontiguousarray(kept.reshape(len(kept), -1))
        return replace(self, linear=linear, first_time=self.first_time + start * self.time_step)

    def inner_products(self, parameters: Columns, factors: Array | None = None) -> tuple[Array, Array, Array]:
        """Complex <d|h> [binary, polarisation, detector, time], <h|h> [binary, (++, +×, ××), detector], and lags.

        A binary's series is against its arrival time plus its lag. `factors` [detector, binary, node] multiply h.
        """
        ratio = self.waveform.polarisations(parameters, self.nodes) / self.template
        plus, cross = ratio[:, 0], ratio[:, 1]
        products = np.stack([(a * b.conj()).real for a, b in ((plus, plus), (plus, cross), (cross, cross))], axis=1)
        lags = _lags(ratio, self.nodes, self.lag_weights, self.largest_lag)
        ratio = _advanced(ratio.astype(np.complex64), self.nodes, lags)
        nodes, detectors = self.quadratic.shape
        if factors is None:
            series = (ratio.reshape(-1, nodes) @ self.linear).reshape(len(ratio), 2, detectors, -1)
            return series, products @ self.quadratic, lags
        linear = np.split(self.linear, detectors, axis=1)
        each = [
            (ratio * own[:, None]).reshape(-1, nodes) @ part
            for own, part in zip(factors.astype(np.complex64), linear, strict=True)
        ]
        norms = np.einsum("bpn,dbn,nd->bpd", products, np.abs(factors) ** 2, self.quadratic, order="C")
        return np.stack(each, axis=1).reshape(len(ratio), 2, detectors, -1), norms, lags


def _lag_weights(frequencies: Array, power: Array, index: Array) -> Array:
    """The lag that best fits a phase, by least squares, is this weighted sum of its steps from node to node."""
    offset = frequencies - np.average(frequencies, weights=power)
    lever = np.add.reduceat(np.cumsum(power * offset), index[:-1]) / np.diff(index)
    return lever / (2 * np.pi * power @ offset**2)


@numba.njit(cache=True)
def _lags(ratio: Array, nodes: Array, weights: Array, largest: float) -> Array:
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


def _advanced(ratio: Array, frequencies: Array, lags: Array) -> Array:
    phase = (2 * np.pi * np.outer(lags, frequencies)).astype(ratio.real.dtype)
    return ratio * (np.cos(phase) + 1j * np.sin(phase))[:, None]


def _template(waveform: Waveform, draws: Columns, frequencies: Array) -> Array:
    """The phase of the median binary without precession, with an amplitude that never vanishes."""
    middle = np.argsort(draws["chirp_mass"])[len(draws["chirp_mass"]) // 2]
    binary = {name: np.median(draws[name], keepdims=True) for name in PARAMETERS}
    for body in (1, 2):
        aligned = np.median(draws[f"a_{body}"] * np.cos(draws[f"tilt_{body}"]), keepdims=True)
        binary[f"a_{body}"], binary[f"tilt_{body}"] = np.abs(aligned), np.pi * (aligned < 0)
        binary[f"mass_{body}"] = draws[f"mass_{body}"][[middle]]
    plus = waveform.polarisations(binary, frequencies)[0, 0]
    last_with_signal = np.maximum.accumulate(np.where(np.abs(plus) > 0, np.arange(len(plus)), 0))
    return 1e-22 * frequencies ** (-7 / 6) * np.exp(1j * np.angle(np.nan_to_num(plus[last_with_signal])))


def _choose_nodes(
    waveform: Waveform, draws: Columns, frequencies: Array, template: Array, power: Array, accuracy: Accuracy
) -> tuple[Array, float]:
    """Halve the intervals where the spline misses the draws most. Also returns their mean squared SNR."""
    position, cumulative_power = np.log(frequencies), np.r_[0.0, np.cumsum(power)]
    index = np.unique(np.searchsorted(position, np.linspace(position[0], position[-1], _FIRST_NODES)))
    while True:
        middle = (index[:-1] + index[1:]) // 2
        # One call for both: above the merger, LAL's tidal phase depends a little on the frequencies asked for.
        bins = np.union1d(index, middle)
        ratio = np.nan_to_num(waveform.polarisations(draws, frequencies[bins]) / template[bins])
        at_nodes, at_middle = np.searchsorted(bins, index), np.searchsorted(bins, middle)
        lag_weights = _lag_weights(frequencies, power, index)
        lags = _lags(ratio.take(at_nodes, axis=-1), frequencies[index], lag_weights, accuracy.largest_lag)
        ratio = _advanced(ratio, frequencies[bins], lags).reshape(-1, len(bins)).T
        true = ratio[at_middle]
        miss = np.abs(make_interp_spline(position[index], ratio[at_nodes])(position[middle]) - true)
        # An antenna pattern of mean square 1/4 for each polarisation is typical of a detected source.
        share = np.diff(cumulative_power[index]) / 2
        snr_squared = float(share @ np.square(np.abs(true)).mean(axis=1))
        # The miss is largest in mid-interval; its mean is about half of that.
        error = share * (miss * np.abs(true)).mean(axis=1) / 2
        if error.sum() <= min(accuracy.mismatch * snr_squared, accuracy.ln_likelihood_error):
            return index, snr_squared
        # The miss also overlaps with the noise, which matters most at the kinks around the merger.
        noise_variance = share * np.square(miss).mean(axis=1) / 2
        error += noise_variance / max(np.sqrt(noise_variance.sum()), 1e-100)
        if error.sum() <= _LN_LIKELIHOOD_TOLERANCE or len(index) >= _MOST_NODES:
            return index, snr_squared
        worst = np.argsort(error)[::-1]
        halved = worst[: np.searchsorted(np.cumsum(error[worst]), _HALVED_ERROR * error.sum()) + 1]
        refined = np.union1d(index, middle[halved])
        if len(refined) == len(index):
            return index, snr_squared
        index = refined


def _correlate(basis: Array, filtered: Array, frequencies: Array, times: Array) -> Array:
    """The sum over frequencies of basis × filtered × exp(−2πift): [basis function, detector × time]."""
    result = np.zeros((basis.shape[1], len(filtered), len(times)), complex)
    step = frequencies[1] - frequencies[0]
    block = int(np.ceil(_BLOCK_HERTZ / step))
    # Across a block the exponential is a polynomial to 1e-7, so a few Chebyshev points stand for its many bins.
    count = int(1.3 * np.pi * block * step * np.abs(times).max()) + 12
    points = block * step * (1 + np.polynomial.chebyshev.chebpts1(count)) / 2
    to_points = BarycentricInterpolator(points, np.eye(count), rng=0)(step * np.arange(block)).astype(complex)
    phases = np.exp(-2j * np.pi * np.outer(points, times))
    advance = np.exp(-2j * np.pi * block * step * times)
    offset = np.exp(-2j * np.pi * frequencies[0] * times)
    # Each row of a cubic design matrix has four neighbouring entries.
    values, columns = basis.data.reshape(-1, 4), basis.indices.reshape(-1, 4)  # type: ignore[attr-defined]
    for start in range(0, len(frequencies), block):
        rows = slice(start, start + block)
        first, size = columns[start, 0], len(values[rows])
        dense = np.zeros((columns[rows].max() + 1 - first, size))
        dense[columns[rows] - first, np.arange(size)[:, None]] = values[rows]
        sums = (dense[:, None, :] * filtered[:, rows]).reshape(-1, size) @ to_points[:size] @ phases
        result[first : first + len(dense)] += sums.reshape(len(dense), len(filtered), -1) * offset
        offset *= advance
    return result.reshape(len(result), -1)
