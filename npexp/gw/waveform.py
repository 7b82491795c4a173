"""LAL waveforms at chosen frequencies."""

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
        count = len(frequencies)
        sequence = lal.CreateREAL8Vector(count + int(frequencies[-1] < self.top_frequency))
        sequence.data = np.r_[frequencies, self.top_frequency][: sequence.length]
        approximant = lalsimulation.GetApproximantFromString(self.approximant)
        rows = np.column_stack([parameters[name] for name in PARAMETERS]).tolist()
        result = np.empty((len(rows), 2, count), complex)
        for i, (mass_1, mass_2, lambda_1, lambda_2, distance, phase, *angles_and_spins) in enumerate(rows):
            masses = (mass_1 * lal.MSUN_SI, mass_2 * lal.MSUN_SI)
            options = lal.CreateDict()  # LAL writes into it, so it cannot serve twice
            try:
                lalsimulation.SimInspiralWaveformParamsInsertTidalLambda1(options, lambda_1)
                lalsimulation.SimInspiralWaveformParamsInsertTidalLambda2(options, lambda_2)
                inclination, *spins = lalsimulation.SimInspiralTransformPrecessingNewInitialConditions(
                    *angles_and_spins, *masses, self.reference_frequency, phase
                )
                plus, cross = lalsimulation.SimInspiralChooseFDWaveformSequence(
                    phase, *masses, *spins, self.reference_frequency, distance * 1e6 * lal.PC_SI, inclination,
                    options, approximant, sequence,
                )  # fmt: skip
                result[i, 0], result[i, 1] = plus.data.data[:count], cross.data.data[:count]
            except RuntimeError:
                result[i] = np.nan
        return result
