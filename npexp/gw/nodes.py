"""Templates, and the frequencies at which a waveform's ratio to them must be known."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.interpolate import make_interp_spline

from npexp.arrays import Array, Columns
from npexp.gw.lags import advanced, lag_weights, lags_of
from npexp.gw.model import PARAMETERS
from npexp.gw.waveform import Waveform

FIRST_NODES, _FIRST_HIGHER_NODES, _MOST_NODES = 24, 8, 3000  # by trial
_HALVED_ERROR = 0.7  # by trial: the share of the error that a round attacks
_TEMPERED_ERROR = 0.25  # in the tempered ln L: it costs 6% of the effective size


@dataclass(frozen=True)
class Accuracy:
    mismatch: float
    """A relative error of the waveform that is good enough, even if the likelihood's error is not yet small."""
    largest_lag: float
    """The largest time shift taken out of a ratio before it is interpolated, in seconds."""
    share_of_signal: float = 1.0
    """Below one, the band ends where an inspiral has this share of its squared SNR."""
    ln_likelihood_error: float = np.inf
    """A larger error is not good enough, whatever the mismatch."""
    tolerance: float = 0.02
    """An error of ln L that is always good enough. This one is below the default error of ln B."""
    harmonic_error: float = np.inf
    """What each higher harmonic may add to the error of ln L. One with a smaller SNR is left out."""
    oversampling: int = 1
    """Of the series in time. Their error is largest for a merger near the top of the band."""
    loud_snr_squared: float = 250.0
    """Above it, the series need a higher rate. This one is measured against bilby's likelihood, for the `tolerance`."""
    rough_disruption: bool = False

    def tempered(self, power: float) -> "Accuracy":
        """For a posterior whose likelihood is raised to this power."""
        return replace(self, ln_likelihood_error=_TEMPERED_ERROR / power, harmonic_error=self.harmonic_error / power)


# By trial: the cheapest that still lead to the posterior.
SEARCH = Accuracy(mismatch=0.005, largest_lag=0.03, harmonic_error=0.3, loud_snr_squared=3000, rough_disruption=True)
COARSE = replace(SEARCH, mismatch=0.015, largest_lag=0.05, share_of_signal=0.96, harmonic_error=np.inf)
# With large tides NRTidalv3's time origin can move by a tenth of a second.
FINAL = Accuracy(mismatch=0.0, largest_lag=0.12, harmonic_error=0.015)
FINEST = replace(FINAL, tolerance=FINAL.tolerance / 3, harmonic_error=FINAL.harmonic_error / 3, oversampling=2)


@dataclass(frozen=True)
class Nodes:
    """Of one harmonic."""

    frequencies: Array
    """The bins from its start."""
    template: Array
    power: Array
    """The template's squared SNR in each bin."""
    index: Array
    snr_squared: float = 0.0
    """The draws' mean."""
    final: bool = False

    @classmethod
    def first(cls, frequencies: Array, template: Array, inverse_noise: Array, count: int) -> "Nodes":
        position, power = np.log(frequencies), np.abs(template) ** 2 * inverse_noise[:, -len(frequencies) :]
        index = np.unique(np.searchsorted(position, np.linspace(position[0], position[-1], count)))
        return cls(frequencies, template, power.sum(axis=0), index)

    @property
    def middle(self) -> Array:
        return (self.index[:-1] + self.index[1:]) // 2

    @property
    def trials(self) -> Array:
        """Nodes and the bins between them, for one call: above the merger, LAL's tidal phase depends a little on the
        frequencies asked for."""
        return np.zeros(0, int) if self.final else np.union1d(self.index, self.middle)

    def refined(self, ratio: Array, lags: Array, accuracy: Accuracy, main: bool) -> "Nodes":
        """With the intervals halved where the spline misses this ratio at the `trials` most."""
        index, middle, bins, position = self.index, self.middle, self.trials, np.log(self.frequencies)
        ratio = advanced(ratio, self.frequencies[bins], lags).reshape(-1, len(bins)).T
        true = ratio[np.searchsorted(bins, middle)]
        spline = make_interp_spline(position[index], ratio[np.searchsorted(bins, index)])
        miss = np.abs(spline(position[middle]) - true)
        # An antenna pattern of mean square 1/4 for each polarisation is typical of a detected source.
        share = np.diff(np.r_[0.0, np.cumsum(self.power)][index]) / 2
        done = replace(self, snr_squared=float(share @ np.square(np.abs(true)).mean(axis=1)), final=True)
        # The miss is largest in mid-interval; its mean is about half of that. In a higher harmonic it changes <d|h> and
        # <h|h> alike, which cancels.
        error = main * share * (miss * np.abs(true)).mean(axis=1) / 2
        if main and error.sum() <= min(accuracy.mismatch * done.snr_squared, accuracy.ln_likelihood_error):
            return done
        # The miss also overlaps with the noise, which matters most at the kinks around the merger.
        noise_variance = share * np.square(miss).mean(axis=1) / 2
        error += noise_variance / max(np.sqrt(noise_variance.sum()), 1e-100)
        if error.sum() <= (accuracy.tolerance if main else accuracy.harmonic_error) or len(index) >= _MOST_NODES:
            return done
        worst = np.argsort(error)[::-1]
        halved = worst[: np.searchsorted(np.cumsum(error[worst]), _HALVED_ERROR * error.sum()) + 1]
        refined = np.union1d(index, middle[halved])
        return replace(done, index=refined, final=len(refined) == len(index))


def choose_nodes(
    waveform: Waveform, draws: Columns, frequencies: Array, inverse_noise: Array, accuracy: Accuracy
) -> tuple[Waveform, list[Nodes]]:
    """The waveform with the harmonics that matter to binaries like `draws`, and the nodes of each."""
    waveform = waveform.roughened() if accuracy.rough_disruption else waveform
    if accuracy.harmonic_error == np.inf:
        waveform = replace(waveform, harmonics=waveform.harmonics[:1])
    bands = [frequencies[frequencies >= harmonic.start] for harmonic in waveform.harmonics]
    main, *higher = (
        Nodes.first(band, template, inverse_noise, _FIRST_HIGHER_NODES if number else FIRST_NODES)
        for number, (band, template) in enumerate(zip(bands, _templates(waveform, draws, bands), strict=True))
    )
    while not main.final:
        (ratio,) = _ratios(replace(waveform, harmonics=waveform.harmonics[:1]), draws, [main])
        at_nodes = ratio.take(np.searchsorted(main.trials, main.index), axis=-1)
        weights = lag_weights(frequencies, main.power, main.index)
        lags = lags_of(at_nodes, frequencies[main.index], weights, accuracy.largest_lag)
        main = main.refined(ratio, lags, accuracy, main=True)
    # The higher harmonics share the main one's lag.
    while not all(own.final for own in higher):
        for number, ratio in enumerate(_ratios(waveform, draws, [main, *higher])[1:]):
            if not (own := higher[number]).final:
                higher[number] = own.refined(ratio, lags, accuracy, main=False)
    kept = [0, *(number for number, own in enumerate(higher, 1) if own.snr_squared >= accuracy.harmonic_error**2)]
    nodes = [main, *higher]
    return replace(waveform, harmonics=tuple(waveform.harmonics[i] for i in kept)), [nodes[i] for i in kept]


def _ratios(waveform: Waveform, draws: Columns, nodes: list[Nodes]) -> list[Array]:
    found = waveform.each(draws, [own.frequencies[own.trials] for own in nodes])
    return [np.nan_to_num(values / own.template[own.trials]) for values, own in zip(found, nodes, strict=True)]


def _templates(waveform: Waveform, draws: Columns, bands: list[Array]) -> list[Array]:
    """The phases of the median binary without precession, with an amplitude that never vanishes."""
    middle = np.argsort(draws["chirp_mass"])[len(draws["chirp_mass"]) // 2]
    binary = {name: np.median(draws[name], keepdims=True) for name in PARAMETERS}
    for body in (1, 2):
        aligned = np.median(draws[f"a_{body}"] * np.cos(draws[f"tilt_{body}"]), keepdims=True)
        binary[f"a_{body}"], binary[f"tilt_{body}"] = np.abs(aligned), np.pi * (aligned < 0)
        binary[f"mass_{body}"] = draws[f"mass_{body}"][[middle]]
    if len(bands) > 1:  # some harmonics vanish along the axis, in the plane, or at equal masses
        binary |= {"theta_jn": np.ones(1), "mass_2": np.minimum(binary["mass_2"], (1 - 1e-6) * binary["mass_1"])}
    templates = []
    for band, ((plus, _),) in zip(bands, waveform.each(binary, bands), strict=True):
        last_with_signal = np.maximum.accumulate(np.where(np.abs(plus) > 0, np.arange(len(plus)), 0))
        templates.append(1e-22 * band ** (-7 / 6) * np.exp(1j * np.angle(np.nan_to_num(plus[last_with_signal]))))
    return templates
