"""An event's posterior samples as source-frame masses and tides, weighted so that they follow the likelihood."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from npexp.arrays import Array, Columns
from npexp.errors import InputError, require
from npexp.inference.parameters import redshift_at
from npexp.inference.posterior_files import PosteriorFile, read_posterior_file
from npexp.inference.settings import SamplingPrior
from npexp.priors.binary import chirp_mass_per_mass_1, tidal_difference_weights, tidal_weights

_SOURCE = ("mass_{}_source", "m{}_source", "m{}_source_frame_msun", "m{}_src")
_DETECTOR = ("m{}_detector_frame_msun", "mass_{}_detector", "m{}_detector", "m{}_det")
_UNMARKED = ("mass_{}", "m{}", "mass{}")
_LAMBDA = ("lambda_{}", "lambda{}")
_DISTANCE = ("luminosity_distance", "luminosity_distance_mpc", "distance")
_WEIGHT = ("weight", "weights")
_OTHERS = (
    "redshift",
    "chirp_mass",
    "chirp_mass_source",
    "mass_ratio",
    "lambda_tilde",
    "delta_lambda_tilde",
    "log_weight",
)
_WANTED = {
    *(pattern.format(body) for pattern in (*_SOURCE, *_DETECTOR, *_UNMARKED, *_LAMBDA) for body in (1, 2)),
    *_DISTANCE, *_WEIGHT, *_OTHERS,
}  # fmt: skip
FEWEST_SAMPLES = 100


@dataclass(frozen=True)
class EventSamples:
    masses: Array
    """[sample, heavier or lighter], in the source frame."""
    tides: Array
    weight: Array
    """Sums to one."""
    largest_tides: tuple[float, float] = (np.inf, np.inf)
    """Where the sampling prior ends."""

    @classmethod
    def read(
        cls, path: str | Path, prior: SamplingPrior | None = None, frame: str | None = None, label: str | None = None
    ) -> "EventSamples":
        """`frame` (`source` or `detector`) is that of mass columns whose names do not tell."""
        prior = prior or SamplingPrior()
        prior.check()
        require(frame in (None, "source", "detector"), "event.mass_frame must be source or detector.")
        file = read_posterior_file(path, _WANTED, label)
        require(
            file.npexp_prior in (None, "uninformed"),
            f"{path} is an npexp result that is {file.npexp_prior}. Only a converged run with population=uninformed "
            "covers all tides, as a likelihood must.",
        )
        for name, values in file.columns.items():
            require(
                np.isfinite(values).all(), f"{path}: row {np.argmin(np.isfinite(values)) + 1} of {name} is not finite."
            )
        masses, redshift = _source_masses(file, frame, path)
        require(
            len(masses) >= FEWEST_SAMPLES,
            f"{path} has {len(masses)} samples; a density needs {FEWEST_SAMPLES} or more.",
        )
        require(((masses > 0.05) & (masses < 500)).all(), f"{path}: masses must be in M☉, from 0.05 to 500.")
        tides = _tides(file, masses, path)
        require(
            (tides >= 0).all() and tides.any(), f"{path}: tidal deformabilities must not be negative, nor all zero."
        )
        swap = masses[:, :1] < masses[:, 1:]
        masses, tides = (np.where(swap, values[:, ::-1], values) for values in (masses, tides))

        weight = _first(file.columns, _WEIGHT, np.ones(len(masses)))
        if "log_weight" in file.columns:
            weight = np.exp(file.columns["log_weight"] - file.columns["log_weight"].max())
        require((weight >= 0).all() and weight.any(), f"{path}: weights must not be negative, nor all zero.")
        weight = weight / _prior_density(prior, file, masses, redshift, path)
        # A limit that the samples exceed was not the prior's.
        first, second = (
            limit if tides[:, i].max() <= limit else np.inf for i, limit in enumerate(prior.maximum_lambda)
        )
        return cls(masses, tides, weight / weight.sum(), (first, second))


def _first(columns: Columns, names: tuple[str, ...], default: Array) -> Array:
    return next((columns[name] for name in names if name in columns), default)


def _pair(columns: Columns, patterns: tuple[str, ...]) -> Array | None:
    pairs = ([pattern.format(body) for body in (1, 2)] for pattern in patterns)
    return next(
        (np.column_stack([columns[name] for name in pair]) for pair in pairs if set(pair) <= set(columns)), None
    )


def _from_chirp_mass(columns: Columns, name: str) -> Array | None:
    if not {name, "mass_ratio"} <= set(columns):
        return None
    q = columns["mass_ratio"]
    return (columns[name] / chirp_mass_per_mass_1(q))[:, None] * np.column_stack([np.ones(len(q)), q])


def _lacks(path: str | Path, file: PosteriorFile, wanted: str) -> InputError:
    return InputError(f"{path} needs {wanted}. Its columns are {file.names or 'unnamed'}.")


def _source_masses(file: PosteriorFile, frame: str | None, path: str | Path) -> tuple[Array, Array]:
    """With the redshift, which is zero if the file gives source-frame masses alone."""
    columns = file.columns
    distance = _first(columns, _DISTANCE, np.empty(0))
    require(((distance > 0) & (distance < 1e5)).all(), f"{path}: distances must be positive, in Mpc.")
    redshift = columns.get("redshift", redshift_at(distance))
    candidates = [
        ("source", _pair(columns, _SOURCE)),
        ("source", _from_chirp_mass(columns, "chirp_mass_source")),
        ("detector", _pair(columns, _DETECTOR)),
    ]
    # Beside bilby's name for the distance, bilby's names for masses mean the detector frame.
    by_bilby = frame or ("detector" if "luminosity_distance" in columns else None)
    candidates += [(by_bilby, _pair(columns, _UNMARKED[:1])), (by_bilby, _from_chirp_mass(columns, "chirp_mass"))]  # type: ignore[list-item]
    candidates += [(frame, _pair(columns, _UNMARKED))]  # type: ignore[list-item]
    known, masses = next(((known, masses) for known, masses in candidates if masses is not None), (None, None))
    if masses is None:
        raise _lacks(path, file, "mass_1_source and mass_2_source, or mass_1 and mass_2 with luminosity_distance")
    if known is None:
        raise _lacks(
            path, file, "masses whose frame can be told: name them mass_1_source and mass_2_source, or set "
            "event.mass_frame to source or detector",
        )  # fmt: skip
    if known == "source":
        return masses, redshift if len(redshift) else np.zeros(len(masses))
    if not len(redshift):
        raise _lacks(path, file, "luminosity_distance or redshift, to convert its detector-frame masses")
    return masses / (1 + redshift[:, None]), redshift


def _tidal_matrix(masses: Array) -> Array:
    """[sample, (Λ̃, δΛ̃), (Λ1, Λ2)]."""
    q = masses[:, 1] / masses[:, 0]
    return np.transpose([tidal_weights(q), tidal_difference_weights(q)], (2, 0, 1))


def _tides(file: PosteriorFile, masses: Array, path: str | Path) -> Array:
    if (tides := _pair(file.columns, _LAMBDA)) is not None:
        return tides
    if not {"lambda_tilde", "delta_lambda_tilde"} <= set(file.columns):
        raise _lacks(path, file, "lambda_1 and lambda_2, or lambda_tilde and delta_lambda_tilde")
    effective = np.column_stack([file.columns["lambda_tilde"], file.columns["delta_lambda_tilde"]])
    return np.linalg.solve(_tidal_matrix(masses), effective[..., None])[..., 0]


def _prior_density(
    prior: SamplingPrior, file: PosteriorFile, masses: Array, redshift: Array, path: str | Path
) -> Array:
    """Of source-frame masses and tides at each sample's distance, up to a constant."""
    recorded = {name: kind for name, kind in file.prior_classes.items() if kind not in ("Constraint", "DeltaFunction")}
    mass_law = prior.masses or _recorded_law(recorded, _RECORDED_MASS_LAWS, "masses", file, path)
    tide_law = prior.tides or _recorded_law(recorded, _RECORDED_TIDE_LAWS, "tides", file, path)
    density = np.ones(len(masses))
    if mass_law == "detector_frame_components":
        density *= (1 + redshift) ** 2
    elif mass_law == "chirp_mass_and_ratio":
        density *= (1 + redshift) * chirp_mass_per_mass_1(masses[:, 1] / masses[:, 0]) / masses[:, 0]
    if tide_law == "lambda_tilde":
        density *= np.abs(np.linalg.det(_tidal_matrix(masses)))
    return density


# The first law of each table is the default, for files that record no priors.
_RECORDED_MASS_LAWS = [
    (
        "detector_frame_components",
        {"chirp_mass": "UniformInComponentsChirpMass", "mass_ratio": "UniformInComponentsMassRatio"},
    ),
    ("detector_frame_components", {"mass_1": "Uniform", "mass_2": "Uniform"}),
    ("source_frame_components", {"mass_1_source": "Uniform", "mass_2_source": "Uniform"}),
    ("chirp_mass_and_ratio", {"chirp_mass": "Uniform", "mass_ratio": "Uniform"}),
]
_RECORDED_TIDE_LAWS = [("components", {"lambda_2": "Uniform"}), ("lambda_tilde", {"lambda_tilde": "Uniform"})]


def _recorded_law(
    recorded: dict[str, str], laws: list[tuple[str, dict[str, str]]], key: str, file: PosteriorFile, path: str | Path
) -> str:
    if not recorded or file.npexp_prior:
        return laws[0][0]
    for law, classes in laws:
        if classes.items() <= recorded.items():
            return law
    raise InputError(
        f"{path} records a prior on its {key} that npexp cannot divide out: set event.sampling_prior.{key}."
    )
