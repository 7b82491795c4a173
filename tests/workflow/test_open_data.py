"""Downloads, from a server on loopback that answers as GWOSC's API v2 does."""

import json
import os
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlparse

import h5py
import numpy as np
import pytest
from cases import INJECTION, TRIGGER, noise_event, npexp, summary

from npexp.gw.simulation import inject

pytestmark = [pytest.mark.xdist_group("open_data"), pytest.mark.slow]
DETECTORS, RATE, LENGTH = ("H1", "L1", "V1"), 4096, 256
STARTS = (int(TRIGGER) - 320, int(TRIGGER) - 64)  # the segment spans both files
EVENT = f"trigger_time: {TRIGGER}\nchirp_mass: 1.2\npsd_duration: 190\ndetectors: {{H1: {{}}, L1: {{}}, V1: {{}}}}\n"
COMMAND = ["-cd", "conf", "event=new", "population=uninformed", "waveform=XP_matter"]
CATALOGUE = f"""name,shortName,gps,version,chirp_mass_source,chirp_mass,redshift
GW240517_165302,GW240517-v1,{TRIGGER - 0.1},1,1.17,,0.03
GW240517_165302,GW240517_165302-v2,{TRIGGER - 0.1},2,,,
"""
# The search over a default window on 128 s would take a minute.
WINDOWS = ["event.chirp_mass=[1.2,1.208]", "event.luminosity_distance=[10,500]"]


def file_name(detector, start):
    return f"{detector[0]}-{detector}_GWOSC_O4a_4KHZ_R1-{start}-{LENGTH}.hdf5"


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    folder = tmp_path_factory.mktemp("archive")
    event = inject(
        noise_event(duration=2 * LENGTH, band=(16, 2000), after=192), INJECTION | {"luminosity_distance": 150}
    )
    for detector, strain in zip(DETECTORS, event.strain, strict=True):
        spectrum = np.zeros(LENGTH * RATE + 1, complex)
        spectrum[event.segment.bins] = strain * RATE
        for start, samples in zip(STARTS, np.split(np.fft.irfft(spectrum), 2), strict=True):
            with h5py.File(folder / file_name(detector, start), "w") as file:
                file["strain/Strain"], file["meta/Detector"] = samples, detector
                attributes = {"Xstart": start, "Xspacing": 1 / RATE, "Xunits": "second", "Yunits": ""}
                file["strain/Strain"].attrs.update(attributes)
    return folder


@pytest.fixture
def server(archive):
    class Handler(SimpleHTTPRequestHandler):
        def __init__(self, *arguments):
            super().__init__(*arguments, directory=archive)

        def do_GET(self):
            url = urlparse(self.path)
            query = {key: values[0] for key, values in parse_qs(url.query).items()}
            served.asked.append(url.path)
            if url.path == "/api/v2/runs":
                return self.answer([{"name": "O4a", "gps_start": STARTS[0] - 1e6, "gps_end": STARTS[1] + 1e6}])
            if url.path == "/api/v2/runs/O4a/strain-files":
                starts = [start for start in STARTS if int(query["start"]) - LENGTH < start < int(query["stop"])]
                return self.answer([{"hdf5_url": f"{served.url}/{file_name(query['detector'], s)}"} for s in starts])
            if url.path == "/api/v2/event-versions" and query.get("format") == "csv":
                return self.send(CATALOGUE)
            if url.path == "/api/v2/event-versions/GW240517_165302-v2":
                return self.send(json.dumps({"name": "GW240517_165302", "detectors": ["G1", "H1", "L1"]}))
            return super().do_GET()

        def answer(self, results):
            self.send(json.dumps({"num_pages": 1, "next": None, "results": results}))

        def send(self, text):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(text.encode())

        def copyfile(self, source, target):
            target.write(source.read(100_000 if served.cut else -1))

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as served:
        served.asked, served.cut, served.url = [], False, f"http://127.0.0.1:{served.server_port}"
        served.environment = os.environ | {"GWOSC_SERVER_URL": served.url, "no_proxy": "127.0.0.1"}
        threading.Thread(target=served.serve_forever, daemon=True).start()
        yield served
        served.shutdown()


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "conf/event").mkdir(parents=True)
    (tmp_path / "conf/event/new.yaml").write_text(EVENT)
    return tmp_path


def test_a_new_event_from_its_time_detectors_and_rough_chirp_mass(folder, server):
    npexp(folder, *COMMAND, *WINDOWS, "hydra.run.dir=long", env=server.environment)
    run = summary(folder / "long")
    assert run["status"] == "ok", run["reason"]
    assert run["analysed"]["duration"] == 128 and 20 < run["analysed"]["minimum_frequency"] < 26
    assert run["diagnostics"]["likelihood_error_rms"] < 0.1
    for name, truth in (("chirp_mass", (1.45 * 1.32) ** 0.6 / 2.77**0.2), ("dec", INJECTION["dec"])):
        interval = run["parameters"][name]
        assert abs(interval["median"] - truth) < interval["q95"] - interval["q05"] < 0.2 * truth
    assert len(list(folder.glob("data/strain/*.hdf5"))) == 6 and (folder / "long/data.png").exists()

    # By its name, whose time is cut to a tenth of a second; the strain is there now.
    server.asked.clear()
    by_name = ["event=gw240517", "event.duration=16", "event.psd_duration=190", *COMMAND[3:]]
    npexp(folder, *by_name, "sampler.effective_samples=500", "hydra.run.dir=short", env=server.environment)
    short = summary(folder / "short")
    assert server.asked == ["/api/v2/event-versions", "/api/v2/event-versions/GW240517_165302-v2"]
    assert 50 < short["analysed"]["minimum_frequency"] < 60 and short["analysed"]["detectors"] == ["H1", "L1"]
    assert short["analysed"]["trigger_time"] == pytest.approx(TRIGGER, abs=0.04)
    assert 30 < short["ln_bayes_factor"] < run["ln_bayes_factor"] and list(folder.glob("data/catalogues/*.csv"))


def test_a_cut_connection_leaves_no_file(folder, server):
    server.cut = True
    done = npexp(folder, *COMMAND, env=server.environment, check=False)
    assert done.returncode != 0 and "GWOSC did not give it" in done.stderr and "Traceback" not in done.stderr
    assert any(path.endswith(".hdf5") for path in server.asked)
    assert not list((folder / "data/strain").iterdir())


def test_without_a_network_the_message_says_what_to_put_where(folder, server):
    server.shutdown()
    server.server_close()
    done = npexp(folder, *COMMAND, "data_dir=mine", env=server.environment, check=False)
    assert done.returncode != 0 and "Traceback" not in done.stderr
    assert all(words in done.stderr for words in ("H-H1_GWOSC", "1399999684 to 1400000002", "anywhere in mine"))
