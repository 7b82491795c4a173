"""XP_matter against LAL's own models, through bilby's calls of them."""

import ctypes
from dataclasses import replace

import numpy as np
import pytest
from cases import INJECTION, noise_event

from npexp.arrays import one_row
from npexp.errors import InputError
from npexp.gw.bilby_likelihoods import exact_signal
from npexp.gw.disruption import disruption_factor
from npexp.gw.model import Model
from npexp.inference.problem import Problem
from npexp.priors.common import CommonPriors
from npexp.priors.sources import Source
from npexp.priors.uninformed import UninformedPrior

EVENT = noise_event(("H1",), duration=32, band=(40, 1600), chirp_mass=(1.2, 1.3))
PRECESSING = {"a_1": 0.37, "tilt_1": 1.0, "a_2": 0.2, "tilt_2": 2.0, "phi_12": 1.5, "phi_jl": 0.7}


def signal(waveform, **changes):
    return exact_signal(replace(EVENT, waveform=waveform), INJECTION | {"geocent_time": EVENT.trigger_time} | changes)[
        0
    ]


def mismatch(first, second):
    """At the best time and phase."""
    first, second = (values / np.sqrt(EVENT.psd[0]) for values in (first, second))
    overlap = np.abs(np.fft.fft(first * second.conj(), 2**22)).max()
    return 1 - overlap / np.linalg.norm(first) / np.linalg.norm(second)


@pytest.mark.parametrize(
    ("model", "binary"),
    [
        ("IMRPhenomXP_NRTidalv3", {}),
        ("IMRPhenomXP_NRTidalv3", {"lambda_2": 0.0}),
        ("IMRPhenomXP", {"mass_1": 24.4, "mass_2": 2.7, "lambda_1": 0.0, "lambda_2": 0.0}),
    ],
)
def test_it_is_lals_model_for_stars_and_for_holes(model, binary):
    np.testing.assert_array_equal(signal("XP_matter", **PRECESSING, **binary), signal(model, **PRECESSING, **binary))


@pytest.mark.parametrize(("hole", "spin", "tide"), [(3.0, 0.0, 800.0), (5.0, 0.5, 1500.0), (9.0, 0.2, 300.0)])
def test_a_hole_with_a_star_is_as_near_lals_model_as_without_matter(hole, spin, tide):
    binary = {"mass_1": hole, "mass_2": 1.4, "a_1": spin, "lambda_1": 0.0}
    with_star, without = (
        mismatch(signal("XP_matter", **binary, lambda_2=own), signal("IMRPhenomNSBH", **binary, lambda_2=own))
        for own in (tide, 0.0)
    )
    assert with_star < min(1.2 * without, 1.5e-3)
    ours, plain = (signal("XP_matter", **binary, lambda_2=own) for own in (tide, 0.0))
    theirs, their_plain = (signal("IMRPhenomNSBH", **binary, lambda_2=own) for own in (tide, 0.0))
    inspiral = EVENT.segment.frequencies < 800
    np.testing.assert_allclose(abs(ours / plain)[inspiral], abs(theirs / their_plain)[inspiral], rtol=1e-4)


@pytest.mark.parametrize("model", ["XP_matter", "IMRPhenomNSBH"])
def test_the_tidal_phase_goes_on_beyond_lals_limit(model):
    binary, waveform = INJECTION | {"mass_1": 4.0, "mass_2": 1.1, "lambda_1": 0.0}, replace(EVENT, waveform=model)
    frequencies = np.array([100.0, 200.0, 300.0])
    below, at, above = (
        Model.of(waveform).polarisations(one_row(binary | {"lambda_2": tide}), frequencies)[0, 0]
        for tide in (4800.0, 5000.0, 5200.0)
    )
    np.testing.assert_allclose(abs(above), abs(at), rtol=1e-9)
    # Apart from a shift in time and phase, which the remnant's mass sets.
    assert np.diff(np.angle(above / at), 2) == pytest.approx(np.diff(np.angle(at / below), 2), rel=0.02)


def test_every_binary_of_the_defaults_has_a_waveform_and_no_limit_leaves_a_step():
    rng, waveform, frequencies = np.random.default_rng(0), Model.of(EVENT), np.geomspace(20, 1600, 60)
    star = rng.uniform(0.9, 8, 500)
    binaries = {name: np.full(500, value) for name, value in (INJECTION | PRECESSING).items()} | {
        "mass_1": star * np.exp(rng.uniform(0, np.log(120), 500)),
        "mass_2": star,
        "a_1": rng.uniform(0, 0.99, 500),
        "tilt_1": rng.uniform(0, np.pi, 500),
        "lambda_1": np.zeros(500),
        "lambda_2": np.exp(rng.uniform(0, 9.5, 500)),
    }
    assert np.isfinite(waveform.polarisations(binaries, frequencies)).all()
    binary = INJECTION | {"mass_1": 6.0, "lambda_1": 0.0}
    below, above = (waveform.polarisations(one_row(binary | {"mass_2": m}), frequencies) for m in (3 - 1e-9, 3 + 1e-9))
    np.testing.assert_allclose(below, above, atol=1e-5 * abs(below).max())


def test_a_model_that_cannot_serve_gives_its_true_cause(capfd):
    event, bns = replace(EVENT, waveform="IMRPhenomNSBH"), Source("bns")
    common = CommonPriors.build(bns, event.trigger_time, event.luminosity_distance)
    with pytest.raises(InputError, match="cannot serve source=bns"):
        Problem(event, UninformedPrior(bns, event.chirp_mass), common)
    waveform, heavy = Model.of(event), one_row(INJECTION | {"mass_1": 6.0, "mass_2": 3.5})
    assert waveform.tidal and np.isnan(waveform.polarisations(heavy, np.array([50.0]))).all()
    assert "3 solar masses" in waveform.failure(heavy, np.array([50.0]))
    with pytest.raises(InputError, match=r"SEOBNRv4ROM.*LAL_DATA_PATH"):
        Model.of(replace(EVENT, waveform="SEOBNRv4_ROM_NRTidalv2_NSBH"))
    assert "XLAL" not in capfd.readouterr().err


def test_nearly_equal_masses_print_nothing(capfd):
    mass_1 = 1.4 * (1 + np.geomspace(1e-16, 1e-7, 200))
    binaries = {name: np.full(200, value) for name, value in INJECTION.items()} | {"mass_1": mass_1}
    assert np.isfinite(disruption_factor(binaries | {"mass_2": np.full(200, 1.4)}, np.geomspace(20, 900, 9), 20)).all()
    ctypes.CDLL(None).fflush(None)
    assert capfd.readouterr() == ("", "")
