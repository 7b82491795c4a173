import numpy as np
import pytest
from cases import noise_event
from gwpy.timeseries import TimeSeries

from npexp.errors import InputError
from npexp.gw.event import Segment
from npexp.gw.glitches import check_whitening, inpaint, whitened
from npexp.gw.noise import read_psd
from npexp.gw.open_data import local_files
from npexp.gw.psd_estimation import estimate_psd
from npexp.gw.strain import Strain

GLITCH = 1187008881.388


def coloured(seconds, rate=2048):
    """Noise whose PSD falls as 1 + (60/f)⁴, with a line at 120 Hz."""
    frequencies = np.fft.rfftfreq(seconds * rate, 1 / rate)
    white = np.fft.rfft(np.random.default_rng(0).normal(size=seconds * rate)) * np.sqrt(rate / 2)
    line = 10 * np.sin(2 * np.pi * 120 * np.arange(seconds * rate) / rate)
    return np.fft.irfft(white * np.sqrt(1 + (60 / np.maximum(frequencies, 10)) ** 4)) + line


@pytest.mark.parametrize(("start", "origin", "scatter"), [(1280, "before the segment", 0.06), (1002, "around", 0.15)])
def test_an_estimated_psd_is_unbiased_keeps_lines_and_ignores_a_glitch(start, origin, scatter):
    samples = coloured(300)
    samples[20 * 2048] += 1e5
    segment = Segment(start, 16, 30, 800)
    psd, note = estimate_psd(Strain(samples, 1000, 2048, "noise"), segment, 256 if start > 1100 else 32)
    f = segment.frequencies
    ratio = (psd / (1 + (60 / f) ** 4))[np.abs(f - 120) > 5]
    assert origin in note and ratio.mean() == pytest.approx(1, abs=0.03) and ratio.std() < scatter
    assert psd[np.abs(f - 120) < 5].sum() / 16 == pytest.approx(10**2 / 2 + 10.6, rel=0.1)


def test_a_segment_may_span_two_files_of_different_rates(tmp_path):
    def pulses(start, end, rate):
        times = np.arange(start, end, 1 / rate)
        samples = 1e-30 + sum(np.exp(-(((times - peak) / 2e-3) ** 2) / 2) for peak in (1004, 1008))
        TimeSeries(samples, t0=start, sample_rate=rate, name="L1:STRAIN").write(tmp_path / f"{start}-{end}.hdf5")
        return tmp_path / f"{start}-{end}.hdf5"

    segment = Segment(1002, 8, 30, 200)
    whole = Strain.read([pulses(1000, 1012, 2048)], "L1").spectrum(segment)
    joined = Strain.read([pulses(1006, 1012, 4096), pulses(1000, 1006, 2048)], "L1").spectrum(segment)
    np.testing.assert_allclose(joined, whole, atol=3e-3 * np.abs(whole).max())
    with pytest.raises(InputError, match=r"gap .* 1006\.0"):
        Strain.read([tmp_path / "1000-1006.hdf5", pulses(1007, 1012, 2048)], "L1").spectrum(segment)


def test_whatever_is_in_a_hole_has_no_effect():
    event = noise_event(("L1",), duration=8)
    segment, time = event.segment, event.trigger_time - 3
    glitch = 1e-21 * np.exp(-2j * np.pi * segment.frequencies * 4) * np.exp(-((segment.frequencies / 300) ** 2))
    with pytest.raises(InputError, match=rf"glitch at GPS {time - 0.005:.1f}|glitch at GPS {time - 1:.0f}\.99"):
        check_whitening(event.strain[0] + glitch, event.psd[0], segment, "L1", event.trigger_time)
    clean, dirty = (
        inpaint(event.strain[0] + extra, event.psd[0], segment, [(time - 0.1, time + 0.1)]) for extra in (0, glitch)
    )
    assert np.abs(whitened(dirty - clean, event.psd[0], segment)[1]).max() < 0.1


def test_gw170817s_glitch_stops_the_run_and_inpainting_matches_the_reference(data):
    segment = Segment(1187008869, 16, 54, 1600)
    psd = read_psd(data / "reference/GW170817_L1_psd.txt", segment)
    raw, theirs = (
        Strain.read([data / name], "L1").spectrum(segment)
        for name in (
            "strain/GW170817/L-L1_GWOSC_4KHZ_R1-1187008867-32.hdf5",
            "reference/L-L1_INPAINTED-1187008867-32.hdf5",
        )
    )
    with pytest.raises(InputError, match=r"GPS 1187008881\.3.*L1\.glitches"):
        check_whitening(raw, psd, segment, "L1", 1187008882.43)
    ours = inpaint(raw, psd, segment, [(GLITCH - 0.1, GLITCH + 0.1)])
    check_whitening(ours, psd, segment, "L1", 1187008882.43)
    times, difference = whitened(ours - theirs, psd, segment)
    assert np.sqrt(np.mean(difference[np.abs(times - GLITCH) > 0.15] ** 2)) < 0.05


def test_local_files_are_of_one_release_that_covers_the_segment(tmp_path):
    names = [
        "L-L1_GWOSC_4KHZ_R1-4090-32.hdf5",
        "L-L1_GWOSC_O2_4KHZ_R1-0-4096.hdf5",
        "L-L1_GWOSC_O2_4KHZ_R1-4096-4096.hdf5",
        "L-L1_GWOSC_O2_4KHZ_R1-8192-4096.hdf5",
        "H-H1_GWOSC_O2_4KHZ_R1-4096-4096.hdf5",
    ]
    for name in names:
        (tmp_path / name).touch()
    assert [path.name for path in local_files(tmp_path, "L1", (4092, 4108), (3000, 4108))] == names[1:3]
    assert local_files(tmp_path, "H1", (4092, 4108), (3000, 4108)) == []
