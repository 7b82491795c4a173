"""From tables of matter to EOS sets, and the ways in which that can fail."""

from collections.abc import Sequence
from pathlib import PurePath

import numpy as np

from npexp.arrays import Array, Columns, concatenate, select
from npexp.eos.branches import stable_rows
from npexp.eos.catalogue import IN_LALSUITE
from npexp.eos.eos_set import EOSSet, check_maximum_mass
from npexp.eos.lal_tables import lal_table, sly_crust
from npexp.eos.matter import Matter
from npexp.eos.structure import solve
from npexp.errors import InputError
from npexp.progress import progress_bar

FAULTS = ("has no stable stars that the solver can resolve", "never reaches a maximum mass: its table ends too soon")
# Tables get twice the default resolution: they are few, and can have sharper features than drawn EOSs.
TABLE_STARS = 160
_BATCH = 32
_MASS_LEFT_TO_GAIN = 2e-3


def faults(stars: Columns) -> Array:
    """For each of the solver's sequences, an index into `FAULTS`, or −1 if it is sound."""
    mass = stars["mass"]
    index, branch = stable_rows(mass)
    good = np.all([np.isfinite(values) & (values > 0) for values in stars.values()], axis=0)
    sound = (branch[:, 0] == 0) & (np.take_along_axis(good, index, axis=1) | (branch < 0)).all(axis=1)
    # A sequence may stop just short of its peak; a parabola through its end tells how far.
    before, previous, last = mass[:, -7], mass[:, -4], mass[:, -1]
    slope, curvature = (3 * last - 4 * previous + before) / 2, last - 2 * previous + before
    short = (slope > 0) & ~(slope**2 <= -2 * curvature * _MASS_LEFT_TO_GAIN * last)
    return np.select([~sound, short & (last >= np.fmax.reduce(mass, axis=1))], [0, 1], -1)


def stored(columns: Columns) -> Columns:
    """What a set keeps of the solver's output. Single precision is far finer than the solver's error."""
    return {name: values.astype(np.float32) for name, values in columns.items() if name != "central_pressure"}


def solve_tables(tables: Sequence[Matter]) -> EOSSet:
    """An equally weighted set. A table without a crust gets that of SLy, and its labels say so."""
    tables = [table.on_crust(sly_crust()) if table.lacks_crust else table for table in tables]
    batches = []
    with progress_bar("Solving stars", "EOSs", len(tables)) as bar:
        for start in range(0, len(tables), _BATCH):
            batches.append(_solve_batch(tables[start : start + _BATCH]))
            bar.update(len(batches[-1][0]["mass"]))
    stars, matter = (concatenate(list(parts)) for parts in zip(*batches, strict=True))
    labels = {
        "name": np.array([PurePath(table.name).name for table in tables]),
        "crust_added": np.array([table.crust_added for table in tables]),
    }
    return EOSSet.from_sequences(
        stars, matter=matter, labels=labels, diagnostics={"crusts_added": int(labels["crust_added"].sum())}
    )


def _solve_batch(tables: Sequence[Matter]) -> tuple[Columns, Columns]:
    # Few distinct shapes, so that JAX compiles few times.
    rows = 1024 * (2 + max(len(table.pressure) for table in tables) // 1024)
    padding = [-1] * (_BATCH - len(tables)) if len(tables) > 1 else []
    arrays = np.array([table.resampled(rows) for table in tables])[[*range(len(tables)), *padding]]
    stars, matter = (
        select(part, slice(len(tables))) for part in solve(arrays[:, 0], arrays[:, 1], arrays[:, 2], TABLE_STARS)
    )
    for table, fault, masses in zip(tables, faults(stars), stars["mass"], strict=True):
        if fault >= 0:
            raise InputError(" ".join([f"{table.name} {FAULTS[fault]}.", *table.repairs]))
        check_maximum_mass(table.name, np.nanmax(masses))
    return stored(stars), stored(matter)


def tabulated_set(names: Sequence[str] = IN_LALSUITE) -> EOSSet:
    """EOSs that ship in lalsuite, by name."""
    return solve_tables([lal_table(name) for name in names])
