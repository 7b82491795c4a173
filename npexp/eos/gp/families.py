"""The family processes of each composition: from lalsuite and published fits, a user's tables, or files."""

import re
from collections import defaultdict
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from npexp.eos.files import folder_contents
from npexp.eos.gp.conditioning import Ensemble
from npexp.eos.gp.hyperparameters import best_hyperparameters
from npexp.eos.gp.process import Process
from npexp.eos.lal_tables import lal_table
from npexp.eos.matter import Matter
from npexp.eos.polytropes import piecewise_polytrope
from npexp.eos.table_formats import read_eos_file
from npexp.errors import InputError, require
from npexp.progress import progress_bar

Families = dict[str, dict[str, Process]]
"""By composition, then by family."""

# Table 7 of the paper, as far as lalsuite's tables and the fits below reach.
CATALOGUE = {
    "hadronic": {
        "bsk": ("BSK20", "BSK21", "BSk22", "BSk23", "PCP_BSK24_BSK24", "BSk25", "BSk26"),
        "bsr": ("BSR2", "BSR6"),
        "dd": ("GPPVA_DD2_BSK24", "DDHd", "GPPVA_DDME2_BSK24"),
        "eng": ("ENG",),
        "gm": ("XMLSLZ_GM1_BSK24",),
        "kde": ("KDE0V", "KDE0V1"),
        "mpa": ("MPA1",),
        "nl": ("XMLSLZ_NL3_BSK24",),
        "r": ("RS",),
        "sk": ("SK255", "SK272", "SKI2", "SKI3", "SKI4", "SKI5", "SKI6", "SKMP", "SKOP"),
        "sly": ("SLY230A", "SLY2", "SLY9", "SLY"),
        "tm": ("XMLSLZ_TM1_BSK24",),
    },
    "hyperonic": {"bsr": ("BSR2Y", "BSR6Y"), "dd": ("DDME2Y",), "h": ("H4",), "nl": ("NL3Y",)},
    "quark": {"alf": ("ALF2", "ALF4"), "hqc": ("HQC18",)},
}
# log10 p1 and three indices, from Kumar and Landry 2019 (Phys. Rev. D 99, 123026) as listed in StructureSolver.jl.
FITS = {
    "BSk22": (34.593, (3.147, 2.865, 2.668)),
    "BSk23": (34.571, (3.285, 2.954, 2.659)),
    "BSk25": (34.525, (3.747, 3.067, 2.417)),
    "BSk26": (34.381, (3.141, 3.193, 3.040)),
    "BSR2": (34.661, (3.310, 2.951, 2.271)),
    "BSR6": (34.664, (3.028, 3.046, 2.224)),
    "DDHd": (34.597, (3.573, 2.649, 2.346)),
    "BSR2Y": (34.676, (3.378, 2.216, 1.892)),
    "BSR6Y": (34.678, (3.075, 2.257, 1.915)),
    "DDME2Y": (34.679, (3.723, 2.376, 2.081)),
    "NL3Y": (34.810, (3.092, 2.222, 2.214)),
}
_FAMILY_POINTS = 200
_FILE_NAME = re.compile(r"(?:gpr_gpr_)?([^-]+)-(.+)")


def catalogue_table(name: str) -> Matter:
    return piecewise_polytrope(name, *FITS[name]) if name in FITS else lal_table(name)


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
