"""The heterodyned likelihood ratio, marginalised over the parameters that only project a waveform."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import lal
import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.special import ndtri

from npexp.arrays import Array, Columns, concatenate, select
from npexp.gw.calibration import Calibration
from npexp.gw.event import Event
from npexp.gw.extrinsic import OUTPUTS, PHASE, UNIFORMS, Gains, marginalise
from npexp.gw.heterodyne import Heterodyne
from npexp.gw.nodes import FINAL, Accuracy
from npexp.gw.projection import Network, Times, direction
from npexp.gw.tidal_response import tidal_responses
from npexp.parallel import in_shares

_EARTH_RADIUS_SECONDS = 0.0214
_SIDEREAL_RATE = 2 * np.pi / lal.DAYSID_SI
_CHUNK = 64  # by trial: a chunk's series stay in the processor's cache
_AZIMUTH_BINS = 1024  # finer than the sky area at an SNR of 100
_AZIMUTH_KERNELS = ((0.4, 3), (0.3, 12), (0.15, 48))  # by trial: shares and widths in bins; the rest is uniform
_DISTANCE_BINS = 4096  # over the widest prior, finer than an amplitude's error at an SNR of 300
_DRAWS_PER_WAVEFORM_COST = 700  # measured
_FEWEST_DRAWS, _MOST_DRAWS, _DRAWS_PER_VARIANCE = 32, 8192, 3  # by trial


@dataclass(frozen=True)
class TimePrior:
    """Seconds from the trigger: the density of the geocentre time on an even grid."""

    start: float
    end: float
    density: Array

    def lagged_range(self, largest_lag: float) -> tuple[float, float]:
        return self.start - 1.001 * largest_lag, self.end + 1.001 * largest_lag


@dataclass(frozen=True)
class DistancePrior:
    farthest: float
    gains: Gains

    @classmethod
    def of(cls, distribution: Callable[[Array], Array], nearest: float, farthest: float) -> "DistancePrior":
        """From its distribution function, in Mpc."""
        levels = distribution(np.geomspace(farthest, nearest, _DISTANCE_BINS + 1))
        return cls(farthest, Gains(farthest / nearest, (levels[0] - levels) / (levels[0] - levels[-1])))


@dataclass(frozen=True)
class FastLikelihood:
    """Of `geocent_time`, `ra` with `dec`, `psi`, `phase` and `luminosity_distance`, those that a caller leaves out are
    marginalised: time and distance under their priors, the angles isotropically. With a given time the sky must be
    given too. Calibration errors that are left out are drawn from their prior, once for each binary, which leaves the
    estimate unbiased."""

    event: Event
    heterodyne: Heterodyne
    time_prior: TimePrior
    window: tuple[float, float]
    """The range of `lagged_time`, geocentre time plus a waveform's lag from the trigger, that is summed over."""
    network: Network
    draws: int = 256
    workers: int = 1
    distance_prior: DistancePrior | None = None
    with_responses: bool = False
    """Whether each binary, which must have a distance, also gets its `tidal_response`."""

    @classmethod
    def around(
        cls, event: Event, binaries: Columns, time_prior: TimePrior, accuracy: Accuracy = FINAL, workers: int = 1
    ) -> "FastLikelihood":
        """Accurate for binaries like these; see `Heterodyne.around`."""
        binaries = {"phase": np.zeros_like(binaries["mass_1"]), **binaries}
        window = time_prior.lagged_range(accuracy.largest_lag)
        heterodyne = Heterodyne.around(event, binaries, _arrivals(window), accuracy)
        return cls(
            event, heterodyne, time_prior, window, _network(event, event.sensitivity.sum(axis=1)), workers=workers
        )

    @property
    def random_numbers(self) -> int:
        return UNIFORMS + len(self._calibration[0])

    @cached_property
    def _calibration(self) -> tuple[dict[str, tuple[float, float]], Array]:
        calibration = Calibration(self.event)
        return calibration.priors, calibration.basis(self.heterodyne.nodes)

    def near_dropped_times(self, lagged_time: Array, margin: float) -> Array:
        (start, end), (earliest, latest) = self.window, self.time_prior.lagged_range(self.heterodyne.largest_lag)
        return ((lagged_time < start + margin) & (start > earliest)) | ((lagged_time > end - margin) & (end < latest))

    def narrowed(self, earliest: float, latest: float) -> "FastLikelihood":
        """Cheaper, and summed over these values of `lagged_time` only."""
        window = (max(earliest, self.window[0]), min(latest, self.window[1]))
        return replace(self, heterodyne=self.heterodyne.narrowed(_arrivals(window)), window=window)

    def __call__(self, parameters: Columns, random: Array) -> Columns:
        """`ln_marginal`, and one posterior draw of the summed parameters with its `log_likelihood`.

        `random` is uniform, [binary, `random_numbers`]. The result does not depend on `workers`.
        """
        chunks = [slice(start, start + _CHUNK) for start in range(0, len(random), _CHUNK)]
        batches = [(select(parameters, rows), random[rows]) for rows in chunks]

        def split(count: int) -> list[list[tuple[Columns, Array]]]:
            ends = np.unique(np.arange(count + 1) * len(batches) // count)
            return [batches[start:end] for start, end in itertools.pairwise(ends)]

        return concatenate(in_shares(self._without_data._evaluate, split, self.workers))

    @cached_property
    def _without_data(self) -> "FastLikelihood":
        """Quick to send to another process; the heterodyne holds all that is needed of the data."""
        event = self.event
        empty = replace(event, strain=event.strain[:, :0], psd=event.psd[:, :0])
        return replace(self, event=empty)

    def _evaluate(self, batches: list[tuple[Columns, Array]]) -> Columns:
        return concatenate([self._evaluate_chunk(*batch) for batch in batches])

    def _evaluate_chunk(self, parameters: Columns, random: Array) -> Columns:
        trigger, sum_phase = self.event.trigger_time, "phase" not in parameters
        laws, basis = self._calibration
        scores = ndtri(np.maximum(random[:, UNIFORMS:], 1e-15)).T
        errors = {name: mean + width * score for (name, (mean, width)), score in zip(laws.items(), scores, strict=True)}
        errors |= {name: parameters[name] for name in laws if name in parameters}
        factors = Calibration(self.event).factors(errors, basis) if errors else None
        reference, gains = {"phase": np.zeros(len(random))}, Gains(1.0, np.arange(2.0))
        if "luminosity_distance" not in parameters:
            assert self.distance_prior
            reference["luminosity_distance"] = np.full(len(random), self.distance_prior.farthest)
            gains = self.distance_prior.gains
        binaries = reference | parameters
        products = self.heterodyne.inner_products(binaries, factors)
        ra, dec, psi, time = (
            parameters.get(name, np.full(len(random), np.nan)) for name in ("ra", "dec", "psi", "geocent_time")
        )
        sidereal_time = lal.GreenwichMeanSiderealTime(trigger)
        given = np.column_stack([direction(ra - sidereal_time, dec), psi, time - trigger])
        prior = self.time_prior
        times = Times(
            self.heterodyne.first_time, self.heterodyne.time_step, *self.window, prior.start, prior.end, prior.density
        )
        drawn_phase = sum_phase and len(products.orders) > 1
        draws = self.draws if np.isnan(given[0]).any() or gains.largest > 1 or drawn_phase else 1
        sums = marginalise(*products[:4], given, random, self.network, times, gains, draws, sum_phase)
        out = dict(zip(OUTPUTS, sums.T, strict=True))

        overlap = np.nan_to_num(out["overlap_real"] + 1j * out["overlap_imaginary"])
        drawn = {
            "ra": (np.arctan2(out["y"], out["x"]) + sidereal_time + _SIDEREAL_RATE * out["time"]) % (2 * np.pi),
            "dec": np.arcsin(np.clip(out["z"], -1, 1)),
            "psi": out["psi"] % np.pi,
            "geocent_time": trigger + out["time"],
            "luminosity_distance": binaries["luminosity_distance"] / np.nan_to_num(out["gain"], nan=1.0),
        }
        if len(products.orders) > 1:
            drawn["phase"] = np.arctan2(out["turn_imaginary"], out["turn_real"]) % (2 * np.pi)
        elif sum_phase:
            # The waveform depends on the phase through exp(2iφ) alone, so 2φ follows a von Mises law.
            doubled = np.random.default_rng(int(random[0, PHASE] * 2**53)).vonmises(-np.angle(overlap), np.abs(overlap))
            drawn["phase"] = doubled / 2 % np.pi + np.pi * (random[:, PHASE] > 0.5)
            overlap *= np.exp(2j * drawn["phase"])
        norms = (products.norms[:, 0, 0] + products.norms[:, 0, 2]).real
        peaks = np.square(np.abs(products.series[0, ..., ::4])).sum(axis=1).max(axis=-1) / np.maximum(norms, 1e-30)
        if self.with_responses:
            places = np.column_stack([*(out[name] for name in ("x", "y", "z", "psi")), out["time"] + products.lags])
            responses = tidal_responses(self.heterodyne, binaries, products.ratio, places, self.network, times)
            drawn["tidal_response"] = responses
        return {
            **{name: values for name, values in drawn.items() if name not in parameters},
            **errors,
            "ln_marginal": out["ln_marginal"],
            "log_likelihood": overlap.real - out["norm"] / 2,
            "network_matched_filter_snr": overlap.real / np.sqrt(np.maximum(out["norm"], 1e-300)),
            "lagged_time": out["time"] + products.lags,
            "relative_variance": out["relative_variance"],
            "detector_snr_squared": peaks,
            "waveform_failed": np.isnan(norms[:, 0]),
        }

    def guided_by(self, samples: Columns, weight: Array, effort: float = 1.0) -> "FastLikelihood":
        """The same likelihood with less noise near these weighted evaluations. Less `effort` leaves more noise."""
        network = _network(self.event, weight @ samples["detector_snr_squared"])
        longitude = samples["ra"] - lal.GreenwichMeanSiderealTime(self.event.trigger_time)
        u, v, _ = network.frame @ direction(longitude, samples["dec"]).T
        counts = np.histogram(np.arctan2(v, u) % (2 * np.pi), _AZIMUTH_BINS, (0, 2 * np.pi), weights=weight)[0]
        proposal = sum(share * gaussian_filter1d(counts, width, mode="wrap") for share, width in _AZIMUTH_KERNELS)
        table = np.r_[0.0, np.cumsum(proposal + (1 - np.sum(proposal)) / _AZIMUTH_BINS)]
        # Noise in the sum adds variance/draws to that of a weight; this balances it against the waveform's cost.
        variance = float(weight @ samples["relative_variance"])
        draws = effort * max(np.sqrt(variance * _DRAWS_PER_WAVEFORM_COST), _DRAWS_PER_VARIANCE * variance)
        return replace(
            self,
            network=network._replace(azimuth_table=table / table[-1]),
            draws=int(np.clip(draws, _FEWEST_DRAWS, _MOST_DRAWS)),
        )


def _arrivals(window: tuple[float, float]) -> tuple[float, float]:
    return window[0] - _EARTH_RADIUS_SECONDS, window[1] + _EARTH_RADIUS_SECONDS


def _network(event: Event, loudness: Array) -> Network:
    sites = [lal.cached_detector_by_prefix[name] for name in event.detectors]
    positions = np.array([site.location for site in sites]) / lal.C_SI
    order = np.argsort(-loudness, kind="stable")
    first, second = int(order[0]), int(order[:2][-1])
    axis = positions[first] if first == second else positions[second] - positions[first]
    across = np.cross(axis, [0.0, 0.0, 1.0])
    frame = np.array([across, np.cross(axis, across), axis])
    frame /= np.linalg.norm(frame, axis=1, keepdims=True)
    tensors = np.array([site.response for site in sites], dtype=float)
    return Network(tensors, positions, first, second, frame, np.linspace(0, 1, _AZIMUTH_BINS + 1))
