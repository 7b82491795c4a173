"""Stable branches of stellar sequences: finding them, and finding a mass on them."""

import numba
import numpy as np

from npexp.arrays import Array

MASS_NOISE = 1e-4
"""Turns in mass smaller than this, in M☉, are a solver's noise and not a change of stability."""


@numba.njit(cache=True)
def stable_rows(mass: Array) -> tuple[Array, Array]:
    """For sequences [EOS, star] by rising central density: the stable stars' positions, and their branches.

    Each run of rising mass is a branch. Both arrays are packed to the left; the branch is −1 beyond the
    last stable star. NaN masses are skipped.
    """
    index = np.zeros(mass.shape, np.int32)
    branch = np.full(mass.shape, -1, np.int8)
    for eos in range(mass.shape[0]):
        masses = mass[eos]
        kept, current, rising, lowest, peak = 0, -1, False, -1, 0.0
        for star in range(len(masses)):
            if np.isnan(masses[star]):
                continue
            if rising and masses[star] < peak - MASS_NOISE:
                rising, lowest = False, star
            elif not rising and (lowest < 0 or masses[star] <= masses[lowest]):
                lowest = star
            elif not rising and masses[star] > masses[lowest] + MASS_NOISE:
                rising, current, peak = True, min(current + 1, 127), masses[lowest]
                index[eos, kept], branch[eos, kept] = lowest, current
                kept += 1
            if rising and masses[star] > peak:
                index[eos, kept], branch[eos, kept], peak = star, current, masses[star]
                kept += 1
    return index, branch


@numba.njit(cache=True)
def locate(masses: Array, branch: Array, rows: Array, mass: Array, choice: Array) -> tuple[Array, Array]:
    """The star just below each mass on one branch, and the fraction of the way to the next (NaN if none)."""
    left = np.zeros(len(rows), np.int64)
    fraction = np.full(len(rows), np.nan)
    found = np.empty(masses.shape[1], np.int64)
    for i in range(len(rows)):
        row, branches = masses[rows[i]], branch[rows[i]]
        count, last_branch = 0, -1
        for star in range(len(row) - 1):
            if row[star] <= mass[i] <= row[star + 1] and last_branch < branches[star] == branches[star + 1]:
                found[count], last_branch = star, branches[star]
                count += 1
        if count:
            star = found[min(int(choice[i] * count), count - 1)]
            left[i], fraction[i] = star, (mass[i] - row[star]) / (np.float64(row[star + 1]) - row[star])
    return left, fraction
