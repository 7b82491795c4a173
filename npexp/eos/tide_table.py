"""Every EOS's Λ at many masses at once, from a table over their range."""

import numpy as np

from npexp.arrays import Array
from npexp.eos.eos_set import EOSSet

_KNOTS = 48  # from 1 to 2 M☉, straight lines between them miss Λ by 0.1%


class TideTable:
    def __init__(self, eos_set: EOSSet, masses: Array) -> None:
        self._eos_set, self._branched = eos_set, np.flatnonzero(eos_set.has_several_branches)
        self._knots = np.geomspace(masses.min(), masses.max() + 1e-9, _KNOTS)
        self._table = np.empty((_KNOTS, len(eos_set)), np.float32)
        for rows in np.array_split(np.arange(len(eos_set)), 1 + len(eos_set) // 2000):  # EOS by EOS, as they are stored
            limited = np.minimum(self._knots, eos_set.m_tov[rows, None])
            found = eos_set.at_mass("lambda", limited.ravel(), rows.repeat(_KNOTS), 0.0)
            self._table[:, rows] = found.reshape(limited.shape).T

    def __call__(self, masses: Array, choices: Array) -> Array:
        """[mass, EOS], with any value above M_TOV. `choices` [mass, EOS that has several branches] picks one."""
        place = np.interp(masses, self._knots, np.arange(_KNOTS))
        left = np.minimum(place.astype(int), _KNOTS - 2)
        fraction = (place - left).astype(np.float32)[:, None]
        tides = self._table[left] * (1 - fraction) + self._table[left + 1] * fraction
        rows = np.tile(self._branched, len(masses))
        exact = self._eos_set.at_mass("lambda", masses.repeat(len(self._branched)), rows, choices.ravel())
        tides[:, self._branched] = exact.reshape(choices.shape)
        return tides
