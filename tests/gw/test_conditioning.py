import numpy as np
import pytest
from cases import INJECTION, noise_event
from gwpy.timeseries import TimeSeries
from scipy.signal import butter, sosfiltfilt

from npexp.errors import InputError
from npexp.gw.event import Event, Segment
from npexp.gw.filters import check_unfiltered
from npexp.gw.glitches import check_whitening, inpaint, whitened, without_glitches
from npexp.gw.noise import read_psd
from npexp.gw.open_data import local_files
from npexp.gw.psd_estimation import estimate_psd
from npexp.gw.simulation import inject
from npexp.gw.strain import Strain
from npexp.inference.signal.search import check_merger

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
    assert local_files(tmp_path, "L1", (4092, 4108), (3000, 4108), 16384) == []
    (fast := tmp_path / "L-L1_GWOSC_16KHZ_R1-4090-32.hdf5").touch()
    assert local_files(tmp_path, "L1", (4092, 4108), (3000, 4108), 16384) == [fast]


def test_the_noise_is_estimated_from_what_is_there():
    samples, segment = coloured(300), Segment(1280, 16, 30, 800)
    samples[40 * 2048 : 190 * 2048] = np.nan
    psd, note = estimate_psd(Strain(samples, 1000, 2048, "noise"), segment, 1024)
    ratio = (psd / (1 + (60 / segment.frequencies) ** 4))[np.abs(segment.frequencies - 120) > 5]
    assert "130 s before" in note and ratio.mean() == pytest.approx(1, abs=0.03)


def test_o4s_low_frequencies_do_not_leak_and_the_band_is_untouched(data):
    strain, peaks = Strain.read([data / "strain/GW230529/L-L1_GWOSC_4KHZ_R1-1369419303-32.hdf5"], "L1"), []
    for start in range(25):
        segment = Segment(strain.start_time + start, 8, 20, 400)
        psd, cut, filtered = (
            estimate_psd(strain, segment, 1024)[0],
            strain.spectrum(segment),
            strain.spectrum(segment, True),
        )
        peaks.append([np.abs(whitened(own, psd, segment)[1]).max() for own in (cut, filtered)])
    assert np.max(peaks, axis=0)[0] > 9 > 5.5 > np.max(peaks, axis=0)[1]
    pulse = Strain(np.eye(1, len(strain.samples), 28 * 4096)[0], strain.start_time, 4096, "a pulse")
    np.testing.assert_allclose(pulse.spectrum(segment, True), pulse.spectrum(segment), rtol=2e-4)


@pytest.mark.parametrize(
    ("file", "time"),
    [
        ("noise/H-H1_NOISE_1KHZ-1241852015-102.hdf5", 1241852049.1),
        ("noise/L-L1_NOISE_1KHZ-1241852015-102.hdf5", 1241852052.8),
        ("noise/L-L1_NOISE_1KHZ-1257296796-102.hdf5", 1257296877.5),
        ("GW170817/L-L1_GWOSC_4KHZ_R1-1187008867-32.hdf5", GLITCH),
    ],
)
def test_real_glitches_are_inpainted_unless_they_are_at_the_merger(data, file, time):
    path = data / "strain" / file
    strain, segment = Strain.read([path], name := path.name[2:4]), Segment(int(time) - 8, 16, 24, 400)
    psd, spectrum = estimate_psd(strain, segment, 1024)[0], strain.spectrum(segment, True)
    cleaned, holes = without_glitches(spectrum, psd, segment, time + 4, [], 0.1)
    assert any(low < time < high for low, high in holes) and np.abs(whitened(cleaned, psd, segment)[1]).max() < 9
    event = Event("glitch", time, segment, (name,), spectrum[None], psd[None], (6.0, 6.3), (1, 100), 24)
    with pytest.raises(InputError, match="at the merger"):
        check_merger(event)


@pytest.mark.parametrize(("masses", "distance"), [((1.45, 1.32), 1.5), ((9.0, 1.6), 12.0), ((36.0, 29.0), 90.0)])
def test_a_loud_signal_is_no_glitch(masses, distance):
    chirp_mass = np.prod(masses) ** 0.6 / sum(masses) ** 0.2
    band = (60 if chirp_mass < 2 else 30, 800)
    noise = noise_event(("L1",), 16, band, (0.99 * chirp_mass, 1.01 * chirp_mass))
    binary = {"mass_1": masses[0], "mass_2": masses[1], "luminosity_distance": distance}
    event = inject(noise, INJECTION | binary | ({"lambda_1": 0.0, "lambda_2": 0.0} if chirp_mass > 2 else {}))
    assert np.abs(whitened(event.strain[0], event.psd[0], event.segment)[1]).max() > 15
    assert without_glitches(event.strain[0], event.psd[0], event.segment, event.trigger_time, [], 0.1)[1] == []
    check_merger(event)


@pytest.mark.parametrize("name", ["H1", "L1"])
def test_a_users_resampled_strain_ends_where_its_filter_begins(data, name):
    strain = Strain.read([data / f"strain/GW190814/{name[0]}-{name}_GW190814_1KHZ-1249852249-16.hdf5"], name)
    check_unfiltered(strain, Segment(1249852249, 10, 20, 400))
    for top in (450, 512):
        with pytest.raises(InputError, match=r"filtered above about 4[0-4]\d Hz"):
            check_unfiltered(strain, Segment(1249852249, 10, 20, top))


@pytest.mark.parametrize(("kind", "corner", "message"), [("lowpass", 600, "above"), ("highpass", 50, "below")])
def test_any_filter_in_the_band_is_found(kind, corner, message):
    segment, samples = Segment(1008, 8, 30, 800), coloured(32)
    check_unfiltered(Strain(samples, 1000, 2048, "noise"), segment)
    filtered = sosfiltfilt(butter(8, corner, kind, fs=2048, output="sos"), samples)
    with pytest.raises(InputError, match=f"filtered {message}"):
        check_unfiltered(Strain(filtered, 1000, 2048, "noise"), segment)


def test_a_virgo_frame_with_one_channel_needs_no_name(tmp_path):
    samples = np.random.default_rng(0).normal(size=4096)
    TimeSeries(samples, t0=1000, sample_rate=1024, name="V1:Hrec_hoft_16384Hz").write(tmp_path / "virgo.gwf")
    np.testing.assert_array_equal(Strain.read([tmp_path / "virgo.gwf"], "V1").samples, samples)
