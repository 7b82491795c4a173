"""An event as bilby sees it: its exact and multiband likelihoods."""

from dataclasses import replace
from typing import Any

import bilby
import numpy as np

from npexp.arrays import Array, Columns, one_row, row
from npexp.gw.calibration import NODES, PREFIX, Calibration
from npexp.gw.event import Event
from npexp.gw.waveform import PARAMETERS, Waveform


def interferometers(event: Event) -> Any:
    segment, rate = event.segment, 2 * Waveform.of(event).top_frequency
    network = bilby.gw.detector.InterferometerList(list(event.detectors))
    for detector, strain, psd in zip(network, event.strain, event.psd, strict=True):
        padded = np.zeros(round(rate * segment.duration / 2) + 1, complex)
        padded[segment.bins] = strain
        detector.set_strain_data_from_frequency_domain_strain(
            padded, sampling_frequency=rate, duration=segment.duration, start_time=segment.start_time
        )
        detector.minimum_frequency, detector.maximum_frequency = segment.frequencies[[0, -1]]
        detector.power_spectral_density = bilby.gw.detector.PowerSpectralDensity(
            frequency_array=segment.frequencies, psd_array=psd
        )
    for i in Calibration(event).detectors:
        network[i].calibration_model = bilby.gw.calibration.CubicSpline(
            f"{PREFIX}{event.detectors[i]}_", *segment.frequencies[[0, -1]], NODES
        )
    return network


def _generator_settings(event: Event) -> dict[str, Any]:
    waveform = Waveform.of(event)
    return {
        "duration": event.segment.duration,
        "sampling_frequency": 2 * waveform.top_frequency,
        "frequency_domain_source_model": bilby.gw.source.lal_binary_neutron_star,
        "parameter_conversion": bilby.gw.conversion.convert_to_lal_binary_neutron_star_parameters,
        "waveform_arguments": {
            "waveform_approximant": waveform.approximant,
            "reference_frequency": waveform.reference_frequency,
            "minimum_frequency": event.segment.frequencies[0],
            # On an even grid LAL interpolates the precession angles, to about 1e-3 rad, unless these are zero.
            "PhenomXHMThresholdMband": 0.0,
            "PhenomXPHMThresholdMband": 0.0,
        },
    }


class _GridGenerator(bilby.gw.WaveformGenerator):
    """bilby's own call of LAL on the whole grid, times any factor for matter."""

    def __init__(self, event: Event) -> None:
        super().__init__(**_generator_settings(event))
        self.waveform, self.segment = Waveform.of(event), event.segment

    def frequency_domain_strain(self, parameters: dict[str, float]) -> Columns | None:
        binary, factor = self.waveform.split(one_row(parameters), self.segment.frequencies)
        self.waveform_arguments["waveform_approximant"] = str(self.waveform.lal_models(binary)[0])
        plain = super().frequency_domain_strain(row(binary, 0))
        if plain is None:
            return None
        on_grid = np.ones(len(self.frequency_array), complex)
        on_grid[self.segment.bins] = factor[0]
        return {name: values * on_grid for name, values in plain.items()}


def exact_likelihood(event: Event) -> Any:
    """bilby's plain likelihood and waveform. They share with the fast ones only the factor for a disrupted star."""
    return bilby.gw.GravitationalWaveTransient(interferometers(event), _GridGenerator(event))


def exact_ln_likelihood(event: Event, samples: Columns) -> Array:
    """The log likelihood ratio to noise."""
    likelihood, samples = exact_likelihood(event), Waveform.of(event).restricted(samples)
    return np.array([likelihood.log_likelihood_ratio(row(samples, i)) for i in range(len(samples["mass_1"]))])


def exact_signal(event: Event, parameters: dict[str, float]) -> Array:
    """[detector, frequency], with no calibration error."""
    likelihood = exact_likelihood(replace(event, calibration=np.zeros(0)))
    parameters = row(Waveform.of(event).restricted(one_row(parameters)), 0)
    polarisations = likelihood.waveform_generator.frequency_domain_strain(parameters)
    responses = [detector.get_detector_response(polarisations, parameters) for detector in likelihood.interferometers]
    return np.array(responses)[:, event.segment.bins]


class _SequenceGenerator(bilby.gw.WaveformGenerator):
    """Waveforms at the multiband frequencies, with the same time origin as everywhere else."""

    def __init__(self, event: Event) -> None:
        super().__init__(**_generator_settings(event))
        self.waveform = Waveform.of(event)

    def frequency_domain_strain(self, parameters: dict[str, float]) -> Columns | None:
        binary = one_row({name: parameters[name] for name in PARAMETERS})
        plus, cross = self.waveform.polarisations(binary, self.waveform_arguments["frequencies"])[0]
        return None if np.isnan(plus[0]) else {"plus": plus, "cross": cross}


def multiband_likelihood(event: Event, time_prior: Any, marginalise_phase: bool) -> Any:
    return bilby.gw.likelihood.MBGravitationalWaveTransient(
        interferometers(event),
        _SequenceGenerator(event),
        reference_chirp_mass=event.chirp_mass[0],
        highest_mode=2 if Waveform.of(event).simple_phase else 4,
        priors=bilby.core.prior.PriorDict(
            {"geocent_time": time_prior, "phase": bilby.core.prior.Uniform(0, 2 * np.pi)}
        ),
        phase_marginalization=marginalise_phase,
    )
