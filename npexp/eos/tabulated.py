"""The named EOSs that ship in lalsuite."""

import lal
import lalsimulation
import numpy as np

from npexp.eos.eos_set import EOSSet

NAMES = ("ALF2", "BSK20", "BSK21", "ENG", "H4", "KDE0V1", "MPA1", "RS", "SK255", "SK272", "SKI2", "SKI4", "SKMP", "SLY")


def tabulated_set() -> EOSSet:
    rows = []
    for name in NAMES:
        family = lalsimulation.CreateSimNeutronStarFamily(lalsimulation.SimNeutronStarEOSByName(name))
        masses = np.linspace(0.8 * lal.MSUN_SI, 0.9999 * lalsimulation.SimNeutronStarMaximumMass(family), 80)
        radius = np.array([lalsimulation.SimNeutronStarRadius(mass, family) for mass in masses])
        love = np.array([lalsimulation.SimNeutronStarLoveNumberK2(mass, family) for mass in masses])
        masses /= lal.MSUN_SI
        rows.append([masses, radius / 1e3, 2 / 3 * love * (radius / masses / lal.MRSUN_SI) ** 5])
    return EOSSet.from_sequences(dict(zip(("mass", "radius", "lambda"), np.swapaxes(rows, 0, 1), strict=True)))
