"""What a neutron star changes in the signal of a heavier black hole: its tidal phase, and its disruption."""

from contextlib import suppress

import lal
import lalsimulation
import numpy as np

from npexp.arrays import Array, Columns

# The limits of LAL's IMRPhenomNSBH. It also refuses stars above 3 M☉.
LARGEST_LAMBDA, LARGEST_RATIO = 5000.0, 100.0
_STAR_MASS = 1.5
# Past the ringdown the two waveforms die away at different rates, and their ratio means nothing.
_FAINTEST, _LARGEST_SIZE = 1e-4, 1.5


def disruption_factor(binaries: Columns, frequencies: Array, reference_frequency: float) -> Array:
    """[binary, frequency]: IMRPhenomNSBH with the star's Λ over the same with none, at the aligned spins.

    The frequencies rise from the early inspiral, and the last sets the time origin. NaN where LAL has no waveform.
    The factor depends on the total mass only through M f, so it is computed for a star that the model accepts.
    """
    # At equal masses, rounding would make LAL print a complaint.
    ratios = np.clip(binaries["mass_1"] / binaries["mass_2"], 1 + 1e-6, LARGEST_RATIO * (1 - 1e-9))
    stretches = (binaries["mass_1"] + binaries["mass_2"]) / (_STAR_MASS * (1 + ratios))
    spins = (binaries[f"a_{body}"] * np.cos(binaries[f"tilt_{body}"]) for body in (1, 2))
    rows = np.column_stack([ratios, stretches, binaries["lambda_2"], *spins]).tolist()
    sequence = lal.CreateREAL8Vector(len(frequencies))
    with_star, without = np.full((2, len(rows), len(frequencies)), np.nan, complex)
    for i, (ratio, stretch, tide, *aligned) in enumerate(rows):
        sequence.data = stretch * frequencies
        masses = (ratio * _STAR_MASS * lal.MSUN_SI, _STAR_MASS * lal.MSUN_SI)
        with suppress(RuntimeError):
            for result, own_tide in ((with_star, min(tide, LARGEST_LAMBDA)), (without, 0.0)):
                options = lal.CreateDict()
                lalsimulation.SimInspiralWaveformParamsInsertTidalLambda2(options, own_tide)
                result[i] = lalsimulation.SimIMRPhenomNSBHFrequencySequence(
                    sequence, 0.0, stretch * reference_frequency, lal.PC_SI, *masses, *aligned, options
                ).data.data
    floor = _FAINTEST * np.abs(without[:, :1]) * (frequencies / frequencies[0]) ** (-7 / 6)
    with np.errstate(invalid="ignore"):
        factor = with_star * without.conj() / (without.real**2 + without.imag**2 + floor**2)
        return factor / np.maximum(np.abs(factor) / _LARGEST_SIZE, 1) * excess_tides(binaries, frequencies)


def excess_tides(binaries: Columns, frequencies: Array) -> Array:
    """[binary, frequency]. Beyond its largest Λ, a model of LAL's for a hole and a star keeps its size there, and
    its tidal phase, which is proportional to Λ, goes on growing by this factor."""
    factor = np.ones((len(binaries["mass_1"]), len(frequencies)), complex)
    sequence, phase, amplitude, taper = (lal.CreateREAL8Vector(len(frequencies)) for _ in range(4))
    sequence.data = frequencies
    for i in np.flatnonzero(binaries["lambda_2"] > LARGEST_LAMBDA):
        masses = (float(binaries[f"mass_{body}"][i]) * lal.MSUN_SI for body in (1, 2))
        lalsimulation.SimNRTunedTidesFDTidalPhaseFrequencySeries(
            phase, amplitude, taper, sequence, *masses, 0.0, LARGEST_LAMBDA, 0.0, 0.0, lalsimulation.NRTidalv2_V
        )
        factor[i] = np.exp(-1j * (binaries["lambda_2"][i] / LARGEST_LAMBDA - 1) * phase.data)
    return factor
