"""EOS sets from users' files and folders, with their weights."""

import logging
import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from npexp import storage
from npexp.arrays import Array, Columns
from npexp.column_names import column_name
from npexp.eos.eos_set import EOSSet, checked_weights
from npexp.eos.matter import Matter
from npexp.eos.star_columns import LAMBDA_NAMES, MASS_NAMES, RADIUS_NAMES, check_stars
from npexp.eos.table_formats import read_eos_file
from npexp.errors import require
from npexp.sample_columns import WEIGHT_NAMES
from npexp.text_table import read_table

log = logging.getLogger(__name__)

_ARRAY_NAMES = {"mass": MASS_NAMES, "lambda": LAMBDA_NAMES, "radius": RADIUS_NAMES}
_MOST_REPAIR_NOTES = 5
_TABLE_SUFFIXES = (".dat", ".csv", ".tsv", ".txt", ".gz", ".d", ".table", ".thermo", ".npz", "")
_NOT_TABLES = ("readme", "license", "licence", "notes", "makefile", ".", "_", "~")


def read_eos_set(path: str | Path, weights: str | Path | None = None) -> EOSSet:
    """`weights` is an array in an npz set, or a file. By default: an array `weight`, or a folder's one weights file."""
    path = Path(path)
    files, weight_files = folder_contents(path) if path.is_dir() else ([storage.existing_file(path, "EOS set")], [])
    arrays: Columns = {}
    if len(files) == 1 and files[0].suffix.lower() == ".npz":
        arrays = storage.read_npz(files[0], "EOS set")
        eos_set = _from_arrays(arrays, files[0])
    else:
        eos_set = _from_files(files)
    if weights is None and storage.HEADER not in arrays:
        weights = next((name for name in sorted(arrays, key=str.lower) if name.lower() in WEIGHT_NAMES), None)
    if weights is None and weight_files:
        names = [file.name for file in weight_files]
        require(len(names) == 1, f"{path} has several weights files, {names}: name one as eos_set.weights.")
        weights = weight_files[0]
        log.info("Using the weights in %s.", weights)
    if weights is None:
        return eos_set
    if str(weights) in arrays:
        return replace(eos_set, weight=checked_weights(arrays[str(weights)], len(eos_set), f"{path} ({weights})"))
    found = [place for place in weights_places(path, weights) if place.is_file()]
    require(found, f"eos_set.weights={weights} is neither a file nor one of the arrays in {path}: {list(arrays)}.")
    return replace(eos_set, weight=_read_weights(found[0], len(eos_set), path))


def weights_places(path: Path, weights: str | Path) -> list[Path]:
    """Where a file of weights may be: as given, in the set's folder, or beside the set."""
    return [Path(weights), path / weights, path.parent / weights]


def folder_contents(folder: Path) -> tuple[list[Path], list[Path]]:
    """Tables, with numbers in names in numeric order, and weights files."""
    files = [
        file
        for file in storage.files_under(folder)
        if (file.suffix.lower() in _TABLE_SUFFIXES or file.suffix[1:].isdigit())
        and not any(part.lower().startswith(_NOT_TABLES) for part in file.relative_to(folder).parts)
    ]
    weight_files = sorted(file for file in files if "weight" in file.name.lower())
    # Landry's `macro-X` holds the stars of table X: the same EOS again.
    repeats = {file.with_name(f"macro-{file.name}") for file in files}
    tables = set(files) - set(weight_files) - repeats
    require(tables, f"The EOS set is empty: {folder} holds no EOS tables.")
    return sorted(tables, key=_numeric_order), weight_files


def _numeric_order(path: Path) -> list[str | int]:
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"([0-9]+)", str(path)))]


def _from_arrays(arrays: Columns, path: Path) -> EOSSet:
    if storage.HEADER in arrays:
        return EOSSet.load(path, arrays)
    return EOSSet.from_sequences(_npz_stars(arrays, path), origin=str(path))


def _npz_stars(arrays: Columns, path: Path) -> Columns:
    lower = {
        column_name(name).removesuffix("_eos"): values for name, values in arrays.items() if values.dtype.kind in "fiu"
    }
    stars = {
        ours: np.atleast_2d(lower[theirs])
        for ours, aliases in _ARRAY_NAMES.items()
        for theirs in reversed(aliases)
        if theirs in lower
    }
    require({"mass", "lambda"} <= set(stars), f"{path} needs arrays named mass and lambda; it has {list(arrays)}.")
    shapes = {values.shape for values in stars.values()}
    require(
        len(shapes) == 1 and stars["mass"].ndim == 2,
        f"{path}: its arrays must share one shape [EOS, star], not {shapes}.",
    )
    require(stars["mass"].size, f"The EOS set {path} is empty.")
    check_stars(str(path), stars)
    return stars


def _from_files(files: list[Path]) -> EOSSet:
    members: list[Matter | EOSSet] = []
    for file in files:
        if file.suffix.lower() == ".npz":
            members.append(read_eos_set(file))
            continue
        for item in read_eos_file(file):
            if isinstance(item, Matter):
                members.append(item)
                continue
            stars = {name: values[None] for name, values in item.items()}
            members.append(EOSSet.from_sequences(stars, origin=str(file), labels={"name": np.array([file.name])}))
    tables = [member for member in members if isinstance(member, Matter)]
    if not tables:
        return EOSSet.joined([member for member in members if isinstance(member, EOSSet)])
    from npexp.eos.sequences import solve_tables  # JAX is slow to import

    solved = solve_tables(tables)
    if len(tables) < len(members):
        rows = iter(np.arange(len(tables))[:, None])
        solved = EOSSet.joined([item if isinstance(item, EOSSet) else solved.subset(next(rows)) for item in members])
    return _with_repairs(solved, [note for table in tables for note in table.repairs])


def _with_repairs(eos_set: EOSSet, notes: list[str]) -> EOSSet:
    """The notes stay with the set, as `diagnostics["repairs"]`, so that a cached one has them too."""
    if len(notes) > _MOST_REPAIR_NOTES + 1:
        notes = [*notes[:_MOST_REPAIR_NOTES], f"{len(notes) - _MOST_REPAIR_NOTES} more tables have such steps."]
    return replace(eos_set, diagnostics=eos_set.diagnostics | {"repairs": tuple(notes)}) if notes else eos_set


def _read_weights(file: Path, count: int, path: Path) -> Array:
    table = read_table(file, "weights file")
    weights = table.numbers(0) if table.width == 1 else table.named(*WEIGHT_NAMES)
    table.require_rows(weights >= 0, "a weight is negative")
    # NMMA's files repeat their last line.
    if len(weights) == count + 1 and weights[-1] == weights[-2]:
        weights = weights[:-1]
    return checked_weights(weights, count, f"{path} (weights {file})")
