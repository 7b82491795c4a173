"""The likelihood of one waveform, marginalised over time, sky, polarisation, phase and distance.

Arrival times in the two loudest detectors are drawn from their own matched-filter series, which fixes a ring
on the sky; the azimuth on the ring follows a learnt histogram, and the distance lies near the one that fits best. The
phase is integrated exactly; with higher harmonics it is drawn near the two that suit the main one. The sum is an
unbiased estimate whatever those proposals are. The idea of drawing arrival times is from Roulet et al.,
arXiv:2404.02435.
"""

import math
from typing import NamedTuple

import numpy as np

from npexp.arrays import Array
from npexp.gw.projection import Network, Times, compiled, delay, project, project_higher

UNIFORMS = 7
"""Random numbers per waveform: six shifts of a low-discrepancy sequence, and one to pick a draw."""
_DISTANCE, _PICK, PHASE = 4, 5, 6
OUTPUTS = (
    "ln_marginal", "relative_variance", "x", "y", "z", "psi", "time", "overlap_real", "overlap_imaginary", "norm",
    "gain", "turn_real", "turn_imaginary",
)  # fmt: skip

_POLARISATIONS = 5  # by trial: for each direction, whose projection costs more than they do
_UNIFORM_SHARE, _PRIOR_SHARE = 0.05, 0.2  # defensive, by trial: of arrival times, and of distances
_ARRIVAL_POWER = 0.42  # by trial: a little below the likelihood's one half, which widens the proposal
_GAIN_WIDTH = 0.6  # the scale of the logistic law that is nearest a unit Gaussian
_NEGLIGIBLE = 16.0  # in ln L: a term so far down is lost in the series' single precision
_PHASE_NARROWING = 6.0  # makes a wrapped Cauchy law nearest the von Mises law of a loud signal
# Roberts' additive sequence in four dimensions, powers of the root of x⁵ = x + 1; and roots for distance and phase.
_STEPS = (*(1.1673039782614187**-power for power in range(1, 5)), 2**0.5 - 1, 0.0, 3**0.5 - 1)


class Gains(NamedTuple):
    """The factors by which a waveform may be louder than it is given."""

    largest: float
    """One if the distance is not marginalised."""
    table: Array
    """Their prior's distribution function, at the edges of bins that are even in the logarithm."""


@compiled
def marginalise(
    series: Array, orders: Array, norms: Array, lags: Array, given: Array, uniforms: Array, network: Network,
    times: Times, gains: Gains, draws: int, sum_phase: bool,
) -> Array:  # fmt: skip
    """A row of `OUTPUTS` for each waveform: the sum, and one draw from the posterior of what was summed.

    The first four are of `InnerProducts`. `given` holds x, y, z of the source's direction, psi and the geocentre time;
    NaN asks for the sum. `turn` is exp(iφ), or NaN if the phase is integrated and the overlap is at a phase of zero.
    """
    count, samples, higher = series.shape[1], series.shape[4], len(orders) > 1
    integrated, phases = sum_phase and not higher, 2 if sum_phase and higher else 1
    result = np.full((count, len(OUTPUTS)), np.nan)
    tables = np.empty((2, samples + 1))
    terms = np.empty(draws * _POLARISATIONS * phases)
    details = np.empty((len(terms), len(OUTPUTS) - 2))
    per_draw = np.empty(draws)
    owner = np.empty(len(terms), np.int64)
    overlaps, beats = np.zeros((orders.max() + 1, 2), np.complex128), np.zeros((norms.shape[1], 3), np.complex128)
    step = complex(math.cos(2 * math.pi / _POLARISATIONS), math.sin(2 * math.pi / _POLARISATIONS))
    for i in range(count):
        result[i, 0], main, norm_table = -np.inf, series[0, i], norms[i, 0]
        if not norm_table[0, 0].real + norm_table[2, 0].real > -np.inf:
            continue
        sum_psi, sum_time = np.isnan(given[i, 3]), np.isnan(given[i, 4])
        angles = _POLARISATIONS if sum_psi else 1
        if sum_time:
            _arrival_table(main, norm_table, network.first, tables[0])
            if network.second != network.first:
                _arrival_table(main, norm_table, network.second, tables[1])
        kept, best, best_of_main = 0, -np.inf, -np.inf
        for j in range(draws):
            x, y, z, time, weight = _draw(given[i], lags[i], uniforms[i], j, tables, network, times)
            if not (weight > 0 and times.earliest <= time + lags[i] <= times.latest):
                continue
            a, b, aa, ab, bb = project(main, norm_table, x, y, z, time + lags[i], network, times)
            ln_weight, projected = math.log(weight / angles), False
            psi = math.pi * _uniform(uniforms[i], j, 3) if sum_psi else given[i, 3]
            rotation = complex(math.cos(2 * psi), math.sin(2 * psi))
            for k in range(angles):
                cosine, sine = rotation.real, rotation.imag
                rotation *= step
                overlap = a * cosine + b * sine
                norm = aa * cosine * cosine + 2 * ab * cosine * sine + bb * sine * sine
                size = math.sqrt(overlap.real**2 + overlap.imag**2) if sum_phase else overlap.real
                turn, ln_phase, odd_size, odd_norm = complex(np.nan, np.nan), 0.0, 0.0, 0.0
                if higher:
                    gain = min(max(size / norm, 1.0), gains.largest)
                    term = gain * (size - gain * norm / 2) + ln_weight
                    if not term > best_of_main - _NEGLIGIBLE:
                        continue
                    best_of_main, turn = max(best_of_main, term), 1 + 0j
                    if not projected:
                        project_higher(
                            series, orders, norms, i, x, y, z, time + lags[i], network, times, overlaps, beats
                        )
                        overlaps[2, 0], overlaps[2, 1], projected = a, b, True
                    if sum_phase:
                        turn, ln_phase = _phase(overlap, size, gain, (_uniform(uniforms[i], j, PHASE) + k / angles) % 1)
                    size, odd_size, beat, odd_norm = _at_phase(overlaps, beats, cosine, sine, turn)
                    size, norm = size + odd_size, norm + beat + odd_norm
                for half_turns in range(phases):
                    if half_turns:
                        turn, size, norm = -turn, size - 2 * odd_size, norm - 2 * odd_norm
                    gain, term = 1.0, ln_weight + ln_phase
                    if gains.largest > 1:
                        gain = min(max(size / norm, 1.0), gains.largest)
                        if not gain * (size - gain * norm / 2) + term > best - _NEGLIGIBLE:
                            continue
                        level = (_uniform(uniforms[i], j, _DISTANCE) + k / angles) % 1
                        gain, ln_ratio = _gain(size, norm, level, gains)
                        term += ln_ratio
                    term += gain * (size - gain * norm / 2)
                    if not term > best - _NEGLIGIBLE:
                        continue
                    best = max(best, term)
                    terms[kept], owner[kept], detail = term, j, details[kept]
                    detail[0], detail[1], detail[2], detail[3] = x, y, z, psi + k * math.pi / _POLARISATIONS
                    seen = complex(size) if higher else overlap
                    detail[4], detail[5], detail[6] = time, gain * seen.real, gain * seen.imag
                    detail[7], detail[8], detail[9], detail[10] = gain * gain * norm, gain, turn.real, turn.imag
                    kept += 1
        if kept == 0:
            continue
        per_draw[:] = 0.0
        for k in range(kept):
            terms[k] = math.exp(terms[k] - best)
            if integrated:
                terms[k] *= scaled_bessel(math.sqrt(details[k, 5] ** 2 + details[k, 6] ** 2))
            per_draw[owner[k]] += terms[k]
        total = per_draw.sum()
        result[i, 0] = best + math.log(total / draws)
        result[i, 1] = draws * (per_draw * per_draw).sum() / total**2 - 1
        picked, left = 0, uniforms[i, _PICK] * total - terms[0]
        while left > 0 and picked < kept - 1:
            picked += 1
            left -= terms[picked]
        for k in range(details.shape[1]):
            result[i, 2 + k] = details[picked, k]
    return result


@compiled
def _phase(overlap: complex, size: float, gain: float, level: float) -> tuple[complex, float]:
    """exp(iφ) near one of the two that suit the main harmonic, and the log weight of it and of its opposite."""
    width, score = 1 / math.sqrt(1 + _PHASE_NARROWING * gain * size), math.tan(math.pi * (level - 0.5))
    suiting = (
        complex(size + overlap.real, -overlap.imag)
        if overlap.real >= 0
        else complex(-overlap.imag, size - overlap.real)
    )
    turn = suiting * complex(1.0, width * score)
    length = math.sqrt(turn.real**2 + turn.imag**2)
    ln_weight = math.log(width * (1 + score**2) / (1 + (width * score) ** 2) / 2)
    return complex(turn.real / length, turn.imag / length) if length > 0 else 1 + 0j, ln_weight


@compiled
def _at_phase(
    overlaps: Array, beats: Array, cosine: float, sine: float, turn: complex
) -> tuple[float, float, float, float]:
    """The parts of <d|h>, and of what the beats add to <h|h>, that are even and odd under half a turn."""
    even_size, odd_size, even_norm, odd_norm, power = 0.0, 0.0, 0.0, 0.0, 1 + 0j
    for order in range(1, len(overlaps)):
        power *= turn
        size, norm = (overlaps[order, 0] * power).real * cosine + (overlaps[order, 1] * power).real * sine, 0.0
        if order < len(beats):
            aa, ab, bb = (beats[order, 0] * power).real, (beats[order, 1] * power).real, (beats[order, 2] * power).real
            norm = aa * cosine * cosine + 2 * ab * cosine * sine + bb * sine * sine
        if order % 2:
            odd_size, odd_norm = odd_size + size, odd_norm + norm
        else:
            even_size, even_norm = even_size + size, even_norm + norm
    return even_size, odd_size, even_norm, odd_norm


@compiled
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


@compiled
def _uniform(shifts: Array, draw: int, dimension: int) -> float:
    value = shifts[dimension] + draw * _STEPS[dimension]
    return value - math.floor(value)


@compiled
def _arrival_table(series: Array, norms: Array, detector: int, table: Array) -> None:
    """A distribution function over the series' samples that follows exp(SNR²/2), a little widened."""
    samples, scale = len(table) - 1, _ARRIVAL_POWER / max((norms[0, detector] + norms[2, detector]).real, 1e-30)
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


@compiled
def _invert(table: Array, level: float) -> tuple[float, float]:
    """The position, in bins, where a distribution function reaches this level, and its slope there."""
    low, span = 0, len(table) - 1
    while span > 1:
        half = span // 2
        low = low + half if table[low + half] <= level else low
        span -= half
    slope = table[low + 1] - table[low]
    return low + (level - table[low]) / slope, slope


@compiled
def _interpolate(table: Array, position: float) -> float:
    position = min(max(position, 0.0), len(table) - 1.0)
    low = min(int(position), len(table) - 2)
    return table[low] + (position - low) * (table[low + 1] - table[low])


@compiled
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


@compiled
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
            reach = (delay(network, network.first, *axis) - delay(network, network.second, *axis)) / times.step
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
    time = times.first + (position - 0.5) * times.step - lag - delay(network, network.first, x, y, z)
    if not times.start <= time <= times.end:
        return x, y, z, time, 0.0
    place = (time - times.start) / (times.end - times.start) * (len(times.density) - 1)
    return x, y, z, time, weight * _interpolate(times.density, place)
