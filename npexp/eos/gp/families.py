"""The family processes of each composition: from lalsuite and published fits, a user's tables, or files."""

import re
from collections import defaultdict
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from npexp.eos.catalogue import CATALOGUE, catalogue_table
from npexp.eos.files import folder_contents
from npexp.eos.gp.conditioning import Ensemble
from npexp.eos.gp.hyperparameters import best_hyperparameters
from npexp.eos.gp.process import Process
from npexp.eos.matter import Matter
from npexp.eos.table_formats import read_eos_file
from npexp.errors import InputError, require
from npexp.progress import progress_bar

Families = dict[str, dict[str, Process]]
"""By composition, then by family."""

_FAMILY_POINTS = 200
_FILE_NAME = re.compile(r"(?:gpr_gpr_)?([^-]+)-(.+)")


def family_process(tables: list[Matter]) -> Process:
    """Conditioned on its EOSs with the hyperparameters that predict each best from the others."""
    members = [Process.from_table(table) for table in tables]
    if len(members) == 1:
        return members[0]
    ensemble = Ensemble(members)
    x = np.linspace(
        min(member.x[0] for member in members), np.median([member.x[-1] for member in members]), _FAMILY_POINTS
    )
    mean, factor = ensemble.conditioned(best_hyperparameters(ensemble), x)
    return Process(x, mean, factor @ factor.T)


def _built(tables: dict[tuple[str, str], list[Matter]]) -> Families:
    families: Families = defaultdict(dict)
    with threadpool_limits(1), progress_bar("Conditioning families", "families", len(tables)) as bar:
        for (composition, family), members in tables.items():
            families[composition][family] = family_process(members)
            bar.update()
    return dict(families)


def default_families() -> Families:
    return _built({
        (composition, family): [catalogue_table(name) for name in names]
        for composition, families in CATALOGUE.items()
        for family, names in families.items()
    })  # fmt: skip


def families_from_tables(folder: Path) -> Families:
    """Files lie at composition/family/table, composition/table or table. A table with no family is its own."""
    require(folder.is_dir(), f"eos_set.tables must be a folder, which {folder} is not.")
    tables = defaultdict(list)
    for file in folder_contents(folder)[0]:
        parents = (file.parent if file.suffix.lower() == ".thermo" else file).relative_to(folder).parts[:-1]
        for table in read_eos_file(file):
            if not isinstance(table, Matter):
                raise InputError(f"{file} holds stars, but a process needs pressure and energy density.")
            tables[parents[0] if parents else "all", parents[1] if len(parents) > 1 else table.name].append(table)
    return _built(tables)


def read_families(folder: Path) -> Families:
    """Files named gpr_gpr_<composition>-<family>.hdf5, in this folder or else in its folder `families`."""
    files = sorted(folder.glob("*.hdf5")) or sorted(folder.glob("families/*.hdf5"))
    require(
        files, f"eos_set.families must be a folder of gpr_gpr_<composition>-<family>.hdf5 files; {folder} has none."
    )
    families: Families = defaultdict(dict)
    for file in files:
        if not (match := _FILE_NAME.fullmatch(file.stem)):
            raise InputError(f"{file} must be named gpr_gpr_<composition>-<family>.hdf5.")
        families[match[1]][match[2]] = Process.read(file)
    return dict(families)


def hyperparameter_files(folder: Path) -> dict[str, Path]:
    """By composition: the agnostic draws in a folder of families, or else beside it."""
    pattern = "hyperparams-mc_*-agnostic.csv"
    files = sorted(folder.glob(pattern)) or sorted(folder.resolve().parent.glob(pattern))
    return {file.name.removeprefix("hyperparams-mc_").removesuffix("-agnostic.csv"): file for file in files}
