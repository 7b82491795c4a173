"""One of LAL's models at chosen frequencies, and what it can do."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, suppress
from dataclasses import dataclass, replace
from functools import cache

import lal
import lalsimulation
import numpy as np

from npexp.arrays import Array, Columns, one_row, select
from npexp.errors import InputError
from npexp.gw.disruption import LARGEST_LAMBDA, disruption_factor, excess_tides
from npexp.gw.event import XP_MATTER, XPHM_MATTER, Event
from npexp.gw.tidal_phase import tidal_phase

PARAMETERS = (
    "mass_1", "mass_2", "lambda_1", "lambda_2", "luminosity_distance", "phase",
    "theta_jn", "phi_jl", "tilt_1", "tilt_2", "phi_12", "a_1", "a_2",
)  # fmt: skip
_LOWEST_FREQUENCY = 2.0
_TRIAL_BINARY = (2.6, 1.3, 50.0, 500.0, 100.0, 0.0, 1.1, 0.4, 1.0, 2.0, 0.7, 0.3, 0.04)
_TRIAL_FREQUENCIES = np.geomspace(30, 600, 20)
# The highest harmonic of LAL's models, and phases enough to tell it from any that is twice as high.
_HIGHEST_ORDER, _TRIAL_PHASES = 5, 12
_MERGING = 8.0  # so many times heavier, the trial binary merges among those frequencies
_ABSENT = 1e-4  # of the main harmonic: at an SNR of 100 it changes ln L by 0.01


@dataclass(frozen=True)
class Model:
    approximant: str
    reference_frequency: float
    top_frequency: float
    """NRTidalv3 sets its time origin from the last frequency that it is given, so every call ends here."""
    precessing: bool = True
    """Otherwise the model is given only the spins' aligned parts."""
    tidal: bool = True
    orders: tuple[int, ...] = (2,)
    """The m of the terms exp(imφ) through which the orbital phase enters, with 2 first. Empty if it cannot be split."""
    modes: tuple[tuple[int, int], ...] = ()
    """The co-precessing (l, m) that are asked for. By default all."""
    rough_disruption: bool = False
    """Whether a star beside a heavier hole adds only its `tidal_phase`, which costs next to nothing."""

    @classmethod
    def of(cls, event: Event) -> "Model":
        """It ends at 2048 Hz or the next power of two above the band, as bilby does for data at that Nyquist.

        For XPHM_matter it is the main harmonic.
        """
        top = 2 ** np.ceil(np.log2(max(2048, event.segment.maximum_frequency)))
        return replace(_tried(event.waveform), reference_frequency=event.reference_frequency, top_frequency=float(top))

    @property
    def only_for_nsbh(self) -> bool:
        return "NSBH" in self.approximant

    def restricted(self, parameters: Columns) -> Columns:
        """Without what the model does not have."""
        parameters = dict(parameters)
        for body in (1, 2):
            if not self.tidal or (body == 1 and self.only_for_nsbh):
                parameters[f"lambda_{body}"] = np.zeros_like(parameters["mass_1"])
            if not self.precessing:
                aligned = parameters[f"a_{body}"] * np.cos(parameters[f"tilt_{body}"])
                parameters[f"a_{body}"], parameters[f"tilt_{body}"] = np.abs(aligned), np.pi * (aligned < 0)
        return parameters

    def lal_models(self, parameters: Columns) -> Array:
        """For each binary, the model of LAL's that is called.

        Under XP_matter the tides tell what the bodies are. LAL's model for a heavier star already holds its factor.
        """
        if self.approximant != XP_MATTER:
            return np.full(len(parameters["mass_1"]), self.approximant)
        return np.where(parameters["lambda_1"] > 0, "IMRPhenomXP_NRTidalv3", "IMRPhenomXP")

    def split(self, parameters: Columns, frequencies: Array) -> tuple[Columns, Array]:
        """What LAL's model is given, and the factor [binary, frequency] for the matter that it leaves out."""
        factor = np.ones((len(parameters["mass_1"]), 1))
        if self.only_for_nsbh:
            limited = parameters | {"lambda_2": np.minimum(parameters["lambda_2"], LARGEST_LAMBDA)}
            return limited, excess_tides(parameters, frequencies)
        disrupted = (parameters["lambda_1"] == 0) & (parameters["lambda_2"] > 0) & (self.approximant == XP_MATTER)
        if not disrupted.any():
            return parameters, factor
        binaries = select({name: parameters[name] for name in PARAMETERS}, disrupted)
        padded = self._padded(frequencies)
        if self.rough_disruption:
            phase = tidal_phase(binaries, np.r_[padded, self.reference_frequency])
            own = np.exp(1j * (phase - phase[:, -1:]))
        else:
            own = disruption_factor(binaries, padded, self.reference_frequency)
        factor = factor * np.ones(len(frequencies), complex)
        factor[disrupted] = own[:, 1 : len(frequencies) + 1]
        return parameters | {"lambda_2": np.where(disrupted, 0.0, parameters["lambda_2"])}, factor

    def _padded(self, frequencies: Array) -> Array:
        """With one frequency before these: far below them, unless the model is tabulated or integrated from there."""
        near = any(kind in self.approximant for kind in ("ROM", "surrogate", "XO4a", "XPNR"))
        first = 0.999 * min(frequencies[0], self.reference_frequency) if near else _LOWEST_FREQUENCY
        return np.unique(np.r_[first, frequencies, self.top_frequency])

    def failure(self, parameters: Columns, frequencies: Array) -> str:
        """Why LAL gives these binaries no waveform, in its own words."""
        with _lal_errors() as text:
            self._polarisations(parameters, frequencies)
        return _cause(text.getvalue())

    def polarisations(self, parameters: Columns, frequencies: Array) -> Array:
        """[binary, plus or cross, frequency] for detector-frame masses. NaN where LAL has no waveform."""
        with _lal_verbosity(0):
            return self._polarisations(parameters, frequencies)

    def _polarisations(self, parameters: Columns, frequencies: Array) -> Array:
        parameters, factor = self.split(self.restricted(parameters), frequencies)
        padded, kept = self._padded(frequencies), slice(1, len(frequencies) + 1)
        sequence = lal.CreateREAL8Vector(len(padded))
        sequence.data = padded
        models = self.lal_models(parameters).tolist()
        approximants = {name: lalsimulation.GetApproximantFromString(name) for name in set(models)}
        rows, modes = np.column_stack([parameters[name] for name in PARAMETERS]), self._mode_array()
        result = np.full((len(rows), 2, len(frequencies)), np.nan, complex)
        for i in np.flatnonzero(self.starts_before_merger(parameters, padded[0])):
            mass_1, mass_2, lambda_1, lambda_2, distance, phase, *angles_and_spins = rows[i].tolist()
            masses = (mass_1 * lal.MSUN_SI, mass_2 * lal.MSUN_SI)
            options = lal.CreateDict()  # LAL writes into it, so it cannot serve twice
            with suppress(RuntimeError):
                lalsimulation.SimInspiralWaveformParamsInsertTidalLambda1(options, lambda_1)
                lalsimulation.SimInspiralWaveformParamsInsertTidalLambda2(options, lambda_2)
                if self.modes:
                    lalsimulation.SimInspiralWaveformParamsInsertModeArray(options, modes)
                inclination, *spins = self._lal_spins(angles_and_spins, masses, phase)
                plus, cross = lalsimulation.SimInspiralChooseFDWaveformSequence(
                    phase, *masses, *spins, self.reference_frequency, distance * 1e6 * lal.PC_SI, inclination,
                    options, approximants[models[i]], sequence,
                )  # fmt: skip
                result[i, 0], result[i, 1] = plus.data.data[kept], cross.data.data[kept]
        result *= factor[:, None]
        return result

    @property
    def signed_modes(self) -> list[tuple[int, int]]:
        return [(degree, sign * order) for degree, order in self.modes for sign in (1, -1)]

    def _mode_array(self) -> object:
        array = lalsimulation.SimInspiralCreateModeArray()
        for mode in self.signed_modes:
            lalsimulation.SimInspiralModeArrayActivateMode(array, *mode)
        return array

    def _lal_spins(self, angles_and_spins: list[float], masses: tuple[float, float], phase: float) -> list[float]:
        """The inclination and the Cartesian spins. Aligned spins skip the rotation, as in bilby."""
        theta_jn, _, tilt_1, tilt_2, _, a_1, a_2 = angles_and_spins
        if (a_1 == 0 or tilt_1 in (0, np.pi)) and (a_2 == 0 or tilt_2 in (0, np.pi)):
            return [theta_jn, 0.0, 0.0, -a_1 if tilt_1 else a_1, 0.0, 0.0, -a_2 if tilt_2 else a_2]
        return lalsimulation.SimInspiralTransformPrecessingNewInitialConditions(
            *angles_and_spins, *masses, self.reference_frequency, phase
        )

    def starts_before_merger(self, parameters: Columns, frequency: float) -> Array:
        """LAL's NRTidalv3 crashes the process if its first frequency is above 0.9 of the merger's."""
        mass_1, mass_2 = parameters["mass_1"], parameters["mass_2"]
        safe = np.char.find(self.lal_models(parameters), "NRTidalv3") < 0
        spins = (parameters[f"a_{body}"] * np.cos(parameters[f"tilt_{body}"]) for body in (1, 2))
        rows = np.column_stack(
            [mass_1 + mass_2, parameters["lambda_1"], parameters["lambda_2"], mass_1 / mass_2, *spins]
        )
        safe[~safe] = np.array([_merger_frequency(*binary) for binary in rows[~safe].tolist()]) * 0.8 > frequency
        return safe


def _merger_frequency(*binary: float) -> float:
    try:
        return float(lalsimulation.SimNRTunedTidesMergerFrequency_v3(*binary))
    except RuntimeError:
        return np.nan


@cache
def _tried(approximant: str) -> Model:
    """What a model can do, found by calling it."""
    if approximant in (XP_MATTER, XPHM_MATTER):
        return Model(XP_MATTER, 30.0, 2048.0)
    binary = one_row(dict(zip(PARAMETERS, _TRIAL_BINARY, strict=True)))
    with _lal_errors() as errors:
        try:
            number = lalsimulation.GetApproximantFromString(approximant)
            spins = lalsimulation.SimInspiralGetSpinSupportFromApproximant(number)
        except RuntimeError as error:
            raise InputError(f"LAL has no waveform named {approximant}.") from error
        model = Model(approximant, 30.0, 2048.0, precessing=spins == lalsimulation.SIM_INSPIRAL_PRECESSINGSPIN)
        without = replace(model, tidal=False)._polarisations(binary, _TRIAL_FREQUENCIES)
        with_tides = model._polarisations(binary, _TRIAL_FREQUENCIES)
    model = replace(model, tidal=bool(np.isfinite(with_tides).all() and not np.array_equal(with_tides, without)))
    plain = with_tides if model.tidal else without
    if not np.isfinite(plain).all():
        raise InputError(
            f"LAL cannot evaluate the waveform {approximant} at chosen frequencies, as npexp needs: "
            f"{_cause(errors.getvalue())}"
        )
    return replace(model, orders=_orders(model, binary))


def _orders(model: Model, binary: Columns) -> tuple[int, ...]:
    turned = select(binary, np.zeros(_TRIAL_PHASES, int)) | {"phase": np.linspace(0, 2 * np.pi, _TRIAL_PHASES, False)}
    sizes = np.abs(np.fft.fft(model.polarisations(turned, _TRIAL_FREQUENCIES), axis=0)).max(axis=(1, 2))
    others = [order for order in np.flatnonzero(~(sizes < _ABSENT * sizes[2])).tolist() if order != 2]
    if not others:
        return (2,)
    # Some models integrate their precession over the frequencies that they are given, so a few do not serve.
    merging = binary | {name: _MERGING * binary[name] for name in ("mass_1", "mass_2")}
    few, many = (model.polarisations(merging, _TRIAL_FREQUENCIES[::step])[..., :: 4 // step] for step in (4, 1))
    pointwise = np.abs(few - many).max() < _ABSENT * np.abs(many).max()
    return (2, *others) if pointwise and all(1 <= order <= _HIGHEST_ORDER for order in others) else ()


@contextmanager
def _lal_verbosity(level: int) -> Iterator[None]:
    before = lal.GetDebugLevel()
    lal.ClobberDebugLevel(level)
    try:
        yield
    finally:
        lal.ClobberDebugLevel(before)


@contextmanager
def _lal_errors() -> Iterator[io.StringIO]:
    before = lal.swig_redirect_standard_output_error(True)
    try:
        with _lal_verbosity(lal.LALERROR), redirect_stderr(io.StringIO()) as text:
            yield text
    finally:
        lal.swig_redirect_standard_output_error(before)


def _cause(errors: str) -> str:
    """LAL's first line tells it; the rest unwind its calls."""
    first = re.sub(r"XLAL Error - \S+ \S+: (Check failed: )?", "", errors.strip().partition("\n")[0]).rstrip(". ")
    advice = " Download it from LAL's waveform data, and name its folder in LAL_DATA_PATH." * ("data file" in first)
    return f"{first or 'it gives no finite numbers'}.{advice}"
