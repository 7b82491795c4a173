"""A small matched-filter search: a measure of loudness that depends on the data alone."""

import lal
import numpy as np
from scipy.ndimage import maximum_filter1d
from scipy.stats import qmc

from npexp.arrays import Array, Columns
from npexp.gw.event import Event
from npexp.gw.heterodyne import COARSE, Heterodyne
from npexp.gw.waveform import PARAMETERS
from npexp.priors.binary import chirp_mass_per_mass_1

_BANK, _ROUNDS, _PER_ROUND, _KEPT = 1024, 5, 256, 16
_HETERODYNE_DRAWS = 32
_LOWEST_MASS_RATIO, _LARGEST_SPIN = 0.2, 0.7


def search_snr(event: Event, half_width: float) -> float:
    """The largest coincident network SNR within `half_width` seconds of the trigger.

    A fixed bank of aligned-spin templates covers the chirp-mass window, and its best members are then refined by
    differential evolution. No template precesses or has tides.
    """
    rng = np.random.default_rng(0)
    unit = qmc.Sobol(3, rng=rng).random(_BANK)
    reach = half_width + COARSE.largest_lag
    heterodyne = Heterodyne.around(event, _templates(event, unit[:_HETERODYNE_DRAWS]), (-reach, reach), COARSE)
    sites = np.array([lal.cached_detector_by_prefix[name].location for name in event.detectors])
    travel = np.linalg.norm(sites - sites[0], axis=1) / lal.C_SI / heterodyne.time_step

    def squared_snr(unit: Array) -> Array:
        series, norms, _ = heterodyne.inner_products(_templates(event, unit))
        power = np.nan_to_num(np.abs(series[:, 0]) ** 2 / norms[:, 0, :, None])
        coincident = [maximum_filter1d(power[:, i], 2 * int(steps) + 1) for i, steps in enumerate(np.ceil(travel))]
        return np.sum(coincident, axis=0).max(axis=1)

    found = squared_snr(unit)
    for _ in range(_ROUNDS):
        best = np.argsort(found)[-_KEPT:]
        start, ahead, behind = unit[best][rng.integers(_KEPT, size=(3, _PER_ROUND))]
        trials = np.clip(start + rng.random((_PER_ROUND, 1)) * (ahead - behind), 0, 1)
        unit, found = np.vstack([unit[best], trials]), np.r_[found[best], squared_snr(trials)]
    return float(np.sqrt(found.max()))


def _templates(event: Event, unit: Array) -> Columns:
    chirp_mass = np.interp(unit[:, 0], (0, 1), event.chirp_mass)
    q, spin = np.interp(unit[:, 1], (0, 1), (_LOWEST_MASS_RATIO, 1)), _LARGEST_SPIN * (2 * unit[:, 2] - 1)
    mass_1 = chirp_mass / chirp_mass_per_mass_1(q)
    given = {
        "chirp_mass": chirp_mass,
        "mass_1": mass_1,
        "mass_2": q * mass_1,
        "a_1": abs(spin),
        "tilt_1": np.pi * (spin < 0),
    }
    # So far away that the nodes are not chosen for a loud signal.
    return dict.fromkeys(PARAMETERS, np.zeros(len(unit))) | given | {"luminosity_distance": np.full(len(unit), 1e3)}
