"""How far the orbit precesses between the reference frequency and the one where the detectors hear it best.

Data fix the direction of the orbit at the second, while `phi_jl` gives it at the first, many turns earlier. This only
chooses coordinates: an error here costs efficiency, and changes no result.
"""

import lal
import numpy as np

from npexp.arrays import Array, Columns
from npexp.gw.event import Event

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(4)
_SHARE_OF_SIGNAL = 0.4  # by trial


def precession_band(event: Event) -> tuple[float, float]:
    return event.reference_frequency, event.frequency_at(_SHARE_OF_SIGNAL)


def precession_angle(binaries: Columns, body: int, band: tuple[float, float]) -> Array:
    """Simple precession (Apostolatos et al. 1994) under one body's spin, with the inspiral to 1.5PN."""
    total = binaries["mass_1"] + binaries["mass_2"]
    own = binaries[f"mass_{body}"] / total
    other = 1 - own
    aligned, in_plane = (binaries[f"a_{body}"] * part(binaries[f"tilt_{body}"]) for part in (np.cos, np.sin))
    eta, span = own * other, np.log(band[1] / band[0])
    v = np.cbrt(np.pi * lal.MTSUN_SI * total * band[0] * np.exp(span * (_NODES[:, None] + 1) / 2))
    momentum = np.hypot(eta / v * (1 + (1.5 + eta / 6) * v**2) + aligned * own**2, in_plane * own**2)
    rate = (2 + 1.5 * other / own) * momentum * (1 - 1.5 * own * aligned * v)
    slowing = 1 + (743 / 336 + 11 / 4 * eta) * v**2 - (4 * np.pi - (113 * own**2 + 75 * eta) / 12 * aligned) * v**3
    return span / 6 * _WEIGHTS @ (rate * slowing / (32 / 5 * eta * v**2))
