"""LAL waveforms at chosen frequencies."""

from contextlib import suppress
from dataclasses import dataclass

import lal
import lalsimulation
import numpy as np

from npexp.arrays import Array, Columns
from npexp.gw.event import Event

APPROXIMANT = "IMRPhenomXP_NRTidalv3"
PARAMETERS = (
    "mass_1", "mass_2", "lambda_1", "lambda_2", "luminosity_distance", "phase",
    "theta_jn", "phi_jl", "tilt_1", "tilt_2", "phi_12", "a_1", "a_2",
)  # fmt: skip
_LOWEST_FREQUENCY = 2.0


@dataclass(frozen=True)
class Waveform:
    reference_frequency: float
    top_frequency: float
    """NRTidalv3 sets its time origin from the last frequency that it is given, so every call ends here."""
    approximant: str = APPROXIMANT

    @classmethod
    def of(cls, event: Event) -> "Waveform":
        """It ends at 2048 Hz or the next power of two above the band, as bilby does for data at that Nyquist."""
        top = 2 ** np.ceil(np.log2(max(2048, event.segment.maximum_frequency)))
        return cls(event.reference_frequency, float(top))

    def polarisations(self, parameters: Columns, frequencies: Array) -> Array:
        """[binary, plus or cross, frequency] for detector-frame masses. NaN where LAL has no waveform."""
        kept = slice(1, len(frequencies) + 1)
        padded = np.unique(np.r_[_LOWEST_FREQUENCY, frequencies, self.top_frequency])
        sequence = lal.CreateREAL8Vector(len(padded))
        sequence.data = padded
        approximant = lalsimulation.GetApproximantFromString(self.approximant)
        rows = np.column_stack([parameters[name] for name in PARAMETERS])
        result = np.full((len(rows), 2, len(frequencies)), np.nan, complex)
        for i in np.flatnonzero(starts_before_merger(parameters, _LOWEST_FREQUENCY)):
            mass_1, mass_2, lambda_1, lambda_2, distance, phase, *angles_and_spins = rows[i].tolist()
            masses = (mass_1 * lal.MSUN_SI, mass_2 * lal.MSUN_SI)
            options = lal.CreateDict()  # LAL writes into it, so it cannot serve twice
            with suppress(RuntimeError):
                lalsimulation.SimInspiralWaveformParamsInsertTidalLambda1(options, lambda_1)
                lalsimulation.SimInspiralWaveformParamsInsertTidalLambda2(options, lambda_2)
                inclination, *spins = lalsimulation.SimInspiralTransformPrecessingNewInitialConditions(
                    *angles_and_spins, *masses, self.reference_frequency, phase
                )
                plus, cross = lalsimulation.SimInspiralChooseFDWaveformSequence(
                    phase, *masses, *spins, self.reference_frequency, distance * 1e6 * lal.PC_SI, inclination,
                    options, approximant, sequence,
                )  # fmt: skip
                result[i, 0], result[i, 1] = plus.data.data[kept], cross.data.data[kept]
        return result


def starts_before_merger(parameters: Columns, frequency: float) -> Array:
    """LAL's NRTidalv3 crashes the process if its first frequency is above 0.9 of the merger's."""
    mass_1, mass_2 = parameters["mass_1"], parameters["mass_2"]
    spins = (parameters[f"a_{body}"] * np.cos(parameters[f"tilt_{body}"]) for body in (1, 2))
    rows = np.column_stack([mass_1 + mass_2, parameters["lambda_1"], parameters["lambda_2"], mass_1 / mass_2, *spins])
    return np.array([_merger_frequency(*binary) for binary in rows.tolist()]) * 0.8 > frequency


def _merger_frequency(*binary: float) -> float:
    try:
        return float(lalsimulation.SimNRTunedTidesMergerFrequency_v3(*binary))
    except RuntimeError:
        return np.nan
