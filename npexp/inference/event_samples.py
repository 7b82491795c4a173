"""An event's posterior samples as source-frame masses and tides, weighted so that they follow the likelihood."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from npexp.arrays import Array
from npexp.eos.constraints import event_at
from npexp.errors import require
from npexp.inference.samples.posterior_files import PosteriorFile, read_posterior_file
from npexp.inference.samples.recorded_priors import recorded_law, sampled
from npexp.inference.samples.sample_masses import COLUMNS, lacks, pair, source_masses
from npexp.inference.settings import SamplingPrior
from npexp.priors.binary import chirp_mass_per_mass_1, tidal_difference_weights, tidal_weights
from npexp.sample_columns import sample_weights

_LAMBDA = ("lambda_{}", "lambda{}")
WANTED = {
    *COLUMNS, *(pattern.format(body) for pattern in _LAMBDA for body in (1, 2)), "lambda_tilde", "delta_lambda_tilde",
    "geocent_time",
}  # fmt: skip
_TIDE_COLUMNS = "lambda_1 and lambda_2, or lambda_tilde and delta_lambda_tilde"
FEWEST_SAMPLES = 100
_USUAL_LIMIT = 5000.0
_ROUNDING = 2e-4
_FIRST_DETECTION = 1.1e9


@dataclass(frozen=True)
class EventSamples:
    masses: Array
    """[sample, heavier or lighter], in the source frame."""
    tides: Array
    weight: Array
    """Sums to one."""
    largest_tides: tuple[float, float] = (np.inf, np.inf)
    """Where the sampling prior ends."""
    data_name: str | None = None
    """Which event this is, if the file tells."""
    swapped: Array | bool = False
    """The samples whose first body in the file is the lighter."""

    @classmethod
    def read(
        cls, path: str | Path, prior: SamplingPrior | None = None, frame: str | None = None, label: str | None = None
    ) -> "EventSamples":
        """`frame` (`source` or `detector`) is that of mass columns whose names do not tell."""
        file = read_posterior_file(path, WANTED, label)
        if not _has_tides(file):  # first, since no setting can mend it
            raise lacks(path, file, f"{_TIDE_COLUMNS}, but has no tides")
        samples = cls.of(file, path, prior or SamplingPrior(), frame)
        require(samples.tides.any(), f"{path}: tidal deformabilities must not be negative, nor all zero.")
        return samples

    @classmethod
    def of(cls, file: PosteriorFile, path: str | Path, prior: SamplingPrior, frame: str | None) -> "EventSamples":
        """From the `WANTED` columns. Without tides they are all zero."""
        prior.check()
        require(
            file.npexp_prior in (None, "uninformed"),
            f"{path} is an npexp result that is {file.npexp_prior}. Only a converged run with population=uninformed "
            "covers all tides, as a likelihood must.",
        )
        masses, redshift = source_masses(file, frame, path, "event.mass_frame")
        require(
            len(masses) >= FEWEST_SAMPLES,
            f"{path} has {len(masses)} samples; a density needs {FEWEST_SAMPLES} or more.",
        )
        require(((masses > 0.05) & (masses < 500)).all(), f"{path}: masses must be in M☉, from 0.05 to 500.")
        tides = _tides(file, masses, path) if _has_tides(file) else np.zeros_like(masses)
        require((tides >= 0).all(), f"{path}: tidal deformabilities must not be negative, nor all zero.")
        swap = masses[:, :1] < masses[:, 1:]
        masses, tides = (np.where(swap, values[:, ::-1], values) for values in (masses, tides))

        laws = _laws(prior, file, path, bool(tides.any()))
        weight = sample_weights(file.columns, len(masses), path) / _prior_density(*laws, masses, redshift)
        limits = prior.maximum_lambda or _recorded_limits(file)[:: -1 if swap.all() else 1]
        # A limit that the samples exceed was not the prior's.
        first, second = (limit if tides[:, i].max() <= limit else np.inf for i, limit in enumerate(limits))
        time = float(np.median(file.columns.get("geocent_time", 0.0)))
        name = file.data_name or (event_at(time) if time > _FIRST_DETECTION and not file.npexp_prior else None)
        return cls(masses, tides, weight / weight.sum(), (first, second), name, swap[:, 0])


def _has_tides(file: PosteriorFile) -> bool:
    return any("lambda" in name for name in file.columns)


def _tidal_matrix(masses: Array) -> Array:
    """[sample, (Λ̃, δΛ̃), (Λ1, Λ2)]."""
    q = masses[:, 1] / masses[:, 0]
    return np.transpose([tidal_weights(q), tidal_difference_weights(q)], (2, 0, 1))


def _tides(file: PosteriorFile, masses: Array, path: str | Path) -> Array:
    """Converting tides leaves rounding errors, of either sign, where Λ was zero."""
    tides = _given_tides(file, masses, path)
    rounding = _ROUNDING * np.abs(tides).max()
    return np.where((np.abs(tides) < rounding).all(axis=0) | ((tides < 0) & (tides > -rounding)), 0.0, tides)


def _given_tides(file: PosteriorFile, masses: Array, path: str | Path) -> Array:
    if (tides := pair(file.columns, _LAMBDA)) is not None:
        return tides
    if not {"lambda_tilde", "delta_lambda_tilde"} <= set(file.columns):
        raise lacks(path, file, _TIDE_COLUMNS)
    effective = np.column_stack([file.columns["lambda_tilde"], file.columns["delta_lambda_tilde"]])
    return np.linalg.solve(_tidal_matrix(masses), effective[..., None])[..., 0]


def _prior_density(mass_law: str, tide_law: str | None, masses: Array, redshift: Array) -> Array:
    """Of source-frame masses and tides at each sample's distance, up to a constant."""
    density = np.ones(len(masses))
    if mass_law == "detector_frame_components":
        density *= (1 + redshift) ** 2
    elif mass_law == "chirp_mass_and_ratio":
        density *= (1 + redshift) * chirp_mass_per_mass_1(masses[:, 1] / masses[:, 0]) / masses[:, 0]
    if tide_law == "lambda_tilde":
        density *= np.abs(np.linalg.det(_tidal_matrix(masses)))
    return density


def _laws(prior: SamplingPrior, file: PosteriorFile, path: str | Path, tidal: bool) -> tuple[str, str | None]:
    recorded = {} if file.npexp_prior else file.priors
    masses = prior.masses or recorded_law(recorded, "masses", path)
    return masses, prior.tides or recorded_law(recorded, "tides", path) if tidal else None


def _recorded_limits(file: PosteriorFile) -> list[float]:
    """A prior that is flat in Λ̃ sets no limit on either Λ."""
    usual = np.inf if "lambda_tilde" in sampled(file.priors) else _USUAL_LIMIT
    limits = (file.priors[name].maximum if name in file.priors else np.inf for name in ("lambda_1", "lambda_2"))
    return [limit if np.isfinite(limit) else usual for limit in limits]
