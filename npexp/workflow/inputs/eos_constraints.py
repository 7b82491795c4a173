"""From a constraint's config to the constraint."""

from dataclasses import asdict
from functools import singledispatch
from pathlib import Path
from typing import Any

import numpy as np

from npexp.arrays import Array
from npexp.eos import constraints
from npexp.eos.constraints import Constraint
from npexp.eos.mixtures import GaussianMixture
from npexp.errors import InputError, require
from npexp.inference.constrain.merger_tides import MergerTides
from npexp.text_table import read_table
from npexp.workflow.inputs import eos_schema as schema
from npexp.workflow.inputs.workspace import Workspace


def constraint_files(config: schema.ConstraintSchema, workspace: Workspace) -> list[Path]:
    return [workspace.input(name, config.role) for name in config.files]


def constraints_at_hand(entries: list[dict[str, Any]], workspace: Workspace) -> list[Constraint]:
    """For figures, which are not worth a download."""
    configs = map(schema.constraint_config, entries)
    return [build_constraint(own, workspace) for own in configs if all(map(workspace.find, own.files))]


@singledispatch
def build_constraint(config: schema.ConstraintSchema, workspace: Workspace) -> Constraint:
    raise NotImplementedError


@build_constraint.register
def _pulsar_mass(config: schema.PulsarMass, workspace: Workspace) -> Constraint:
    return constraints.PulsarMass(**asdict(config))


@build_constraint.register
def _maximum_mass(config: schema.MaximumMass, workspace: Workspace) -> Constraint:
    return constraints.MaximumMassBound(**asdict(config))


@build_constraint.register
def _merger(config: schema.Merger, workspace: Workspace) -> Constraint:
    require(len(config.mixtures) == 1, f"The constraint {config.name} needs one mixture.")
    mixture = GaussianMixture.of(config.mixtures[0], config.name)
    return MergerTides(constraints.event_at(config.trigger_time), config.chirp_mass, mixture)


@build_constraint.register
def _mass_radius(config: schema.MassRadius, workspace: Workspace) -> Constraint:
    name, paths = config.name, constraint_files(config, workspace)
    layouts = config.layouts or [""] * len(paths)
    require(len(layouts) == len(paths), f"The constraint {name} needs one of `layouts` for each of its samples.")
    require(paths or config.mixtures, f"The constraint {name} lists no samples and no mixtures.")
    mixtures = [GaussianMixture.of(rows, name) for rows in config.mixtures]
    samples = map(constraints.MassRadiusSamples.read, paths, layouts)
    return constraints.MassRadius(name, [*samples, *mixtures], config.minimum_mass)


@build_constraint.register
def _pressure_band(config: schema.PressureBand, workspace: Workspace) -> Constraint:
    name, limits = config.name, config.density_range

    def edge(pressure: list[float], file: str | None) -> Array:
        if file:
            return _read_edge(workspace.input(file, config.role))
        if not pressure or len(config.density) != len(pressure):
            raise InputError(
                f"The constraint {name} needs density, low and high of one length, or low_file and high_file."
            )
        return np.column_stack([config.density, pressure])

    require(limits is None or len(limits) == 2, f"The constraint {name}: density_range must be [low, high].")
    edges = edge(config.low, config.low_file), edge(config.high, config.high_file)
    return constraints.PressureBand(name, *edges, (limits[0], limits[1]) if limits else None, config.up_to_break)


def _read_edge(path: Path) -> Array:
    table = read_table(path, "pressure file")
    require(table.width >= 2, f"{path} needs a density and a pressure in each row.")
    columns = (
        (table.named("n", "n_fm3", "density"), table.named("p", "p_mev_fm3", "pressure"))
        if table.names
        else map(table.numbers, (0, 1))
    )
    return np.unique(np.column_stack(list(columns)), axis=0)
