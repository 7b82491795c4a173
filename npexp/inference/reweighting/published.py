"""Another analysis's posterior, with all that a hypothesis needs of it."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from npexp.arrays import Array, Columns, select
from npexp.errors import require
from npexp.inference.event_samples import FEWEST_SAMPLES, WANTED, EventSamples
from npexp.inference.reweighting import spins
from npexp.inference.reweighting.tides import TidalLikelihood
from npexp.inference.samples.posterior_files import read_posterior_file
from npexp.inference.settings import SamplingPrior

_PASSED_ON = ("luminosity_distance", "ra", "dec", "theta_jn", "network_matched_filter_snr")
_ALSO_KNOWN_AS = {
    "luminosity_distance_mpc": "luminosity_distance",
    "distance": "luminosity_distance",
    "right_ascension": "ra",
    "declination": "dec",
}
_COSINES = ("cos_theta_jn", "costheta_jn")
_MOST_SAMPLES = 100_000  # they give ln B to 0.01 at an efficiency of a tenth


@dataclass(frozen=True)
class Published:
    samples: EventSamples
    """Without repeats, which would pass for independent ones."""
    spins: spins.Spins
    others: Columns

    @classmethod
    def read(cls, path: Path, prior: SamplingPrior, frame: str | None = None, label: str | None = None) -> "Published":
        file = read_posterior_file(path, {*WANTED, *spins.COLUMNS, *_PASSED_ON, *_ALSO_KNOWN_AS, *_COSINES}, label)
        every = EventSamples.of(file, path, prior, frame)
        _, rows, copies = np.unique(
            np.hstack([every.masses, every.tides]), axis=0, return_index=True, return_inverse=True
        )
        weight = np.bincount(copies, every.weight)
        kept = np.random.default_rng(0).permutation(np.flatnonzero(weight > 0))[:_MOST_SAMPLES]
        rows, weight = rows[kept], weight[kept] / weight[kept].sum()
        arrays = {name: getattr(every, name)[rows] for name in ("masses", "tides", "swapped")}
        require(
            len(rows) >= FEWEST_SAMPLES and np.ptp(arrays["masses"], axis=0).all(),
            f"{path} has too few distinct samples.",
        )
        samples, columns = replace(every, weight=weight, **arrays), select(file.columns, rows)
        mass_ratio = samples.masses[:, 1] / samples.masses[:, 0]
        own = spins.Spins.of(
            replace(file, columns=columns), path, mass_ratio, samples.swapped, prior.maximum_spin, samples.tides
        )
        named = {_ALSO_KNOWN_AS.get(name, name): values for name, values in columns.items()} | columns
        for name in [name for name in _COSINES if name in named]:
            named.setdefault("theta_jn", np.arccos(np.clip(named[name], -1, 1)))
        others = {name: named[name] for name in _PASSED_ON if name in named}
        return cls(samples, own, others | ({} if own.chi_eff is None else {"chi_eff": own.chi_eff}))

    def tidal_ratio(self, wanted: Array, rows: Array) -> tuple[Array, Array]:
        """As `TidalLikelihood.ratio`. Samples without tides fit any alike."""
        if not (self.samples.tides.any() and len(rows)):
            return np.ones(wanted.shape), np.zeros(wanted.shape, bool)
        return self._tides.ratio(wanted, rows)

    @cached_property
    def _tides(self) -> TidalLikelihood:
        return TidalLikelihood(self.mass_ratio, self.samples.tides, self.samples.largest_tides)

    @property
    def mass_ratio(self) -> Array:
        return self.samples.masses[:, 1] / self.samples.masses[:, 0]
