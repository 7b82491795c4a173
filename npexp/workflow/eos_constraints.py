"""From a constraint's config to the constraint."""

from dataclasses import asdict
from typing import Any

import numpy as np

from npexp.arrays import Array
from npexp.eos.constraints import (
    Constraint,
    MassRadius,
    MassRadiusSamples,
    MaximumMassBound,
    PressureBand,
    PulsarMass,
    event_at,
)
from npexp.eos.mixtures import GaussianMixture
from npexp.errors import InputError, require
from npexp.inference.merger_tides import MergerTides
from npexp.text_table import read_table
from npexp.workflow.job import Job
from npexp.workflow.schema import ConstraintConfig

# For each kind, the keys that it needs and those that it may have.
_KEYS: dict[str, tuple[set[str], set[str]]] = {
    "pulsar_mass": ({"mass", "error"}, {"minimum_mass"}),
    "m_tov": (set(), {"minimum", "maximum", "error"}),
    "mass_radius": (set(), {"samples", "layouts", "mixtures", "minimum_mass"}),
    "merger": ({"trigger_time", "chirp_mass", "mixtures"}, set()),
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
    mixtures = [GaussianMixture.of(rows, name) for rows in given.pop("mixtures", [])]
    if kind == "merger":
        require(len(mixtures) == 1, f"The constraint {name} needs one mixture.")
        return MergerTides(event_at(given["trigger_time"]), given["chirp_mass"], mixtures[0])
    if kind == "mass_radius":
        paths = [job.input(file, "mass-radius file") for file in given.pop("samples", [])]
        layouts = given.pop("layouts", [""] * len(paths))
        require(len(layouts) == len(paths), f"The constraint {name} needs one of `layouts` for each of its samples.")
        samples = list(map(MassRadiusSamples.read, paths, layouts))
        require(samples or mixtures, f"The constraint {name} lists no samples and no mixtures.")
        return MassRadius(name, [*samples, *mixtures], **given)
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
