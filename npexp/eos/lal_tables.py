"""The EOS tables that ship in lalsuite."""

from functools import cache
from importlib import metadata
from pathlib import Path

import numpy as np

from npexp.eos.matter import Matter
from npexp.eos.table_formats import read_eos_file
from npexp.errors import require

_PREFIX = "LALSimNeutronStarEOS_"
CRUST_END = 0.0765
"""Where the SLy crust of Douchin and Haensel (2001) meets its core, in fm⁻³."""


@cache
def _files() -> dict[str, Path]:
    files = [file for file in metadata.files("lalsuite") or [] if file.name.startswith(_PREFIX)]
    return {file.name.removeprefix(_PREFIX).partition(".")[0]: Path(file.locate()) for file in files}


@cache
def lal_table(name: str) -> Matter:
    require(name.upper() in _files(), f"lalsuite has no EOS {name}; it has {', '.join(sorted(_files()))}.")
    matter = read_eos_file(_files()[name.upper()])[0]
    assert isinstance(matter, Matter)
    return Matter(name.upper(), matter.pressure, matter.energy_density, matter.number_density)


@cache
def sly_crust() -> Matter:
    sly = lal_table("SLY")
    rows = np.flatnonzero(sly.number_density <= CRUST_END)
    return Matter("SLY crust", sly.pressure[rows], sly.energy_density[rows], sly.number_density[rows])
