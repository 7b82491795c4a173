"""From an EOS set's config to the set. JAX is imported only when stars must be solved."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from functools import partial, singledispatch
from pathlib import Path
from typing import Any

from npexp.eos.catalogue import IN_LALSUITE
from npexp.eos.constraints import constrained, event_at
from npexp.eos.eos_set import EOSSet, check_size
from npexp.eos.files import read_eos_set, weights_places
from npexp.eos.gp import families
from npexp.eos.interest import Interest, Reseeding
from npexp.errors import InputError, require
from npexp.inference.analysis.hypothesis import Matter
from npexp.inference.constrain.merger_tides import counted_twice
from npexp.workflow.inputs import eos_schema as schema
from npexp.workflow.inputs.eos_constraints import build_constraint
from npexp.workflow.inputs.eos_schema import EOSSetConfig, constraint_config
from npexp.workflow.inputs.metamodel_sets import further_draws, metamodel_set
from npexp.workflow.inputs.workspace import Workspace

log = logging.getLogger(__name__)


def get_matter(config: EOSSetConfig, workspace: Workspace) -> Matter:
    eos_set = None if config.kind == "uninformed" else partial(get_eos_set, config, workspace)
    return Matter(config.name, eos_set, config.maximum_mass)


def get_eos_set(config: EOSSetConfig, workspace: Workspace) -> EOSSet:
    def build() -> EOSSet:
        own = config.of_its_kind()
        return replace(_constrained(own, config.entries, workspace), drawn=isinstance(own, schema.DrawnSet))

    return workspace.built.get("eos_set", config, build)


def more_eoss(config: EOSSetConfig, workspace: Workspace) -> tuple[Callable[[Interest], EOSSet], object]:
    """A function that draws a drawn set further, and all that it depends on."""
    eos_set, own = get_eos_set(config, workspace), config.of_its_kind()
    if isinstance(own, schema.MetamodelSet):
        return further_draws(eos_set, own, config.entries, workspace)
    reseeding = Reseeding(
        eos_set, lambda seed: _constrained(replace(own, seed=seed), config.entries, workspace), own.seed
    )
    return reseeding.towards, [asdict(own), config.entries, eos_set.digest]


def without_events(
    config: EOSSetConfig, names: Sequence[str], chirp_masses: Sequence[float] = ()
) -> tuple[EOSSetConfig, list[str]]:
    """Without the mergers that are analysed, and a note on each: see `counted_twice`."""
    kept, notes = [], []
    for entry in config.entries:
        own = constraint_config(entry)
        if isinstance(own, schema.Merger) and counted_twice(own.trigger_time, own.chirp_mass, names, chirp_masses):
            name = entry.get("name", event_at(own.trigger_time))
            notes.append(f"eos_set={config.name} leaves out {name}, so that it does not count twice.")
        else:
            kept.append(entry)
    return replace(config, constraints=kept, extra_constraints=[]), notes


def _constrained(config: Any, entries: list[dict[str, Any]], workspace: Workspace) -> EOSSet:
    """The metamodel is drawn under its constraints. Other sets are weighed by them afterwards."""
    if isinstance(config, schema.MetamodelSet):
        return metamodel_set(config, entries, workspace)
    constraints = [build_constraint(constraint_config(entry), workspace) for entry in entries]
    return constrained(_prior_set(config, workspace), constraints)


@singledispatch
def _prior_set(config: object, workspace: Workspace) -> EOSSet:
    raise NotImplementedError


def weights_file(config: schema.FileSet, path: Path, workspace: Workspace) -> Path | None:
    """None if `weights` names no file; it may name an array."""
    places = (workspace.find(str(place)) for place in weights_places(path, config.weights)) if config.weights else ()
    return next((workspace.input(str(file), "weights file") for file in places if file and file.is_file()), None)


@_prior_set.register
def _file_set(config: schema.FileSet, workspace: Workspace) -> EOSSet:
    if not config.path:
        raise InputError("eos_set.path must name a file or a folder.")
    path = workspace.input(config.path, "EOS set")
    weights = weights_file(config, path, workspace)
    read = partial(read_eos_set, path, str(weights) if weights else config.weights)
    if path.suffix.lower() == ".npz":
        return read()
    siblings = (".nb", ".thermo") if path.suffix.lower() in (".nb", ".thermo") else ()
    files = [path, *filter(None, [weights])]
    files += [workspace.input(str(path.with_suffix(suffix)), "CompOSE file") for suffix in siblings]
    eos_set = workspace.cache.get("eos_set", [path.name, config.weights, workspace.contents(files)], read, EOSSet.load)
    if crusts := eos_set.diagnostics.get("crusts_added"):
        log.info("%d table(s) of %s had no crust, and were given that of SLy.", crusts, path)
    return eos_set


@_prior_set.register
def _tabulated_set(config: schema.TabulatedSet, workspace: Workspace) -> EOSSet:
    require(config.names is None or config.names, "The EOS set is empty: eos_set.names lists no EOS.")

    def solve() -> EOSSet:
        from npexp.eos.sequences import tabulated_set

        return tabulated_set(config.names or IN_LALSUITE)

    return workspace.cache.get("eos_set", ["tabulated", config.names], solve, EOSSet.load)


@_prior_set.register
def _gp_set(config: schema.GaussianProcessSet, workspace: Workspace) -> EOSSet:
    require(not (config.families and config.tables), "Give eos_set.families or eos_set.tables, not both.")
    require(config.scatter in ("all", "shared_points"), "eos_set.scatter must be all or shared_points.")
    require(0 <= config.beta <= 100, "eos_set.beta must lie between 0 and 100.")
    check_size(config.size)
    given = config.families or config.tables
    folder = workspace.input(given, "folder") if given else None
    published = families.hyperparameter_files(folder) if folder and config.families and config.beta == 0 else {}
    files = [*filter(None, [folder]), *(workspace.input(str(own), "hyperparameter file") for own in published.values())]

    def draw() -> EOSSet:
        from npexp.eos.gp.sets import draw_gp_set

        log.info("Drawing the EOS set from Gaussian processes.")
        if folder is None:
            found = families.default_families()
        else:
            found = families.read_families(folder) if config.families else families.families_from_tables(folder)
        return draw_gp_set(found, config.beta, config.size, config.seed, published, config.scatter == "shared_points")

    settings = [config.size, config.seed, config.beta, config.scatter, bool(config.tables)]
    return workspace.cache.get("eos_set", ["gp", settings, workspace.contents(files)], draw, EOSSet.load)
