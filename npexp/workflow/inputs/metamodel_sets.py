"""From a metamodel set's config to the set: from the draws that ship with npexp, or drawn anew."""

import json
import logging
from collections.abc import Callable
from dataclasses import asdict
from importlib import resources
from pathlib import Path
from typing import Any

from npexp import storage
from npexp.eos.constraints import Constraint
from npexp.eos.eos_set import EOSSet, check_size
from npexp.workflow.inputs.eos_constraints import build_constraint, constraint_files
from npexp.workflow.inputs.eos_schema import MassRadius, MetamodelSet, constraint_config
from npexp.workflow.inputs.workspace import Workspace

log = logging.getLogger(__name__)
Entries = list[dict[str, Any]]


def recipe(config: MetamodelSet, entries: Entries) -> dict[str, Any]:
    """All that the set depends on, apart from files."""
    return {"constraints": entries, **asdict(config)}


def sample_files(entries: Entries) -> list[str]:
    return [name for own in map(constraint_config, entries) if isinstance(own, MassRadius) for name in own.samples]


def metamodel_set(config: MetamodelSet, entries: Entries, workspace: Workspace) -> EOSSet:
    check_size(config.size)
    if shipped := _from_shipped_draws(config, entries, workspace):
        return shipped
    constraints, contents = _read(entries, workspace)

    def draw() -> EOSSet:
        from npexp.eos.metamodel_sets import draw_metamodel_set

        log.info("Drawing the EOS set.")
        return draw_metamodel_set(constraints, config.size, config.variant, config.seed)

    return workspace.cache.get("eos_set", [recipe(config, entries), contents], draw, EOSSet.load)


def further_draws(
    eos_set: EOSSet, config: MetamodelSet, entries: Entries, workspace: Workspace
) -> tuple[Callable[[Any], EOSSet], object]:
    """A function that draws this set further, and all that it depends on."""
    from npexp.eos.redrawing import Redrawing

    constraints, contents = _read(entries, workspace)
    return Redrawing(eos_set, constraints, config.variant, config.seed).towards, [recipe(config, entries), contents]


def _read(entries: Entries, workspace: Workspace) -> tuple[list[Constraint], list[str]]:
    """The constraints, and the hashes of their files."""
    configs = list(map(constraint_config, entries))
    files = [file for own in configs for file in constraint_files(own, workspace)]
    return [build_constraint(own, workspace) for own in configs], workspace.contents(files)


def _from_shipped_draws(config: MetamodelSet, entries: Entries, workspace: Workspace) -> EOSSet | None:
    """If they and any further constraints give the set that is asked for.

    They serve whether or not their samples are at hand, unless the user has other samples under those names.
    """
    for resource in sorted(resources.files("npexp.eos").joinpath("draws").iterdir(), key=str):
        path = Path(str(resource))
        arrays = storage.read_npz(path, "shipped file", only=lambda name: name == storage.HEADER)
        header = json.loads(str(arrays[storage.HEADER]))
        made, count = header["recipe"], len(header["recipe"]["constraints"])
        if made | {"size": config.size} != recipe(config, entries[:count]) or config.size > made["size"]:
            continue
        files = zip(sample_files(entries[:count]), header["files"], strict=True)
        at_hand = {workspace.input(name, MassRadius.role): used for name, used in files if workspace.find(name)}
        if workspace.contents(at_hand) == list(at_hand.values()):
            eos_set = _solved_draws(path, config, entries, count, workspace)
            return eos_set if round(eos_set.effective_size, 3) >= config.size else None
    return None


def _solved_draws(path: Path, config: MetamodelSet, entries: Entries, count: int, workspace: Workspace) -> EOSSet:
    """`count` of the constraints are in the file's weights."""
    further, contents = _read(entries[count:], workspace)

    def solve() -> EOSSet:
        from npexp.eos.metamodel_sets import load_draws

        return load_draws(path, config.size, further)

    key = [storage.file_digest(path), recipe(config, entries), contents]
    return workspace.cache.get("eos_set", key, solve, EOSSet.load)
