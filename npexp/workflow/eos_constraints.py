"""From a constraint's config to the constraint."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from npexp.arrays import Array
from npexp.eos.constraints import Constraint, MassRadius, MassRadiusSamples, MaximumMassBound, PressureBand, PulsarMass
from npexp.errors import InputError, require
from npexp.text_table import read_table
from npexp.workflow.job import Job
from npexp.workflow.schema import ConstraintConfig, SamplesConfig

# For each kind, the keys that it needs and those that it may have.
_KEYS: dict[str, tuple[set[str], set[str]]] = {
    "pulsar_mass": ({"mass", "error"}, {"minimum_mass"}),
    "m_tov": (set(), {"minimum", "maximum", "error"}),
    "mass_radius": ({"samples"}, {"minimum_mass"}),
    "pressure_band": (set(), {"density", "low", "high", "low_file", "high_file", "density_range", "up_to_break"}),
}


def given_keys(config: ConstraintConfig) -> dict[str, Any]:
    return {key: value for key, value in asdict(config).items() if value is not None}


def build_constraint(job: Job, config: ConstraintConfig) -> Constraint:
    given = given_keys(config)
    kind = given.pop("kind", None)
    name = given.pop("name", None) or f"{kind} {given}"
    require(kind in _KEYS, f"The constraint {name} needs a kind: one of {', '.join(_KEYS)}.")
    needed, optional = _KEYS[kind]
    require(
        given and needed <= set(given) <= needed | optional,
        f"The constraint {name} ({kind}) needs {sorted(needed)} and may have {sorted(optional)}, not {sorted(given)}.",
    )
    if kind == "pulsar_mass":
        return PulsarMass(name, **given)
    if kind == "m_tov":
        return MaximumMassBound(name, **given)
    if kind == "mass_radius":
        require(given.pop("samples"), f"The constraint {name} lists no samples.")
        return MassRadius(
            name, [MassRadiusSamples.read(_samples_file(job, item)) for item in config.samples or []], **given
        )
    low, high = (
        _edge(job, name, config.density, given.get(side), given.get(f"{side}_file")) for side in ("low", "high")
    )
    limits = config.density_range
    require(limits is None or len(limits) == 2, f"The constraint {name}: density_range must be [low, high].")
    return PressureBand(name, low, high, (limits[0], limits[1]) if limits else None, bool(config.up_to_break))


def _edge(job: Job, name: str, density: list[float] | None, pressure: list[float] | None, file: str | None) -> Array:
    if file:
        table = read_table(job.input(file, "pressure file"), "pressure file")
        require(table.width >= 2, f"{file} needs a density and a pressure in each row.")
        columns = (
            (table.named("n", "n_fm3", "density"), table.named("p", "p_mev_fm3", "pressure"))
            if table.names
            else map(table.numbers, (0, 1))
        )
        return np.unique(np.column_stack(list(columns)), axis=0)
    if not density or not pressure or len(density) != len(pressure):
        raise InputError(f"The constraint {name} needs density, low and high of one length, or low_file and high_file.")
    return np.column_stack([density, pressure])


def _download_name(samples: SamplesConfig) -> str:
    return f"downloads/{Path(str(samples.url)).name}"


def needs_download(job: Job, config: ConstraintConfig) -> bool:
    return any(
        item.url and not job.find(item.path) and not job.find(_download_name(item)) for item in config.samples or []
    )


def _samples_file(job: Job, samples: SamplesConfig) -> Path:
    if job.find(samples.path) or not samples.url:
        return job.input(samples.path, "mass-radius file")
    import pooch

    name = _download_name(samples)
    target = Path(job.config.data_dir).expanduser() / name
    try:
        pooch.retrieve(samples.url, samples.sha256, target.name, target.parent)
    except (OSError, ValueError) as error:
        raise InputError(
            f"The mass-radius file {samples.path} is not in {job.config.data_dir}, and downloading it failed "
            f"({type(error).__name__}). Put it there, or save {samples.url} as {target}."
        ) from error
    return job.input(name, "mass-radius file")
