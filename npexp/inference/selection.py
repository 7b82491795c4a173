"""How likely a binary is to be detected, which a population and an EOS change through its masses."""

from collections.abc import Callable

import lal
import numpy as np
from astropy.cosmology import Planck15
from scipy.integrate import cumulative_trapezoid
from scipy.interpolate import RectBivariateSpline
from scipy.stats import qmc

from npexp.arrays import Array
from npexp.errors import require
from npexp.priors.binary import chirp_mass_of
from npexp.priors.direct import DirectPrior

_REDSHIFTS = np.geomspace(1e-5, 10, 600)
_CHIRP_MASSES = np.geomspace(0.1, 200, 200)
_ORIENTATIONS = 2**13
_TOTAL_MASSES, _MASS_RATIOS = np.geomspace(0.2, 1000, 60), np.geomspace(0.005, 1, 16)
_BAND_EDGES, _SCALED_FREQUENCIES = np.geomspace(5, 4096, 400), np.geomspace(0.4, 6e4, 1000)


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
    noise = np.sqrt(4 * np.trapezoid((frequencies ** (-7 / 3) / psd).sum(axis=0), frequencies))
    amplitude = np.sqrt(5 / 24) * np.pi ** (-2 / 3) * lal.C_SI / (1e6 * lal.PC_SI) * noise
    volumes = _volumes(amplitude * (lal.MTSUN_SI * np.outer(_CHIRP_MASSES, 1 + _REDSHIFTS)) ** (5 / 6), threshold)
    return lambda chirp_mass: np.exp(np.interp(np.log(chirp_mass), np.log(_CHIRP_MASSES), np.log(volumes)))


def sensitivity(frequencies: Array, psd: Array) -> Array:
    """The integral of one over the noise spectrum in fixed bands, summed over the detectors."""
    integral = cumulative_trapezoid((1 / psd).sum(axis=0), frequencies, initial=0)
    return np.diff(np.interp(_BAND_EDGES, frequencies, integral))


def merger_volume(bands: Array, threshold: float) -> Callable[[Array, Array], Array]:
    """As `detectable_volume`, but against both masses, with the merger and ringdown of holes without spin.

    `bands` is a `sensitivity`.
    """
    centres, redshifted = np.sqrt(_BAND_EDGES[1:] * _BAND_EDGES[:-1]), np.geomspace(0.1, 2e4, 300)
    loudness = []
    for mass_ratio in _MASS_RATIOS:  # a waveform scales with the total mass, so that of one M☉ serves all
        amplitude = np.interp(np.outer(redshifted, centres), _SCALED_FREQUENCIES, _amplitude(mass_ratio), right=0)
        snr = redshifted**2 * np.sqrt(4 * amplitude**2 @ bands)
        loudness.append(np.interp(np.outer(_TOTAL_MASSES, 1 + _REDSHIFTS), redshifted, snr))
    ln_volumes = np.log(np.maximum(_volumes(np.array(loudness), threshold), 1e-9))
    spline = RectBivariateSpline(np.log(_MASS_RATIOS), np.log(_TOTAL_MASSES), ln_volumes)
    return lambda first, second: np.exp(spline(np.log(second / first), np.log(first + second), grid=False))


def _amplitude(mass_ratio: float) -> Array:
    """Of a total mass of one M☉, face on at 1 Mpc."""
    import lalsimulation

    frequencies = lal.CreateREAL8Vector(len(_SCALED_FREQUENCIES))
    frequencies.data = _SCALED_FREQUENCIES
    masses = lal.MSUN_SI * np.array([1, mass_ratio]) / (1 + mass_ratio)
    plus, _ = lalsimulation.SimInspiralChooseFDWaveformSequence(
        0.0, *masses, *np.zeros(6), 20.0, 1e6 * lal.PC_SI, 0.0, None, lalsimulation.IMRPhenomXAS, frequencies
    )
    return np.abs(plus.data.data)


def _volumes(loudness: Array, threshold: float) -> Array:
    """From the SNR overhead at 1 Mpc [..., redshift]: where injections of all orientations pass the threshold."""
    require(0 < threshold < np.inf, "task.snr_threshold must be positive.")
    sky, azimuth, psi, cosine = qmc.Sobol(4, rng=0).random(_ORIENTATIONS).T * [[1], [np.pi], [np.pi], [1]]
    pattern = ((1 + sky**2) / 2 * np.cos(2 * azimuth) + 1j * sky * np.sin(2 * azimuth)) * np.exp(2j * psi)
    projection = np.sort(np.hypot(pattern.real * (1 + cosine**2) / 2, pattern.imag * cosine))
    overhead = np.maximum(loudness, 1e-100) / Planck15.luminosity_distance(_REDSHIFTS).value
    seen = 1 - np.searchsorted(projection, threshold / overhead) / _ORIENTATIONS
    return np.trapezoid(seen, Planck15.comoving_volume(_REDSHIFTS).value)
