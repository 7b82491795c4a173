"""Events by name, from a coinc.xml and from a bilby_pipe ini. GWOSC is out of reach here."""

import gzip
from pathlib import Path

import pytest

from npexp.errors import InputError
from npexp.workflow.inputs.arguments import config_of

CATALOGUE = """\
name,shortName,gps,version,mass_1_source,mass_2_source,luminosity_distance,chirp_mass_source,chirp_mass,redshift
GW200115_042309,GW200115-v1,1263097407.7,1,5.7,1.5,300,2.42,2.58,0.07
GW200115_042309,GW200115_042309-v2,1263097407.7,2,5.9,1.44,290,2.43,,0.06
GW190521,GW190521-v1,1242442967.4,1,85,66,5300,,,
GW190521_074359,GW190521_074359-v1,1242459857.4,1,,,,32.1,39.8,
GW190426_190642,GW190426_190642-v1,1240340820.6,1,,,,76,,0.73
GW190426_152155,GW190426_152155-v1,1240327333.3,1,,,,2.41,2.6,
GW190426_152155,GW190426_152155-v2,1240327333.3,2,,,,,,
200214_224526,200214_224526-v1,1265755544.5,1,,,,,,
"""
COINC = """<?xml version='1.0' encoding='utf-8'?>
<!DOCTYPE LIGO_LW SYSTEM "http://ldas-sw.ligo.caltech.edu/doc/ligolwAPI/html/ligolw_dtd.txt">
<LIGO_LW>
<Table Name="coinc_event:table"><Column Name="instruments" Type="lstring"/>
<Stream Name="coinc_event:table" Delimiter="," Type="Local">"H1,L1,V1"</Stream></Table>
<Table Name="sngl_inspiral:table"><Column Name="ifo" Type="lstring"/><Column Name="end_time" Type="int_4s"/>
<Column Name="end_time_ns" Type="int_4s"/><Column Name="mass1" Type="real_4"/><Column Name="mass2" Type="real_4"/>
<Column Name="mchirp" Type="real_4"/><Column Name="snr" Type="real_4"/><Column Name="event_id" Type="ilwd:char"/>
<Stream Name="sngl_inspiral:table" Delimiter="," Type="Local">
"H1",1263097407,740000000,6,1.6,0,6.9,"sngl_inspiral:event_id:0",
"L1",1263097407,744000000,6,1.6,0,8.6,"sngl_inspiral:event_id:1"
</Stream></Table>
</LIGO_LW>
"""
INI = """# A run
label = mine
trigger-time = 1263097407.74  # rough
detectors = [H1, L1]
duration=64
minimum_frequency = {H1: 20, L1: 25, waveform: 10}
sampling-frequency = 2048
injection = False
psd-dict = {'H1': 'psd.txt',
   L1: psd.txt}
data-dict = {H1: h.gwf}
channel-dict = {H1: DCS-CALIB_STRAIN, L1: GWOSC}
waveform-approximant = IMRPhenomXPHM
sampler-kwargs = {nlive: 1000, inner: {a: 1}}
prior-dict = {
  chirp-mass = bilby.gw.prior.UniformInComponentsChirpMass(minimum=2.5, maximum=2.7, name='chirp_mass'),
  mass_ratio = Uniform(minimum=0.1, maximum=1),
}
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("data/catalogues").mkdir(parents=True)
    Path("data/catalogues/events.csv").write_text(CATALOGUE)
    for time in (1263097407, 1242442967, 1242459857, 1240327333, 1265755544):
        for name in ("H-H1", "L-L1"):
            Path(f"data/{name}_GWOSC_O3_4KHZ_R1-{time - 2048}-4096.hdf5").touch()


def event(name, **keys):
    return config_of({"event": {"from": name, **keys}}).event


@pytest.mark.parametrize("name", ["GW200115", "gw200115", "Gw200115_042309", "200115", "GW200115_042309-v2"])
def test_any_spelling_gives_the_time_chirp_mass_detectors_and_a_segment_that_suits(name):
    found = event(name)
    assert (found.trigger_time, found.chirp_mass) == (1263097407.7, pytest.approx(2.43 * 1.06))
    assert (list(found.detectors), found.duration, found.described_by) == (["H1", "L1"], 64, None)


@pytest.mark.parametrize(
    ("name", "chirp_mass", "duration"),
    [("GW190521", 117, 8), ("GW190521_074359", 39.8, 8), ("GW190426_152155", 2.6, 64)],
)
def test_a_chirp_mass_comes_from_whatever_a_version_has(name, chirp_mass, duration):
    assert (event(name).chirp_mass, event(name).duration) == (pytest.approx(chirp_mass, rel=0.02), duration)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("GW190426", "any of GW190426_152155, GW190426_190642"),
        ("GW200116", "nearest names are GW200115_042309"),
        ("GW200214", "no chirp mass. Set event.chirp_mass"),
        ("GW190426_190642", "No strain of GW190426_190642"),
        ("absent.xml", "does not exist"),
    ],
)
def test_what_cannot_be_found_is_named(name, words):
    with pytest.raises(InputError, match=words):
        event(name)


def test_what_the_user_sets_wins():
    found = event("GW200214", chirp_mass=30, duration=128, detectors={"L1": {"glitches": [1.0]}})
    assert (found.chirp_mass, found.duration, list(found.detectors)) == (30, 128, ["H1", "L1"])
    assert found.detectors["L1"].glitches == [1.0] and list(event("GW200115", detectors={"L1": {}}).detectors) == ["L1"]
    Path("conf/event").mkdir(parents=True)
    Path("conf/event/GW200115.yaml").write_text("trigger_time: 5.0")
    assert config_of({"event": "GW200115"}, "conf").event.trigger_time == 5


def test_short_files_shorten_the_segment():
    Path("data/L-L1_GWOSC_O3_4KHZ_R1-1263095359-4096.hdf5").rename("data/L-L1_GWOSC_4KHZ_R1-1263097392-32.hdf5")
    assert event("GW200115").duration == 16 and "64 s would suit" in event("GW200115").notes[-1]


@pytest.mark.parametrize("name", ["GW170817", "GW170817_124104", "gw190425_081805", "GW230529_181500"])
def test_npexps_own_events_keep_their_files(name):
    assert event(name) == event(name[:8].lower())


def test_entries_of_a_list_take_names_too():
    (entry,) = config_of({"task": "constrain", "events": ["GW200115"]}).events
    assert (entry["name"], entry["duration"]) == ("GW200115", 64)


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: ("Events\n\n" + text.replace(",", ";").replace(".", ",").upper()).encode("utf-16"),
        lambda text: text.replace(",", "\t").replace("\n", "\r\n\t\t\r\n").encode("utf-8-sig"),
    ],
)
def test_an_export_as_a_spreadsheet_saves_it(saved):
    clean = event("GW200115")
    Path("data/catalogues/events.csv").write_bytes(saved(CATALOGUE))
    assert (event("GW200115").trigger_time, event("GW200115").chirp_mass) == (clean.trigger_time, clean.chirp_mass)
    Path("data/catalogues/events.csv").write_bytes(saved(CATALOGUE.replace("1263097407.7", "1.26E+09")))
    with pytest.raises(InputError, match="all its digits"):
        event("GW200115")


def test_every_event_of_gwoscs_export_is_found(data):
    from npexp.gw.catalogue import read_catalogue, versions_of

    catalogue = read_catalogue((data / "catalogues/gwosc_event-versions.csv").read_text(), "export")
    assert len(catalogue) == 182 and all(own in versions_of(own.name, catalogue) for own in catalogue)


@pytest.mark.parametrize("name", ["coinc.xml", "G1.xml.gz"])
def test_a_coinc_xml(name):
    Path(name).write_bytes(gzip.compress(COINC.encode()) if name.endswith("gz") else COINC.encode())
    found = event(name)
    assert (found.trigger_time, found.chirp_mass) == (1263097407.744, pytest.approx(2.589, abs=1e-3))
    assert (list(found.detectors), found.duration) == (["H1", "L1", "V1"], 64)
    Path(name).write_text(COINC[:500])
    with pytest.raises(InputError, match="cannot be read"):
        event(name)


def test_a_bilby_pipe_ini_and_what_is_not_used():
    Path("run").mkdir()
    Path("run/psd.txt").touch()
    Path("run/my.ini").write_text(INI)
    found = event("run/my.ini")
    assert (found.name, found.trigger_time, found.start_time, found.duration) == ("my", 1263097407.74, 1263097346, 64)
    assert (found.lowest_frequency, found.maximum_frequency, found.chirp_mass) == (25, 896, [2.5, 2.7])
    first, second = found.detectors.values()
    assert (first.strain, first.channel, second.strain, second.psd) == (
        ["h.gwf"],
        "H1:DCS-CALIB_STRAIN",
        None,
        "run/psd.txt",
    )
    assert found.notes[-1].endswith("but for the range of chirp_mass; label; waveform-approximant; sampler-kwargs.")

    Path("run/my.ini").write_text("trigger-time=GW200115\ndetectors=[L1]\nduration=32")
    assert (event("run/my.ini").chirp_mass, list(event("run/my.ini").detectors)) == (
        pytest.approx(2.576, abs=1e-3),
        ["L1"],
    )
    for text, words in (
        (INI + "gaussian-noise=True", "simulates"),
        (INI + "duration=8", "twice"),
        ("a=1", "trigger-time"),
    ):
        Path("run/my.ini").write_text(text)
        with pytest.raises(InputError, match=words):
            event("run/my.ini")


def test_samples_take_nothing_from_the_default_event_and_shipped_events_keep_their_strain():
    assert not event("gw170817").is_samples and event("gw170817", posterior="pe.h5").is_samples
    found = config_of({"event": {"posterior": "pe.h5"}}).event
    assert (found.name, found.trigger_time, found.injection) == ("pe", None, {})
