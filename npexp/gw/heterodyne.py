"""Inner products of waveforms with the data, from the waveforms' values at a few frequencies.

A waveform over a template is smooth, so a cubic spline in ln f through a few nodes stands for it, and each
inner product is a weighted sum over the nodes. The cost does not depend on the segment's length.
"""

from dataclasses import dataclass

import numpy as np
from scipy.interpolate import BSpline, make_interp_spline
from scipy.sparse.linalg import splu

from npexp.arrays import Array, Columns
from npexp.gw.event import Event
from npexp.gw.waveform import PARAMETERS, Waveform

_FIRST_NODES = 24
_MOST_NODES = 3000
_LN_LIKELIHOOD_TOLERANCE = 0.02
_BLOCK = 128
_SAMPLE_RATE = 4096.0
_LOUD_SNR_SQUARED = 250.0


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
    first_time: float
    """Seconds from the trigger."""
    time_step: float

    @classmethod
    def around(
        cls, event: Event, draws: Columns, times: tuple[float, float], mismatch: float = 0.0
    ) -> "Heterodyne":
        """Accurate for binaries like `draws`, at arrival times in this range from the trigger.

        The likelihood's error is kept small, or if `mismatch` is looser, the waveform's relative error.
        """
        waveform, frequencies = Waveform.of(event), event.segment.frequencies
        template = _template(waveform, draws, frequencies)
        inverse_noise = 4 / event.segment.duration / event.psd
        power = np.abs(template) ** 2 * inverse_noise
        index, snr_squared = _choose_nodes(waveform, draws, frequencies, template, power.sum(axis=0), mismatch)

        rate = max(_SAMPLE_RATE, 2 * frequencies[-1]) * np.ceil((max(snr_squared, 1) / _LOUD_SNR_SQUARED) ** 0.25)
        grid = np.arange(np.floor(times[0] * rate) - 3, np.ceil(times[1] * rate) + 4) / rate
        filtered = event.strain.conj() * template * inverse_noise
        filtered *= np.exp(-2j * np.pi * frequencies * (event.trigger_time - event.segment.start_time))
        # The series is read between its samples with a cubic B-spline kernel; this undoes its smoothing.
        filtered /= np.sinc(frequencies / rate) ** 4

        position = np.log(frequencies)
        basis = BSpline.design_matrix(position, make_interp_spline(position[index], position[index]).t, 3)
        to_nodes = splu(basis[index].T.tocsc().astype(complex)).solve
        linear = to_nodes(_correlate(basis, filtered, frequencies, grid)).astype(np.complex64, order="C")
        quadratic = to_nodes(basis.T @ power.T + 0j).real
        return cls(waveform, frequencies[index], template[index], linear, quadratic, grid[0], 1 / rate)

    def inner_products(self, parameters: Columns) -> tuple[Array, Array]:
        """Complex <d|h> [binary, polarisation, detector, time] and <h|h> [binary, (++, +×, ××), detector]."""
        ratio = self.waveform.polarisations(parameters, self.nodes) / self.template
        plus, cross = ratio[:, 0], ratio[:, 1]
        products = np.stack([(a * b.conj()).real for a, b in ((plus, plus), (plus, cross), (cross, cross))], axis=1)
        series = ratio.reshape(-1, len(self.nodes)).astype(np.complex64) @ self.linear
        return series.reshape(len(ratio), 2, self.quadratic.shape[1], -1), products @ self.quadratic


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
    waveform: Waveform, draws: Columns, frequencies: Array, template: Array, power: Array, mismatch: float
) -> tuple[Array, float]:
    """Halve the intervals where the spline misses the draws most. Also returns their mean squared SNR."""
    known: dict[int, Array] = {}

    def ratio_at(bins: Array) -> Array:
        new = [k for k in bins.tolist() if k not in known]
        if new:
            values = np.nan_to_num(waveform.polarisations(draws, frequencies[new]) / template[new])
            known.update(zip(new, values.reshape(-1, len(new)).T, strict=True))
        return np.array([known[k] for k in bins.tolist()])

    position, cumulative_power = np.log(frequencies), np.r_[0.0, np.cumsum(power)]
    index = np.unique(np.searchsorted(position, np.linspace(position[0], position[-1], _FIRST_NODES)))
    while True:
        middle = (index[:-1] + index[1:]) // 2
        true = ratio_at(middle)
        miss = np.abs(make_interp_spline(position[index], ratio_at(index))(position[middle]) - true)
        # An antenna pattern of mean square 1/4 for each polarisation is typical of a detected source.
        share = np.diff(cumulative_power[index]) / 2
        snr_squared = float(share @ np.square(np.abs(true)).mean(axis=1))
        # The miss is largest in mid-interval; its mean is about half of that.
        error = share * (miss * np.abs(true)).mean(axis=1) / 2
        if error.sum() <= mismatch * snr_squared:
            return index, snr_squared
        # The miss also overlaps with the noise, which matters most at the kinks around the merger.
        noise_variance = share * np.square(miss).mean(axis=1) / 2
        error += noise_variance / max(np.sqrt(noise_variance.sum()), 1e-100)
        if error.sum() <= _LN_LIKELIHOOD_TOLERANCE or len(index) >= _MOST_NODES:
            return index, snr_squared
        worst = np.argsort(error)[::-1]
        halved = worst[: np.searchsorted(np.cumsum(error[worst]), 0.6 * error.sum()) + 1]
        refined = np.union1d(index, middle[halved])
        if len(refined) == len(index):
            return index, snr_squared
        index = refined


def _correlate(basis: Array, filtered: Array, frequencies: Array, times: Array) -> Array:
    """The sum over frequencies of basis × filtered × exp(−2πift): [basis function, detector × time]."""
    result = np.zeros((basis.shape[1], len(filtered), len(times)), complex)
    phases = np.exp(-2j * np.pi * np.outer(frequencies[:_BLOCK] - frequencies[0], times))
    advance = np.exp(-2j * np.pi * _BLOCK * (frequencies[1] - frequencies[0]) * times)
    offset = np.exp(-2j * np.pi * frequencies[0] * times)
    # Each row of a cubic design matrix has four neighbouring entries.
    values, columns = basis.data.reshape(-1, 4), basis.indices.reshape(-1, 4)  # type: ignore[attr-defined]
    for start in range(0, len(frequencies), _BLOCK):
        rows = slice(start, start + _BLOCK)
        first, count = columns[start, 0], len(values[rows])
        dense = np.zeros((columns[rows].max() + 1 - first, count))
        dense[columns[rows] - first, np.arange(count)[:, None]] = values[rows]
        sums = (dense[:, None, :] * filtered[:, rows]).reshape(-1, count) @ phases[:count]
        result[first : first + len(dense)] += sums.reshape(len(dense), len(filtered), -1) * offset
        offset *= advance
    return result.reshape(len(result), -1)
