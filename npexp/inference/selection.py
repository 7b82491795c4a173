"""How likely a binary is to be detected, which an EOS changes by limiting its masses."""

from collections.abc import Callable

import lal
import numpy as np
from astropy.cosmology import Planck15
from scipy.stats import qmc

from npexp.arrays import Array
from npexp.errors import require
from npexp.priors.binary import chirp_mass_of
from npexp.priors.direct import DirectPrior

_REDSHIFTS = np.geomspace(1e-5, 10, 600)
_CHIRP_MASSES = np.geomspace(0.1, 200, 200)
_ORIENTATIONS = 2**13


def relative_detection(direct: DirectPrior, frequencies: Array, psd: Array, threshold: float) -> Array:
    """Each EOS's probability of detection over the set's, for a population that is uniform in comoving volume."""
    volumes = detected_volumes(direct, frequencies, psd, threshold)
    return volumes / (direct.eos_set.weight @ volumes)


def detected_volumes(direct: DirectPrior, frequencies: Array, psd: Array, threshold: float) -> Array:
    """For each EOS, in Mpc³. Over the volume of the prior on the distance, it is the probability of detection."""
    volume = detectable_volume(frequencies, psd, threshold)
    return direct.mean_under_each_eos(lambda first, second: volume(chirp_mass_of(first, second)))


def detectable_volume(frequencies: Array, psd: Array, threshold: float) -> Callable[[Array], Array]:
    """In Mpc³, against source-frame chirp mass: where a leading-order inspiral passes the threshold in SNR.

    The detectors, the rows of `psd`, are taken as aligned. Only the volume's trend with mass
    matters to an EOS, or between populations.
    """
    require(0 < threshold < np.inf, "task.snr_threshold must be positive.")
    sky, azimuth, psi, cosine = qmc.Sobol(4, rng=0).random(_ORIENTATIONS).T * [[1], [np.pi], [np.pi], [1]]
    pattern = ((1 + sky**2) / 2 * np.cos(2 * azimuth) + 1j * sky * np.sin(2 * azimuth)) * np.exp(2j * psi)
    projection = np.sort(np.hypot(pattern.real * (1 + cosine**2) / 2, pattern.imag * cosine))
    noise = np.sqrt(4 * np.trapezoid((frequencies ** (-7 / 3) / psd).sum(axis=0), frequencies))
    amplitude = np.sqrt(5 / 24) * np.pi ** (-2 / 3) * lal.C_SI / (1e6 * lal.PC_SI) * noise
    redshifted = lal.MTSUN_SI * np.outer(_CHIRP_MASSES, 1 + _REDSHIFTS)
    overhead = amplitude * redshifted ** (5 / 6) / Planck15.luminosity_distance(_REDSHIFTS).value
    seen = 1 - np.searchsorted(projection, threshold / overhead) / _ORIENTATIONS
    volumes = np.trapezoid(seen, Planck15.comoving_volume(_REDSHIFTS).value)
    return lambda chirp_mass: np.exp(np.interp(np.log(chirp_mass), np.log(_CHIRP_MASSES), np.log(volumes)))
