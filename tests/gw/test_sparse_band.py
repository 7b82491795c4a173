from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from cases import SEED, noise_event

from npexp.arrays import select
from npexp.gw.noise import design_psd
from npexp.gw.sparse_band import SparseBand
from npexp.gw.waveform import Waveform
from npexp.priors.binary import chirp_mass_per_mass_1


@pytest.mark.parametrize(
    ("model", "chirp_mass", "lowest_ratio", "tides"),
    [
        ("IMRPhenomXP_NRTidalv3", 1.5, 0.4, (5000, 5000)),
        ("IMRPhenomPv2_NRTidalv2", 1.2, 0.4, (5000, 5000)),
        ("XPHM_matter", 3.0, 0.05, (0, 3000)),
        ("XPHM_matter", 25.0, 0.05, (0, 0)),
    ],
)
def test_the_interpolated_waveform_is_lals(model, chirp_mass, lowest_ratio, tides):
    window, rng, count = (0.98 * chirp_mass, 1.02 * chirp_mass), np.random.default_rng(SEED), 20
    event = replace(noise_event(("L1",), 4, (100 if chirp_mass < 10 else 20, 1600), window), waveform=model)
    waveform, frequencies, q = Waveform.of(event), event.segment.frequencies, rng.uniform(lowest_ratio, 1, count) ** 2
    q = np.maximum(q, lowest_ratio)
    first = chirp_mass / chirp_mass_per_mass_1(q)
    binaries = {"mass_1": first, "mass_2": q * first, "luminosity_distance": np.full(count, 100.0)}
    for body, largest in enumerate(tides, 1):
        binaries[f"lambda_{body}"] = rng.uniform(0, largest, count)
        binaries[f"a_{body}"] = rng.uniform(0, 0.4 if largest else 0.99, count)
    binaries |= {
        name: rng.uniform(0, 3, count) for name in ("tilt_1", "tilt_2", "phi_12", "phi_jl", "theta_jn", "phase")
    }
    band = SparseBand.of(frequencies, window, max(harmonic.order for harmonic in waveform.harmonics))
    exact = waveform.polarisations(binaries, frequencies)
    each = (partial(waveform.polarisations, select(binaries, [row])) for row in range(count))
    found = np.array([band.evaluated(lambda asked, own=own: own(asked)[0]) for own in each])
    power = [
        (abs(own) ** 2 / design_psd("aLIGO_O4_high_asd", event.segment)).sum(axis=(1, 2))
        for own in (found - exact, exact)
    ]
    # At an SNR of 30, that would move ln L by 0.03.
    assert np.sqrt(power[0] / power[1]).max() < 1e-3
    assert len(band.asked) < (0.6 if chirp_mass < 10 else 1.01) * len(frequencies)
