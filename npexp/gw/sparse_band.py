"""A waveform at many frequencies from a few.

bilby's multiband frequencies must resolve the seconds from the merger to the segment's end. A waveform that merges at
time zero turns far more slowly, so most of them can be interpolated. Some do not, so a few more are probed.
"""

from collections.abc import Callable
from dataclasses import dataclass

import lal
import numpy as np
from scipy.sparse import csr_array

from npexp.arrays import Array
from npexp.gw.segment import time_to_merger

_STENCIL, _RADIANS = 6, 0.5  # from node to node, which leaves an error of 1e-4
# Beyond the leading order: a factor on the inspiral, seconds for tides, and chirp masses for the merger and ringdown.
_LONGER, _TIDAL_LAG, _MERGER_LAG = 1.3, 0.01, 2000 * lal.MTSUN_SI
_PROBE_EVERY, _TOLERANCE = 40, 3e-4


@dataclass(frozen=True)
class SparseBand:
    frequencies: Array
    asked: Array
    """The indices of the nodes and the probes."""
    is_probe: Array
    matrix: csr_array
    """[frequency, node]: Lagrange's weights."""

    @classmethod
    def of(cls, frequencies: Array, chirp_mass: tuple[float, float], highest_mode: int) -> "SparseBand":
        """For any binary in this window."""
        lag = _LONGER * time_to_merger(chirp_mass[0], 1.0) * (2 * frequencies / highest_mode) ** (-8 / 3)
        lag += _TIDAL_LAG + _MERGER_LAG * chirp_mass[1]
        phase = 2 * np.pi * np.cumsum(lag * np.gradient(frequencies))
        kept = np.diff(phase // _RADIANS, prepend=-1) > 0
        kept[: _STENCIL // 2] = kept[-_STENCIL // 2 :] = True
        nodes = frequencies[kept]
        first = np.clip(np.searchsorted(nodes, frequencies) - _STENCIL // 2, 0, len(nodes) - _STENCIL)
        near = nodes[columns := first[:, None] + np.arange(_STENCIL)]
        own = np.eye(_STENCIL, dtype=bool)
        factors = (frequencies[:, None] - near)[:, None] / (near[:, :, None] - near[:, None] + own)
        weights = np.where(own, 1, factors).prod(axis=2)
        matrix = csr_array((weights.ravel(), columns.ravel(), np.arange(0, columns.size + 1, _STENCIL)))
        matrix.eliminate_zeros()
        asked = np.union1d(np.flatnonzero(kept), np.flatnonzero(~kept)[::_PROBE_EVERY])
        return cls(frequencies, asked, ~kept[asked], matrix)

    def evaluated(self, waveform: Callable[[Array], Array]) -> Array:
        """`waveform` gives complex values [row, frequency]. If the probes contradict the nodes, it is asked for all."""
        values, probes = waveform(self.frequencies[self.asked]), self.asked[self.is_probe]
        at_nodes = np.ascontiguousarray(values[:, ~self.is_probe].T)
        filled = np.ascontiguousarray((self.matrix @ at_nodes.view(float)).view(complex).T)
        true, level = values[:, self.is_probe], self.frequencies[probes] ** (7 / 6)
        missed = np.linalg.norm((filled[:, probes] - true) * level) > _TOLERANCE * np.linalg.norm(true * level)
        return waveform(self.frequencies) if missed else filled
