"""The likelihood of one waveform, marginalised over time, sky, polarisation, phase and distance.

Arrival times in the two loudest detectors are drawn from their own matched-filter series, which fixes a ring
on the sky; the azimuth on the ring follows a learnt histogram, and the distance lies near the one that fits best. The
sum is an unbiased estimate whatever those proposals are. The idea of drawing arrival times is from Roulet et al.,
arXiv:2404.02435.
"""

import math
from typing import NamedTuple

import numba
import numpy as np

from npexp.arrays import Array

UNIFORMS = 6
"""Random numbers per waveform: five shifts of a low-discrepancy sequence, and one to pick a draw."""
OUTPUTS = (
    "ln_marginal", "relative_variance", "x", "y", "z", "psi", "time", "overlap_real", "overlap_imaginary", "norm",
    "gain",
)  # fmt: skip

_POLARISATIONS = 5  # by trial: for each direction, whose projection costs more than they do
_UNIFORM_SHARE, _PRIOR_SHARE = 0.05, 0.2  # defensive, by trial: of arrival times, and of distances
_ARRIVAL_POWER = 0.42  # by trial: a little below the likelihood's one half, which widens the proposal
_GAIN_WIDTH = 0.6  # the scale of the logistic law that is nearest a unit Gaussian
_NEGLIGIBLE = 16.0  # in ln L: a term so far down is lost in the series' single precision
# Roberts' additive sequence in four dimensions, powers of the root of x⁵ = x + 1; and √2 − 1 for the distance.
_STEPS = (*(1.1673039782614187**-power for power in range(1, 5)), 2**0.5 - 1)
# No fastmath: a process that compiled the kernel would round otherwise than one that loaded it from numba's cache.
_compile = numba.njit(cache=True, error_model="numpy", forceinline=True)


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


class Gains(NamedTuple):
    """The factors by which a waveform may be louder than it is given."""

    largest: float
    """One if the distance is not marginalised."""
    table: Array
    """Their prior's distribution function, at the edges of bins that are even in the logarithm."""


@_compile
def marginalise(
    series: Array, norms: Array, lags: Array, given: Array, uniforms: Array, network: Network, times: Times,
    gains: Gains, draws: int, sum_phase: bool,
) -> Array:  # fmt: skip
    """A row of `OUTPUTS` for each waveform: the sum, and one draw from the posterior of what was summed.

    `given` holds x, y, z of the source's direction, psi and the geocentre time; NaN asks for the sum.
    """
    count, samples = series.shape[0], series.shape[3]
    result = np.full((count, len(OUTPUTS)), np.nan)
    tables = np.empty((2, samples + 1))
    terms = np.empty(draws * _POLARISATIONS)
    details = np.empty((draws * _POLARISATIONS, len(OUTPUTS) - 2))
    per_draw = np.empty(draws)
    owner = np.empty(draws * _POLARISATIONS, np.int64)
    turn = complex(math.cos(2 * math.pi / _POLARISATIONS), math.sin(2 * math.pi / _POLARISATIONS))
    for i in range(count):
        result[i, 0] = -np.inf
        if not norms[i, 0, 0] + norms[i, 2, 0] > -np.inf:
            continue
        sum_psi, sum_time = np.isnan(given[i, 3]), np.isnan(given[i, 4])
        angles = _POLARISATIONS if sum_psi else 1
        if sum_time:
            _arrival_table(series[i], norms[i], network.first, tables[0])
            if network.second != network.first:
                _arrival_table(series[i], norms[i], network.second, tables[1])
        kept, best = 0, -np.inf
        for j in range(draws):
            x, y, z, time, weight = _draw(given[i], lags[i], uniforms[i], j, tables, network, times)
            if not (weight > 0 and times.earliest <= time + lags[i] <= times.latest):
                continue
            a, b, aa, ab, bb = _project(series[i], norms[i], x, y, z, time + lags[i], network, times)
            ln_weight = math.log(weight / angles)
            psi = math.pi * _uniform(uniforms[i], j, 3) if sum_psi else given[i, 3]
            rotation = complex(math.cos(2 * psi), math.sin(2 * psi))
            for k in range(angles):
                cosine, sine = rotation.real, rotation.imag
                rotation *= turn
                overlap = a * cosine + b * sine
                norm = aa * cosine * cosine + 2 * ab * cosine * sine + bb * sine * sine
                size = math.sqrt(overlap.real**2 + overlap.imag**2) if sum_phase else overlap.real
                gain, term = 1.0, ln_weight
                if gains.largest > 1:
                    gain = min(max(size / norm, 1.0), gains.largest)
                    if not gain * (size - gain * norm / 2) + ln_weight > best - _NEGLIGIBLE:
                        continue
                    gain, ln_ratio = _gain(size, norm, (_uniform(uniforms[i], j, 4) + k / angles) % 1, gains)
                    term += ln_ratio
                term += gain * (size - gain * norm / 2)
                if not term > best - _NEGLIGIBLE:
                    continue
                best = max(best, term)
                terms[kept], owner[kept], detail = term, j, details[kept]
                detail[0], detail[1], detail[2], detail[3] = x, y, z, psi + k * math.pi / _POLARISATIONS
                detail[4], detail[5], detail[6] = time, gain * overlap.real, gain * overlap.imag
                detail[7], detail[8] = gain * gain * norm, gain
                kept += 1
        if kept == 0:
            continue
        per_draw[:] = 0.0
        for k in range(kept):
            terms[k] = math.exp(terms[k] - best)
            if sum_phase:
                terms[k] *= scaled_bessel(math.sqrt(details[k, 5] ** 2 + details[k, 6] ** 2))
            per_draw[owner[k]] += terms[k]
        total = per_draw.sum()
        result[i, 0] = best + math.log(total / draws)
        result[i, 1] = draws * (per_draw * per_draw).sum() / total**2 - 1
        picked, left = 0, uniforms[i, 5] * total - terms[0]
        while left > 0 and picked < kept - 1:
            picked += 1
            left -= terms[picked]
        for k in range(details.shape[1]):
            result[i, 2 + k] = details[picked, k]
    return result


@_compile
def scaled_bessel(x: float) -> float:
    """exp(−x) I₀(x), to 1e-6: its power series, or its asymptotic one."""
    if x > 12:
        r = 1 / (8 * x)
        return (1 + r * (1 + r * (4.5 + r * (37.5 + r * (459.375 + r * 7441.875))))) / math.sqrt(2 * math.pi * x)
    total, term, k = 1.0, 1.0, 0.0
    while term > 1e-8 * total:
        k += 1
        term *= x * x / (4 * k * k)
        total += term
    return total * math.exp(-x)


@_compile
def _uniform(shifts: Array, draw: int, dimension: int) -> float:
    value = shifts[dimension] + draw * _STEPS[dimension]
    return value - math.floor(value)


@_compile
def _arrival_table(series: Array, norms: Array, detector: int, table: Array) -> None:
    """A distribution function over the series' samples that follows exp(SNR²/2), a little widened."""
    samples, scale = len(table) - 1, _ARRIVAL_POWER / max(norms[0, detector] + norms[2, detector], 1e-30)
    plus, cross, peak = series[0, detector], series[1, detector], 0.0
    for t in range(samples):
        table[t + 1] = scale * (plus[t].real ** 2 + plus[t].imag ** 2 + cross[t].real ** 2 + cross[t].imag ** 2)
        peak = max(peak, table[t + 1])
    table[0] = 0.0
    for t in range(samples):
        level = table[t + 1] - peak
        table[t + 1] = table[t] + (math.exp(level) if level > -_NEGLIGIBLE else 0.0)
    scale = (1 - _UNIFORM_SHARE) / table[samples]
    for t in range(samples + 1):
        table[t] = table[t] * scale + _UNIFORM_SHARE * t / samples


@_compile
def _invert(table: Array, level: float) -> tuple[float, float]:
    """The position, in bins, where a distribution function reaches this level, and its slope there."""
    low, span = 0, len(table) - 1
    while span > 1:
        half = span // 2
        low = low + half if table[low + half] <= level else low
        span -= half
    slope = table[low + 1] - table[low]
    return low + (level - table[low]) / slope, slope


@_compile
def _interpolate(table: Array, position: float) -> float:
    position = min(max(position, 0.0), len(table) - 1.0)
    low = min(int(position), len(table) - 2)
    return table[low] + (position - low) * (table[low + 1] - table[low])


@_compile
def _gain(size: float, norm: float, level: float, gains: Gains) -> tuple[float, float]:
    """A draw from the prior or from near the likelihood's peak, and its log prior density over its proposal's."""
    bins = len(gains.table) - 1
    step = math.log(gains.largest) / bins
    # A prior that is flat in volume falls as the fourth power of the gain, which moves the peak.
    centre = min(max(size / norm - 4 / size, 1.0), gains.largest) if size > 0 else 1.0
    width = _GAIN_WIDTH * min(norm**-0.5, centre)
    if level < _PRIOR_SHARE:
        position, slope = _invert(gains.table, level / _PRIOR_SHARE)
        gain = math.exp(step * position)
        level = 1 / (1 + math.exp(min((centre - gain) / width, 700.0)))
    else:
        level = (level - _PRIOR_SHARE) / (1 - _PRIOR_SHARE)
        gain = centre + width * math.log(level / (1 - level))
        if not 1 <= gain < gains.largest:
            return 1.0, -np.inf
        low = min(int(math.log(gain) / step), bins - 1)
        slope = gains.table[low + 1] - gains.table[low]
    prior = slope / (step * gain)
    return gain, math.log(prior / (_PRIOR_SHARE * prior + (1 - _PRIOR_SHARE) * level * (1 - level) / width))


@_compile
def _delay(network: Network, detector: int, x: float, y: float, z: float) -> float:
    positions = network.positions
    return -(x * positions[detector, 0] + y * positions[detector, 1] + z * positions[detector, 2])


@_compile
def _draw(
    given: Array, lag: float, shifts: Array, draw: int, tables: Array, network: Network, times: Times
) -> tuple[float, float, float, float, float]:
    """A direction and a geocentre time, with their prior density over their proposal's."""
    x, y, z = given[0], given[1], given[2]
    if not np.isnan(given[4]):
        return x, y, z, given[4], 1.0
    position, slope = _invert(tables[0], _uniform(shifts, draw, 0))
    weight = times.step / slope
    if np.isnan(x):
        frame, level = network.frame, _uniform(shifts, draw, 1)
        cosine = 2 * level - 1
        if network.second != network.first:
            axis = (frame[2, 0], frame[2, 1], frame[2, 2])
            reach = (_delay(network, network.first, *axis) - _delay(network, network.second, *axis)) / times.step
            low, high = _interpolate(tables[1], position - reach), _interpolate(tables[1], position + reach)
            second_position, slope = _invert(tables[1], low + level * (high - low))
            cosine = (position - second_position) / reach
            weight *= (high - low) / slope / (2 * reach)
        bins = len(network.azimuth_table) - 1
        azimuth, slope = _invert(network.azimuth_table, _uniform(shifts, draw, 2))
        weight /= slope * bins
        azimuth *= 2 * math.pi / bins
        sine = math.sqrt(max(1 - cosine * cosine, 0.0))
        u, v = sine * math.cos(azimuth), sine * math.sin(azimuth)
        x = u * frame[0, 0] + v * frame[1, 0] + cosine * frame[2, 0]
        y = u * frame[0, 1] + v * frame[1, 1] + cosine * frame[2, 1]
        z = u * frame[0, 2] + v * frame[1, 2] + cosine * frame[2, 2]
    time = times.first + (position - 0.5) * times.step - lag - _delay(network, network.first, x, y, z)
    if not times.start <= time <= times.end:
        return x, y, z, time, 0.0
    place = (time - times.start) / (times.end - times.start) * (len(times.density) - 1)
    return x, y, z, time, weight * _interpolate(times.density, place)


@_compile
def _project(
    series: Array, norms: Array, x: float, y: float, z: float, time: float, network: Network, times: Times
) -> tuple[complex, complex, float, float, float]:
    """With c, s = cos 2ψ, sin 2ψ, the network has <d|h> = a c + b s and <h|h> = aa c² + 2 ab c s + bb s²."""
    radius = max(math.sqrt(x * x + y * y), 1e-30)
    south, east = (x * z / radius, y * z / radius, -radius), (-y / radius, x / radius, 0.0)
    a, b, aa, ab, bb = 0j, 0j, 0.0, 0.0, 0.0
    for detector in range(series.shape[1]):
        plus, cross = 0.0, 0.0
        for m in range(3):
            for n in range(3):
                plus += network.tensors[detector, m, n] * (east[m] * east[n] - south[m] * south[n])
                cross += network.tensors[detector, m, n] * 2 * south[m] * east[n]
        position = (time + _delay(network, detector, x, y, z) - times.first) / times.step
        low = min(max(int(position), 1), series.shape[2] - 3)
        t = position - low
        s = 1 - t
        kernel = (1 / 6 * s * s * s, 2 / 3 - t * t * (1 - t / 2), 2 / 3 - s * s * (1 - s / 2), 1 / 6 * t * t * t)
        overlap_plus, overlap_cross = 0j, 0j
        for m in range(4):
            first, second = series[0, detector, low - 1 + m], series[1, detector, low - 1 + m]
            overlap_plus += complex(kernel[m] * first.real, kernel[m] * first.imag)
            overlap_cross += complex(kernel[m] * second.real, kernel[m] * second.imag)
        a += plus * overlap_plus + cross * overlap_cross
        b += cross * overlap_plus - plus * overlap_cross
        pp, px, xx = norms[0, detector], norms[1, detector], norms[2, detector]
        aa += plus * plus * pp + 2 * plus * cross * px + cross * cross * xx
        bb += cross * cross * pp - 2 * plus * cross * px + plus * plus * xx
        ab += plus * cross * (pp - xx) + (cross * cross - plus * plus) * px
    return a, b, aa, ab, bb
