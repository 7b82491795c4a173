"""Source-frame masses from a file's columns, whatever they are called."""

from pathlib import Path

import numpy as np

from npexp.arrays import Array, Columns
from npexp.cosmology import redshift_at
from npexp.errors import InputError, require
from npexp.inference.samples.posterior_files import PosteriorFile
from npexp.priors.binary import chirp_mass_per_mass_1

_SOURCE = ("mass_{}_source", "m{}_source", "m{}_source_frame_msun", "m{}_src", "mass{}_source", "m_{}_source")
_DETECTOR = ("m{}_detector_frame_msun", "mass_{}_detector", "m{}_detector", "m{}_det")
_UNMARKED = ("mass_{}", "m{}", "mass{}", "m_{}")
_DISTANCE = ("luminosity_distance", "luminosity_distance_mpc", "distance")
MASS_COLUMNS = {
    *(pattern.format(body) for pattern in (*_SOURCE, *_DETECTOR, *_UNMARKED) for body in (1, 2)),
    "chirp_mass", "chirp_mass_source", "mass_ratio",
}  # fmt: skip
COLUMNS = {*MASS_COLUMNS, *_DISTANCE, "redshift"}


def has_distances(columns: Columns) -> bool:
    return bool({*_DISTANCE, "redshift"} & set(columns))


def first_of(columns: Columns, names: tuple[str, ...], default: Array) -> Array:
    return next((columns[name] for name in names if name in columns), default)


def pair(columns: Columns, patterns: tuple[str, ...]) -> Array | None:
    """[sample, body], from the first pattern that names a column for both bodies."""
    pairs = ([pattern.format(body) for body in (1, 2)] for pattern in patterns)
    return next(
        (np.column_stack([columns[name] for name in both]) for both in pairs if set(both) <= set(columns)), None
    )


def lacks(path: str | Path, file: PosteriorFile, wanted: str) -> InputError:
    return InputError(f"{path} needs {wanted}. Its columns are {file.names or 'unnamed'}.")


def source_masses(file: PosteriorFile, frame: str | None, path: str | Path, key: str) -> tuple[Array, Array]:
    """With the redshift, which is zero if the file gives source-frame masses alone.

    `frame` is that of columns whose names do not tell, and `key` the setting that gives it.
    """
    require(frame in (None, "source", "detector"), f"{key} must be source or detector.")
    columns = file.columns
    distance = first_of(columns, _DISTANCE, np.empty(0))
    require(((distance > 0) & (distance < 1e5)).all(), f"{path}: distances must be positive, in Mpc.")
    redshift = columns.get("redshift", redshift_at(distance))
    # Beside bilby's name for the distance, bilby's names for masses mean the detector frame.
    by_bilby = frame or ("detector" if "luminosity_distance" in columns else None)
    candidates = [
        ("source", pair(columns, _SOURCE)),
        ("source", _from_ratio(columns, "chirp_mass_source")),
        ("source", _from_ratio(columns, "mass_1_source")),
        ("detector", pair(columns, _DETECTOR)),
        (by_bilby, pair(columns, _UNMARKED[:1])),
        (by_bilby, _from_ratio(columns, "chirp_mass")),
        (by_bilby, _from_ratio(columns, "mass_1")),
        (frame, pair(columns, _UNMARKED)),
    ]
    known, masses = next(((known, masses) for known, masses in candidates if masses is not None), (None, None))
    if masses is None:
        raise lacks(path, file, "mass_1_source and mass_2_source, or mass_1 and mass_2 with luminosity_distance")
    if known is None:
        advice = f"name them mass_1_source and mass_2_source, or set {key} to source or detector"
        raise lacks(path, file, f"masses whose frame can be told: {advice}")
    if known == "source":
        return masses, redshift if len(redshift) else np.zeros(len(masses))
    if not len(redshift):
        raise lacks(path, file, "luminosity_distance or redshift, to convert its detector-frame masses")
    return masses / (1 + redshift[:, None]), redshift


def _from_ratio(columns: Columns, name: str) -> Array | None:
    if not {name, "mass_ratio"} <= set(columns):
        return None
    q = columns["mass_ratio"]
    mass_1 = columns[name] / (chirp_mass_per_mass_1(q) if name.startswith("chirp") else 1)
    return np.column_stack([mass_1, mass_1 * q])
