"""An event as bilby sees it: its exact and multiband likelihoods."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import bilby
import numpy as np

from npexp.arrays import Array, Columns, one_row, row
from npexp.gw.calibration import NODES, PREFIX, Calibration
from npexp.gw.event import Event
from npexp.gw.model import PARAMETERS, Model
from npexp.gw.sparse_band import SparseBand
from npexp.gw.waveform import Waveform

_HIGHEST_MODE = 4  # of a model that cannot be split: that of LAL's precessing ones


def interferometers(event: Event) -> Any:
    segment, rate = event.segment, 2 * Model.of(event).top_frequency
    network = bilby.gw.detector.InterferometerList(list(event.detectors))
    for detector, strain, psd in zip(network, event.strain, event.psd, strict=True):
        padded = np.zeros(round(rate * segment.duration / 2) + 1, complex)
        padded[segment.bins] = strain
        detector.set_strain_data_from_frequency_domain_strain(
            padded, sampling_frequency=rate, duration=segment.duration, start_time=segment.start_time
        )
        band = detector.frequency_array[segment.bins]  # as bilby rounds them, or it could drop a bin at an edge
        detector.minimum_frequency, detector.maximum_frequency = band[[0, -1]]
        detector.power_spectral_density = bilby.gw.detector.PowerSpectralDensity(frequency_array=band, psd_array=psd)
    for i in Calibration(event).detectors:
        network[i].calibration_model = bilby.gw.calibration.CubicSpline(
            f"{PREFIX}{event.detectors[i]}_", *segment.frequencies[[0, -1]], NODES
        )
    return network


class _Generator(bilby.gw.WaveformGenerator):
    def __init__(self, event: Event) -> None:
        self.waveform, self.segment = Waveform.of(event), event.segment
        super().__init__(
            duration=event.segment.duration,
            sampling_frequency=2 * self.waveform.model.top_frequency,
            frequency_domain_source_model=bilby.gw.source.lal_binary_neutron_star,
            parameter_conversion=bilby.gw.conversion.convert_to_lal_binary_neutron_star_parameters,
            waveform_arguments={
                "waveform_approximant": event.waveform,
                "reference_frequency": event.reference_frequency,
            },
        )


class _GridGenerator(_Generator):
    """bilby's own calls of LAL on the whole grid, times any factor for matter."""

    def __init__(self, event: Event, multibanded: bool = False) -> None:
        super().__init__(event)
        self.multibanded = multibanded

    def frequency_domain_strain(self, parameters: dict[str, float]) -> Columns:
        converted = self.parameter_conversion(dict(parameters))[0]
        binary = one_row({name: converted[name] for name in PARAMETERS})
        on_grid = np.zeros((2, len(self.frequency_array)), complex)
        on_grid[:, self.segment.bins] = self.waveform.polarisations(binary, self.segment.frequencies, self._call)[0]
        return {"plus": on_grid[0], "cross": on_grid[1]}

    def _call(self, model: Model, binary: Columns, frequencies: Array) -> Array:
        binary, factor = model.split(model.restricted(binary), frequencies)
        bins = np.rint(frequencies * self.duration).astype(int)
        arguments: dict[str, Any] = {
            "waveform_approximant": str(model.lal_models(binary)[0]),
            "reference_frequency": model.reference_frequency,
            "minimum_frequency": self.frequency_array[bins[0]],
        }
        if not (self.multibanded and model.modes not in ((), ((2, 2),))):
            # On an even grid LAL interpolates the precession angles, to about 1e-3 rad, unless these are zero.
            arguments |= {"PhenomXHMThresholdMband": 0.0, "PhenomXPHMThresholdMband": 0.0}
        if model.modes:
            arguments |= {"mode_array": model.signed_modes, "maximum_frequency": frequencies[-1] + 1}
        plain = bilby.gw.source.lal_binary_neutron_star(self.frequency_array, **row(binary, 0), **arguments)
        return np.array([[plain["plus"][bins], plain["cross"][bins]]]) * factor


def exact_likelihood(event: Event, multibanded: bool = False) -> Any:
    """bilby's plain likelihood and waveform. They share with the fast ones only npexp's factors for matter.

    If `multibanded`, LAL interpolates the higher harmonics, as it does by default.
    """
    return bilby.gw.GravitationalWaveTransient(interferometers(event), _GridGenerator(event, multibanded))


def exact_ln_likelihood(event: Event, samples: Columns, multibanded: bool = False) -> Array:
    """The log likelihood ratio to noise."""
    likelihood = exact_likelihood(event, multibanded)
    return np.array([likelihood.log_likelihood_ratio(row(samples, i)) for i in range(len(samples["mass_1"]))])


def exact_signal(event: Event, parameters: dict[str, float]) -> Array:
    """[detector, frequency], with no calibration error."""
    likelihood = exact_likelihood(replace(event, calibration=np.zeros(0)))
    polarisations = likelihood.waveform_generator.frequency_domain_strain(parameters)
    responses = [detector.get_detector_response(polarisations, parameters) for detector in likelihood.interferometers]
    return np.array(responses)[:, event.segment.bins]


class _SequenceGenerator(_Generator):
    """Waveforms at the multiband frequencies, with the same time origin as everywhere else."""

    def __init__(self, event: Event) -> None:
        super().__init__(event)
        self._window, orders = event.chirp_mass, [harmonic.order for harmonic in self.waveform.harmonics]
        self.highest_mode = max(orders) if self.waveform.model.orders else _HIGHEST_MODE

    @cached_property
    def _band(self) -> SparseBand:
        return SparseBand.of(self.waveform_arguments["frequencies"], self._window, self.highest_mode)

    def frequency_domain_strain(self, parameters: dict[str, float]) -> Columns | None:
        binary = one_row({name: parameters[name] for name in PARAMETERS})
        plus, cross = self._band.evaluated(lambda frequencies: self.waveform.polarisations(binary, frequencies)[0])
        return None if np.isnan(plus[0]) else {"plus": plus, "cross": cross}


def multiband_likelihood(event: Event, time_prior: Any, marginalise_phase: bool) -> Any:
    generator = _SequenceGenerator(event)
    return bilby.gw.likelihood.MBGravitationalWaveTransient(
        interferometers(event),
        generator,
        reference_chirp_mass=event.chirp_mass[0],
        highest_mode=generator.highest_mode,
        priors=bilby.core.prior.PriorDict(
            {"geocent_time": time_prior, "phase": bilby.core.prior.Uniform(0, 2 * np.pi)}
        ),
        phase_marginalization=marginalise_phase,
    )
