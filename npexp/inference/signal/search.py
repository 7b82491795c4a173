"""A small matched-filter search: a measure of loudness that depends on the data alone."""

from dataclasses import replace

import lal
import numpy as np
from scipy.ndimage import maximum_filter1d
from scipy.stats import qmc

from npexp.arrays import Array, Columns
from npexp.gw.event import XP_MATTER, Event
from npexp.gw.glitches import LOUD, NEAR_MERGER, glitch_error, whitened
from npexp.gw.heterodyne import Heterodyne
from npexp.gw.model import PARAMETERS, Model
from npexp.gw.nodes import COARSE
from npexp.priors.binary import chirp_mass_per_mass_1

_BANK, _ROUNDS, _PER_ROUND, _KEPT = 1024, 5, 256, 16
_HETERODYNE_DRAWS = 32
_LOWEST_MASS_RATIO, _LARGEST_SPIN = 0.2, 0.7
_EXPLAINED = 0.7
"""Of the excess energy."""


def search(event: Event, times: tuple[float, float]) -> tuple[float, float]:
    """The largest coincident SNR of the two best detectors in these GPS times, which is about 6 in noise, and its time.

    A fixed bank of aligned-spin templates covers the chirp-mass window, and its best members are then refined by
    differential evolution. No template precesses or has tides.
    """
    event, rng = replace(event, waveform=XP_MATTER), np.random.default_rng(0)
    unit = qmc.Sobol(3, rng=rng).random(_BANK)
    reach = (times[0] - event.trigger_time - COARSE.largest_lag, times[1] - event.trigger_time + COARSE.largest_lag)
    heterodyne = Heterodyne.around(event, _templates(event, unit[:_HETERODYNE_DRAWS]), reach, COARSE)
    best = np.argsort(-event.sensitivity.sum(axis=1), kind="stable")[:2]
    sites = np.array([lal.cached_detector_by_prefix[event.detectors[i]].location for i in best])
    travel = np.ceil(np.linalg.norm(sites - sites[0], axis=1) / lal.C_SI / heterodyne.time_step).astype(int)

    def peaks(unit: Array) -> Array:
        """[template, squared SNR or time]."""
        series, _, norms, lags, _ = heterodyne.inner_products(_templates(event, unit))
        spline = series[0][:, 0, best]  # the coefficients of a cubic B-spline
        overlap = (spline[..., :-2] + 4 * spline[..., 1:-1] + spline[..., 2:]) / 6
        power = np.nan_to_num(np.abs(overlap) ** 2 / norms[:, 0, 0, best, None].real)
        coincident = [maximum_filter1d(power[:, i], 2 * steps + 1) for i, steps in enumerate(travel)]
        total = np.sum(coincident, axis=0)
        return np.column_stack([total.max(axis=1), (total.argmax(axis=1) + 1) * heterodyne.time_step - lags])

    found = np.vstack([peaks(part) for part in np.split(unit, _BANK // _PER_ROUND)])
    for _ in range(_ROUNDS):
        kept = np.argsort(found[:, 0])[-_KEPT:]
        start, ahead, behind = unit[kept][rng.integers(_KEPT, size=(3, _PER_ROUND))]
        trials = np.clip(start + rng.random((_PER_ROUND, 1)) * (ahead - behind), 0, 1)
        unit, found = np.vstack([unit[kept], trials]), np.vstack([found[kept], peaks(trials)])
    squared_snr, time = found[found[:, 0].argmax()]
    return float(np.sqrt(squared_snr)), float(event.trigger_time + heterodyne.first_time + time)


def check_merger(event: Event) -> None:
    """Loud whitened strain near the trigger must be what a template of the chirp-mass window can explain."""
    for i, name in enumerate(event.detectors):
        times, series = whitened(event.strain[i], event.psd[i], event.segment)
        near = np.abs(times - event.trigger_time) < NEAR_MERGER
        peak = np.flatnonzero(near)[np.argmax(np.abs(series[near]))]
        if abs(series[peak]) < LOUD:
            continue
        own = {"strain": event.strain[[i]], "psd": event.psd[[i]], "calibration": np.zeros(0)}
        alone = replace(event, detectors=(name,), waveform=XP_MATTER, **own)  # type: ignore[arg-type]
        snr = search(alone, (event.trigger_time - NEAR_MERGER, event.trigger_time + NEAR_MERGER))[0]
        template = _white_template(alone)
        explained = snr**2 * np.square(template).sum() > _EXPLAINED * np.sum(series[near] ** 2 - 1)
        if not (explained and abs(series[peak]) < LOUD / 2 + 2 * snr * np.abs(template).max()):
            why = "It is at the merger, where inpainting would take the signal with it."
            raise glitch_error(name, times[peak], abs(series[peak]), why)


def _white_template(event: Event) -> Array:
    """The window's heaviest binary at an SNR of one, in units of the noise's standard deviation."""
    plus = Model.of(event).polarisations(_templates(event, np.array([[1.0, 1.0, 0.5]])), event.segment.frequencies)
    plus = plus[0, 0] / np.sqrt(4 / event.segment.duration * np.sum(np.abs(plus[0, 0]) ** 2 / event.psd[0]))
    return whitened(plus, event.psd[0], event.segment)[1]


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
