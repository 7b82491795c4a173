"""Simulated events, drawn so that a right analysis of them is calibrated.

The analysis is given a trigger time and a rough chirp mass. Each is off by a uniform amount that just fills the window
around it, so it tells nothing beyond that window. The cut on loudness is a function of the data alone.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from npexp.arrays import Columns, row
from npexp.cosmology import redshift_at
from npexp.errors import InputError, require
from npexp.gw.event import Event, check_detectors
from npexp.gw.noise import NETWORKS, design_psd, gaussian_noise
from npexp.gw.segment import Segment, SegmentSettings
from npexp.gw.simulation import INJECTION_PARAMETERS, inject, optimal_snr
from npexp.inference.parameters import with_derived
from npexp.inference.settings import CampaignSettings
from npexp.inference.signal.search import search
from npexp.inference.signal.windows import distance_range
from npexp.priors.binary import chirp_mass_of
from npexp.priors.common import CommonPriors
from npexp.priors.prior import InformedPrior

TRIGGER_TIME = 1400000000.0
# Noise lifts a signal this far below the threshold over it less than once in a thousand times.
_HOPELESS_BELOW = 4.0
_BATCH, _MOST_BATCHES = 128, 2000
_FASTEST_SPIN, _REACH_STEPS = 0.99, 3
_LOUDEST_CHIRP_MASSES = np.geomspace(20, 320, 5)  # below these, heavier is louder


@dataclass(frozen=True)
class Origin:
    """A kind of binary that a campaign draws from."""

    prior: InformedPrior
    odds: float = 1.0
    common_overrides: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Injection:
    """All that is needed to make an event again. The analysis sees none of it but the window."""

    origin: int
    truth: dict[str, float]
    chirp_mass: tuple[float, float]
    detectors: tuple[str, ...]
    noise_seed: int
    optimal_snr: float
    search_snr: float


class Campaign:
    def __init__(
        self,
        origins: Sequence[Origin],
        settings: CampaignSettings | None = None,
        segment: SegmentSettings | None = None,
        seed: int = 0,
        waveform: str = Event.waveform,
    ) -> None:
        self.origins, self.seed, self.waveform = origins, seed, waveform
        self.settings = settings = settings or CampaignSettings()
        self.segment = segment or SegmentSettings(duration=32)
        settings.check()
        require(any(origin.odds for origin in origins), "Every source of the campaign has odds of zero.")
        require(
            settings.noise_curves or settings.network in NETWORKS,
            f"Unknown campaign.network {settings.network}; choose from {', '.join(NETWORKS)}.",
        )
        self.noise_curves = settings.noise_curves or NETWORKS[settings.network]
        check_detectors(tuple(self.noise_curves))
        heaviest = max(map(_heaviest, origins))
        near, far = settings.luminosity_distance or (1.0, 2.0)
        self.luminosity_distance = (near, far)
        self.silence = self._noise((heaviest, 1.01 * heaviest), tuple(self.noise_curves), None)
        if not settings.luminosity_distance:
            self.luminosity_distance = distance_range(self.silence)
        self._common = [
            CommonPriors.build(origin.prior.source, TRIGGER_TIME, self.luminosity_distance, origin.common_overrides)
            for origin in origins
        ]
        self._within_reach = np.array([self._share_within_reach(index) for index in range(len(origins))])
        """For each origin, the share of the volume in which its binaries can be found. None is drawn beyond."""
        require(
            not any("geocent_time" in origin.common_overrides for origin in origins),
            "A campaign sets its own merger times: leave out common_priors.geocent_time.",
        )

    def segment_of(self, window: tuple[float, float]) -> Segment:
        return self.segment.around(TRIGGER_TIME, window[0])

    def range_of(self, window: tuple[float, float]) -> tuple[float, float]:
        """The distances that an event is analysed over. By default they end where no binary of its window is searched,
        since a light one would be lost in the volume that the heaviest needs."""
        near, far = self.luminosity_distance
        return near, far if self.settings.luminosity_distance else min(far, self._reach(window[1]))

    def _reach(self, chirp_mass: float) -> float:
        faintest = self.settings.snr_threshold - _HOPELESS_BELOW
        loudest = self._noise((chirp_mass, 1.001 * chirp_mass), tuple(self.noise_curves), None)
        return distance_range(loudest, faintest, _FASTEST_SPIN)[1] if faintest > 0 else np.inf

    def _share_within_reach(self, origin: int) -> float:
        heaviest, reach = _heaviest(self.origins[origin]), self.luminosity_distance[1]
        # The reach depends on the redshift at the reach, so it is closed in on from above.
        for _ in range(0 if self.settings.luminosity_distance else _REACH_STEPS):
            redshifted = heaviest * (1 + redshift_at(np.array(reach)))
            masses = np.unique(np.minimum(redshifted, _LOUDEST_CHIRP_MASSES))
            reach = min(reach, max(map(self._reach, masses)))
        law = self._common[origin].priors["luminosity_distance"]
        return 1.0 if law.is_fixed or reach >= self.luminosity_distance[1] else float(law.cdf(reach))

    def injection(self, number: int) -> Injection:
        """The first draw that a search finds. It does not depend on the campaign's size."""
        rng, settings = np.random.default_rng([self.seed, number, *b"injection"]), self.settings
        odds = np.array([origin.odds for origin in self.origins]) * self._within_reach
        for _ in range(_MOST_BATCHES):
            draws = [self._draw(index, rng) for index in range(len(odds))]
            rough_snr = [optimal_snr(self.silence, binaries) for binaries in draws]
            for i, origin in enumerate(rng.choice(len(odds), _BATCH, p=odds / odds.sum()).tolist()):
                detectors = self._observing(rng)
                own = [name in detectors for name in self.noise_curves]
                if not np.linalg.norm(rough_snr[origin][i, own]) > settings.snr_threshold - _HOPELESS_BELOW:
                    continue
                found = self._observed(origin, row(draws[origin], i), detectors, rng)
                if found.search_snr >= settings.snr_threshold:
                    return found
        raise InputError(
            f"None of {_BATCH * _MOST_BATCHES:,} binaries reaches campaign.snr_threshold: lower it, or bring "
            "campaign.luminosity_distance closer."
        )

    def event(self, injection: Injection, name: str = "injection") -> Event:
        noise = self._noise(injection.chirp_mass, injection.detectors, injection.noise_seed)
        distances = self.range_of(injection.chirp_mass)
        return replace(_with_signal(noise, injection.truth), name=name, luminosity_distance=distances)

    def _observed(
        self, origin: int, truth: dict[str, float], detectors: tuple[str, ...], rng: np.random.Generator
    ) -> Injection:
        jitter = self.settings.chirp_mass_jitter
        low, high = (truth["chirp_mass"] * np.exp(rng.uniform(-jitter, jitter) + np.array([-1, 1]) * jitter)).tolist()
        seed = int(rng.integers(2**62))
        noise = self._noise((low, high), detectors, seed)
        event = _with_signal(noise, truth)
        signal, scale = event.strain - noise.strain, 4 / event.segment.duration / event.psd
        power, overlap = (float(np.sum(scale * (other.conj() * signal).real)) for other in (signal, event.strain))
        loudness, _ = search(event, self._common[origin].limits("geocent_time"))
        truth = truth | {"log_likelihood": overlap - power / 2}
        return Injection(origin, truth, (low, high), detectors, seed, power**0.5, loudness)

    def _draw(self, origin: int, rng: np.random.Generator) -> Columns:
        draws = self.origins[origin].prior.sample(_BATCH, rng)
        for name, law in self._common[origin].priors.items():
            share = self._within_reach[origin] if name == "luminosity_distance" else 1.0
            draws[name] = np.broadcast_to(law.rescale(share * rng.random(_BATCH)), _BATCH)
        redshift, q = redshift_at(draws["luminosity_distance"]), draws["mass_2_source"] / draws["mass_1_source"]
        mass_1 = draws["mass_1_source"] * (1 + redshift)
        masses = {
            "mass_1": mass_1,
            "mass_2": q * mass_1,
            "mass_ratio": q,
            "chirp_mass": chirp_mass_of(mass_1, q * mass_1),
        }
        return with_derived(draws | masses | {"redshift": redshift})

    def _observing(self, rng: np.random.Generator) -> tuple[str, ...]:
        """Two detectors at least."""
        while True:
            on = tuple(name for name in self.noise_curves if rng.random() < self.settings.duty_cycle)
            if len(on) >= min(2, len(self.noise_curves)):
                return on

    def _noise(self, window: tuple[float, float], detectors: tuple[str, ...], seed: int | None) -> Event:
        segment = self.segment_of(window)
        psd = np.array([design_psd(self.noise_curves[name], segment) for name in detectors])
        strain = np.array([gaussian_noise(own, segment, seed, name) for own, name in zip(psd, detectors, strict=True)])
        limits = (window, self.luminosity_distance, segment.minimum_frequency)
        return Event("noise", TRIGGER_TIME, segment, detectors, strain, psd, *limits, self.waveform)


def _heaviest(origin: Origin) -> float:
    """Its largest chirp mass."""
    return float(chirp_mass_of(*(high for _, high in origin.prior.bounds)))


def _with_signal(noise: Event, truth: dict[str, float]) -> Event:
    return inject(noise, {name: truth[name] for name in INJECTION_PARAMETERS})
