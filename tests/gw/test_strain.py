import bilby
import numpy as np
import pytest
from cases import noise_event
from gwpy.timeseries import TimeSeries

from npexp.errors import InputError
from npexp.gw.event import Segment
from npexp.gw.glitches import check_whitening
from npexp.gw.noise import read_psd
from npexp.gw.strain import Strain

SEGMENT = Segment(1002, 8, 30.03, 500)


def read_strain(path, segment, detector):
    return Strain.read([path], detector).spectrum(segment)


def strain_file(folder, samples, rate=2048):
    TimeSeries(samples, t0=1000, sample_rate=rate, name="L1:STRAIN").write(folder / "strain.hdf5", overwrite=True)
    return folder / "strain.hdf5"


def test_conditioning_is_bilbys(data):
    path, segment = data / "strain/GW230529/L-L1_GWOSC_4KHZ_R1-1369419303-32.hdf5", Segment(1369419305, 16, 39, 1600)
    detector = bilby.gw.detector.get_empty_interferometer("L1")
    detector.strain_data.roll_off = 0.4
    detector.strain_data.set_from_gwpy_timeseries(
        TimeSeries.read(path, format="hdf5.gwosc").crop(1369419305, 1369419321)
    )
    np.testing.assert_allclose(
        read_strain(path, segment, "L1"), detector.frequency_domain_strain[segment.bins], rtol=1e-9
    )
    with pytest.raises(InputError, match="strain of L1, but is given for H1"):
        read_strain(path, segment, "H1")


@pytest.mark.parametrize(("rate", "start"), [(2048, 1002), (4096, 1002), (2048, 1002.0002)])
def test_a_pulse_keeps_its_time_at_any_rate_and_start(tmp_path, rate, start):
    segment, width = Segment(start, 8, 30, 500), 1e-3
    path = strain_file(tmp_path, 1e-30 + np.exp(-(((np.arange(12 * rate) / rate - 5) / width) ** 2) / 2), rate)
    f = segment.frequencies
    expected = width * np.sqrt(2 * np.pi) * np.exp(-2 * (np.pi * f * width) ** 2 - 2j * np.pi * f * (1005 - start))
    np.testing.assert_allclose(read_strain(path, segment, "L1"), expected, rtol=1e-6)


@pytest.mark.parametrize("hole", [np.nan, 0.0])
def test_gaps_matter_only_inside_the_segment(tmp_path, hole):
    samples = np.random.default_rng(0).normal(size=12 * 2048)
    samples[:100] = hole
    assert np.isfinite(read_strain(strain_file(tmp_path, samples), SEGMENT, "L1")).all()
    samples[5 * 2048 : 6 * 2048] = hole
    with pytest.raises(InputError, match=r"gap .* 1005\.0"):
        read_strain(strain_file(tmp_path, samples), SEGMENT, "L1")


@pytest.mark.parametrize(
    ("segment", "message"), [(Segment(1006, 8, 30, 500), "outside the strain"), (Segment(1002, 8, 30, 1100), "Nyquist")]
)
def test_segments_that_the_file_cannot_give(tmp_path, segment, message):
    with pytest.raises(InputError, match=message):
        read_strain(strain_file(tmp_path, np.ones(12 * 2048)), segment, "L1")


@pytest.mark.parametrize(
    ("rows", "message"),
    [("40 1\n600 1", "short of the band"), ("20 1\n100 0\n600 1", "line 2"), ("20 1\n20 2\n600 1", "twice")],
)
def test_bad_spectra(tmp_path, rows, message):
    (tmp_path / "psd.txt").write_text(rows)
    with pytest.raises(InputError, match=message):
        read_psd(tmp_path / "psd.txt", SEGMENT)


def test_spectra_in_any_order_with_zeros_outside_the_band(tmp_path):
    (tmp_path / "asd.csv").write_text("ASD,Frequency\n3e-23,600\n1e-23,20\n1e-23,20\n0,0\n")
    expected = 1e-46 * (1 + 8 * (SEGMENT.frequencies - 20) / 580)
    np.testing.assert_allclose(read_psd(tmp_path / "asd.csv", SEGMENT, amplitude=True), expected)


def test_simulated_noise_has_its_spectrum_and_an_asd_is_not_taken_for_a_psd():
    event = noise_event(duration=64)
    power = 2 * np.abs(event.strain) ** 2 / event.psd / 64
    assert power.mean() == pytest.approx(1, abs=4 / np.sqrt(power.size))
    check_whitening(event.strain[0], event.psd[0], event.segment, "H1", event.trigger_time)
    with pytest.raises(InputError, match="one-sided"):
        check_whitening(event.strain[0], event.psd[0] / 2, event.segment, "H1", event.trigger_time)
    with pytest.raises(InputError, match="asd"):
        check_whitening(event.strain[0], np.sqrt(event.psd[0]), event.segment, "H1", event.trigger_time)


def test_a_signal_longer_than_its_segment_is_refused():
    with pytest.raises(InputError, match=r"raise event\.minimum_frequency to 90"):
        noise_event(band=(40, 800))
