"""The phase that stars add, in closed form. It guides samplers, and no result is computed from it."""

import lal
import numpy as np
from numpy.polynomial.polynomial import polyval

from npexp.arrays import Array, Columns

# NRTidalv2's Padé approximant, in powers of v (Dietrich et al., arXiv:1905.06011).
_NUMERATOR = (1.0, 0.0, -12.6152, 19.0537, -21.1669, 90.5508, -60.2536)
_DENOMINATOR = (1.0, 0.0, -15.1112, 22.1953, 8.0641)
# The logarithm of a spin's quadrupole in powers of ln Λ (Yagi and Yunes, arXiv:1608.02582).
_QUADRUPOLE = (0.194, 0.09163, 0.04812, -4.283e-3, 1.245e-4)
_FASTEST = 0.45  # every pair has merged by then


def tidal_phase(binaries: Columns, frequencies: Array) -> Array:
    """[binary, frequency]: of the main harmonic, from the tides and from the quadrupoles of the aligned spins."""
    total = binaries["mass_1"] + binaries["mass_2"]
    tides, at_2pn, at_3pn = np.zeros((3, len(total), 1))
    for body in (1, 2):
        share, tide = binaries[f"mass_{body}"] / total, binaries[f"lambda_{body}"]
        excess = (tide > 0) * np.expm1(polyval(np.log(np.maximum(tide, 1)), _QUADRUPOLE))
        quadrupole = excess * (share * binaries[f"a_{body}"] * np.cos(binaries[f"tilt_{body}"])) ** 2
        tides[:, 0] += 24 * (12 - 11 * share) * share**4 * tide
        at_2pn[:, 0] += 50 * quadrupole
        at_3pn[:, 0] -= (4703.5 / 8.4 + 2935 / 6 * share - 120 * share**2) * quadrupole
    v = np.minimum(np.outer(np.cbrt(np.pi * lal.MTSUN_SI * total), np.cbrt(frequencies)), _FASTEST)
    tail = 8 * np.pi * at_2pn * (binaries["lambda_1"] > 0)[:, None]  # LAL's model for a hole and a star has none
    series = at_2pn / v + (at_3pn + tail * v) * v
    series += tides * v * (v * v) ** 2 * polyval(v, _NUMERATOR) / polyval(v, _DENOMINATOR)
    return (3 / 128 * total**2 / (binaries["mass_1"] * binaries["mass_2"]))[:, None] * series
