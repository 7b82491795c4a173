"""From an EOS set's config to the set. JAX is imported only when stars must be solved."""

import json
import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from importlib import resources
from pathlib import Path
from typing import Any

from npexp import storage
from npexp.eos.catalogue import IN_LALSUITE
from npexp.eos.constraints import constrained, event_at, same_data
from npexp.eos.eos_set import EOSSet, check_size
from npexp.eos.files import read_eos_set, weights_places
from npexp.eos.gp import families
from npexp.errors import InputError, require
from npexp.workflow.eos_constraints import build_constraint, given_keys
from npexp.workflow.job import Job
from npexp.workflow.schema import ConstraintConfig, EOSSetConfig

log = logging.getLogger(__name__)

# For each kind, the keys that it reads.
_OWN_KEYS = {
    "file": ("path", "weights"),
    "tabulated": ("names",),
    "metamodel": ("size", "variant", "seed"),
    "gp": ("size", "seed", "beta", "families", "tables", "scatter"),
}
_CONSTRAINT_KEYS = ("constraints", "extra_constraints")
_SAME_CHIRP_MASS = 0.01


def get_eos_set(job: Job) -> EOSSet:
    drawn = job.config.eos_set.kind in ("metamodel", "gp")
    return job.once(("eos_set",), lambda: replace(_eos_set(job), drawn=drawn))


def without_events(job: Job, names: Sequence[str], chirp_masses: Sequence[float] = ()) -> tuple[Job, list[str]]:
    """The job with a set that leaves out the mergers that it analyses, and a note on each.

    Samples that do not tell their event are known by their source-frame `chirp_masses`.
    """

    def analysed(item: ConstraintConfig) -> bool:
        return item.kind == "merger" and (
            any(same_data(event_at(item.trigger_time or 0.0), name) for name in names)
            or any(abs((item.chirp_mass or 0.0) / mass - 1) < _SAME_CHIRP_MASS for mass in chirp_masses)
        )

    config = job.config.eos_set
    kept = {key: [item for item in getattr(config, key) if not analysed(item)] for key in _CONSTRAINT_KEYS}
    left_out = [item.name or event_at(item.trigger_time or 0.0) for item in filter(analysed, _all_constraints(config))]
    notes = [f"eos_set={config.name} leaves out {name}, so that it does not count twice." for name in left_out]
    return job.varied(eos_set=replace(config, **kept)), notes  # type: ignore[arg-type]


def without_own_event(job: Job) -> tuple[Job, list[str]]:
    event = job.config.event
    return without_events(job, [event_at(event.trigger_time)] if event.trigger_time and not event.injection else [])


def get_redrawing(job: Job) -> Any:
    """Of a set of the kind `metamodel`."""
    from npexp.eos.redrawing import Redrawing

    config = job.config.eos_set
    constraints = [build_constraint(job, item) for item in _all_constraints(config)]
    return Redrawing(get_eos_set(job), constraints, config.variant, config.seed)


def _eos_set(job: Job) -> EOSSet:
    config = job.config.eos_set
    require(config.kind != "uninformed", "eos_set=uninformed has no EOSs, so it serves task=infer only.")
    require(config.kind in _OWN_KEYS, f"Unknown eos_set.kind {config.kind}; choose from {', '.join(_OWN_KEYS)}.")
    require(config.seed >= 0, "eos_set.seed must not be negative.")
    # A variant is let through, as draw_more is, so that one sweep can hold the paper's sets beside others.
    for key in {key for keys in _OWN_KEYS.values() for key in keys} - {*_OWN_KEYS[config.kind], "variant"}:
        readers = " or ".join(kind for kind, keys in _OWN_KEYS.items() if key in keys)
        require(
            getattr(config, key) == getattr(EOSSetConfig, key),
            f"eos_set.{key} has no meaning for eos_set={config.name}; it is for sets of the kind {readers}.",
        )
    if config.kind == "metamodel":
        return _metamodel_set(job)
    constraints = [build_constraint(job, item) for item in _all_constraints(config)]
    return constrained({"file": _file_set, "tabulated": _tabulated_set, "gp": _gp_set}[config.kind](job), constraints)


def recipe(config: EOSSetConfig) -> dict[str, Any]:
    """All that a drawn set depends on, apart from files."""
    constraints = [given_keys(item) for item in _all_constraints(config)]
    return {"constraints": constraints, **{key: getattr(config, key) for key in _OWN_KEYS[config.kind]}}


def _all_constraints(config: EOSSetConfig) -> list[ConstraintConfig]:
    return [*config.constraints, *config.extra_constraints]


def _cached(job: Job, key: object, compute: Callable[[], EOSSet]) -> EOSSet:
    return job.cache.get("eos_set", key, compute, EOSSet.load)


def _file_set(job: Job) -> EOSSet:
    config = job.config.eos_set
    if not config.path:
        raise InputError("eos_set.path must name a file or a folder.")
    before = len(job.hashes_in_order)
    path, weights = job.input(config.path, "EOS set"), config.weights
    if weights:
        places = map(str, weights_places(path, weights))
        found = next((place for place in places if (file := job.find(place)) and file.is_file()), None)
        weights = str(job.input(found, "weights file")) if found else weights
    if path.suffix.lower() == ".npz":
        return read_eos_set(path, weights)
    for suffix in (".nb", ".thermo") if path.suffix.lower() in (".nb", ".thermo") else ():
        job.input(str(path.with_suffix(suffix)), "CompOSE file")
    key = [path.name, config.weights, job.hashes_in_order[before:]]
    eos_set = _cached(job, key, lambda: read_eos_set(path, weights))
    if crusts := eos_set.diagnostics.get("crusts_added"):
        log.info("%d table(s) of %s had no crust, and were given that of SLy.", crusts, path)
    return eos_set


def _tabulated_set(job: Job) -> EOSSet:
    names = job.config.eos_set.names
    require(names is None or names, "The EOS set is empty: eos_set.names lists no EOS.")

    def solve() -> EOSSet:
        from npexp.eos.sequences import tabulated_set

        return tabulated_set(names or IN_LALSUITE)

    return _cached(job, ["tabulated", names], solve)


def _gp_set(job: Job) -> EOSSet:
    config, before = job.config.eos_set, len(job.hashes_in_order)
    require(not (config.families and config.tables), "Give eos_set.families or eos_set.tables, not both.")
    require(config.scatter in ("all", "shared_points"), "eos_set.scatter must be all or shared_points.")
    require(0 <= config.beta <= 100, "eos_set.beta must lie between 0 and 100.")
    check_size(config.size)
    given = config.families or config.tables
    folder = job.input(given, "folder") if given else None
    published = families.hyperparameter_files(folder) if folder and config.families and config.beta == 0 else {}
    for path in published.values():
        job.input(str(path), "hyperparameter file")

    def draw() -> EOSSet:
        from npexp.eos.gp.sets import draw_gp_set

        log.info("Drawing the EOS set %s.", config.name)
        if folder is None:
            found = families.default_families()
        else:
            found = families.read_families(folder) if config.families else families.families_from_tables(folder)
        return draw_gp_set(found, config.beta, config.size, config.seed, published, config.scatter == "shared_points")

    settings = [config.size, config.seed, config.beta, config.scatter, bool(config.tables)]
    return _cached(job, ["gp", settings, job.hashes_in_order[before:]], draw)


def _metamodel_set(job: Job) -> EOSSet:
    config = job.config.eos_set
    listed = _all_constraints(config)
    check_size(config.size)
    if shipped := _from_shipped_draws(job):
        return shipped
    before = len(job.hashes_in_order)
    constraints = [build_constraint(job, item) for item in listed]

    def draw() -> EOSSet:
        from npexp.eos.metamodel_sets import draw_metamodel_set

        log.info("Drawing the EOS set %s.", config.name)
        return draw_metamodel_set(constraints, config.size, config.variant, config.seed)

    return _cached(job, [recipe(config), job.hashes_in_order[before:]], draw)


def sample_files(config: EOSSetConfig, count: int | None = None) -> list[str]:
    """Of its constraints, or of so many of the first."""
    return [name for item in _all_constraints(config)[:count] for name in item.samples or []]


def _from_shipped_draws(job: Job) -> EOSSet | None:
    """The draws that ship with npexp, if they and any further constraints give the set that is asked for.

    They serve whether or not their samples are at hand, unless the user has other samples under those names.
    """
    config, wanted = job.config.eos_set, recipe(job.config.eos_set)
    for resource in sorted(resources.files("npexp.eos").joinpath("draws").iterdir(), key=str):
        path = Path(str(resource))
        arrays = storage.read_npz(path, "shipped file", only=lambda name: name == storage.HEADER)
        header = json.loads(str(arrays[storage.HEADER]))
        made, count = header["recipe"], len(header["recipe"]["constraints"])
        if made | {"size": config.size} != wanted | {"constraints": wanted["constraints"][:count]}:
            continue
        at_hand = [
            (name, used)
            for name, used in zip(sample_files(config, count), header["files"], strict=True)
            if job.find(name)
        ]
        if config.size <= made["size"] and all(
            job.hash_of(job.input(name, "mass-radius file")) == used for name, used in at_hand
        ):
            eos_set = _solved_draws(job, path, count)
            return eos_set if round(eos_set.effective_size, 3) >= config.size else None
    return None


def _solved_draws(job: Job, path: Path, count: int) -> EOSSet:
    """`count` of the config's constraints are in the file's weights."""
    config, before = job.config.eos_set, len(job.hashes_in_order)
    further = [build_constraint(job, item) for item in _all_constraints(config)[count:]]

    def solve() -> EOSSet:
        from npexp.eos.metamodel_sets import load_draws

        return load_draws(path, config.size, further)

    return _cached(job, [storage.file_digest(path), recipe(config), job.hashes_in_order[before:]], solve)
