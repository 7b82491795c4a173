"""The report as a reader gets it: in a browser at two widths, on paper, and in the terminal."""

import re
import shutil
from pathlib import Path

import pandas as pd
import pytest
from cases import missing, npexp, optional, summary

from npexp.inference.findings.doubts import no_signal
from npexp.inference.findings.notes import rail_notes
from npexp.report.cells import interval, probability, with_error
from npexp.report.names import OF_ITS_MATTER, OF_THE_BINARY
from npexp.report.page import write_report
from npexp.report.terminal import sweep_table

pytestmark = pytest.mark.xdist_group("page")
STORED = Path(__file__).parents[1] / "stored/version_1/infer"
CUT = {"parameter": "luminosity_distance", "side": "upper", "value": 300.0, "key": "event.luminosity_distance"}
CUT |= {"artificial": False, "cuts": True}
EVIDENCES = {"bns": 100.0, "nsbh": 2.0, "light_bh": 100.2, "bbh": 60.0}


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    """A stored job, with other numbers for each source under two waveforms and odds. The last job failed."""
    folder, runs = tmp_path_factory.mktemp("page"), {}
    for waveform in ("XPHM_matter", "IMRPhenomXP_NRTidalv3"):
        for source, evidence in EVIDENCES.items():
            (job := folder / str(len(runs))).mkdir()
            shutil.copy(STORED / "draws.npz", job)
            medians = {name: 1000 + 100 * len(runs) + n for n, name in enumerate((*OF_THE_BINARY, *OF_ITS_MATTER))}
            runs[job] = summary(STORED) | {
                "event": "<i>e</i> $x_1$",
                "source": source,
                "data_key": waveform,
                "ln_bayes_factor": evidence,
                "overrides": [f"waveform={waveform}", f"source={source}", f"+odds.bbh={len(waveform)}", "seed=0"],
                "parameters": {name: {"median": x, "q05": x - 12, "q95": x + 13} for name, x in medians.items()},
                "rails": [CUT] * (source == "bns"),
                "notes": ["An aside.", *{"bns": rail_notes([CUT]), "nsbh": [no_signal(2.0, True)]}.get(source, [])],
                "network_snr": 16.5,
                "finished": "2027-01-02T03:04:05+00:00",
            }
    failed = {"status": "failed", "reason": "No file.", "parameters": {}, "event": "other", "ln_bayes_factor": None}
    runs[folder / "8"] = runs[job] | failed | {"notes": []}
    write_report(folder, runs)
    return folder, runs


@pytest.fixture(scope="module")
def page(sweep):
    optional("playwright")
    from playwright.sync_api import sync_playwright

    program = shutil.which("chromium") or missing("chromium")
    with sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=program).new_page(offline=True)
        page.goto((sweep[0] / "report.html").as_uri())
        yield page


@pytest.mark.parametrize(("width", "height"), [(390, 844), (1280, 800)])
def test_the_first_screen_has_the_answer_and_nothing_is_cut_off(page, width, height):
    page.set_viewport_size({"width": width, "height": height})
    for text in ("most likely a neutron star and a black hole", "0.550", "lighter than the star", "Read this before"):
        box = page.get_by_text(text).first.bounding_box()
        assert box["y"] + box["height"] < height, text
    assert page.evaluate("document.documentElement.scrollWidth") == width
    cell = page.locator("td", has_text="1004").bounding_box()
    row = page.locator("tr", has_text="1004")
    assert cell["x"] + cell["width"] <= width and "XPHM_matter" in row.inner_text()
    assert ("[Mpc]" in row.inner_text()) == (width < 400)


def test_the_page_says_what_is_in_doubt_and_where_it_came_from(page):
    doubts, text = page.locator(".trust").inner_text(), page.locator("body").inner_text()
    assert "upper edge of luminosity_distance" in doubts and "No file." in doubts
    assert "No signal" not in doubts and "An aside." not in doubts and "No signal" in text
    command = "npexp -m waveform=XPHM_matter,IMRPhenomXP_NRTidalv3 source=bns,nsbh,light_bh,bbh +odds.bbh=11,21 seed=0"
    for part in (command, "2027-01-02 03:04:05 UTC", "8 ok, 1 failed", "16.5", "533", "prior odds", "<i>e</i>"):
        assert part in text
    assert "decisive evidence against" in text and "± 0.000" not in text and not page.locator("h1 i").count()


def test_on_paper_every_number_is_there_and_captions_are_with_their_figures(page, sweep, tmp_path):
    optional("pypdf")
    from pypdf import PdfReader

    page.pdf(path=tmp_path / "report.pdf", prefer_css_page_size=True)
    sheets = PdfReader(tmp_path / "report.pdf").pages
    text = " ".join(sheet.extract_text() for sheet in sheets)
    numbers = [found["median"] for run in sweep[1].values() for found in run["parameters"].values()]
    assert len(numbers) == 88 and all(str(number) in text for number in numbers)
    captions = [len(re.findall(r"50%\s+and\s+90%\s+regions", sheet.extract_text())) for sheet in sheets]
    assert captions == [len(sheet.images) for sheet in sheets] and sum(captions) == 2
    # Chromium shrinks a page that is too wide before it cuts it.
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 688, "height": 1000})
    assert page.evaluate("document.documentElement.scrollWidth") == 688
    page.emulate_media(media="screen")


def test_every_swept_key_has_a_column_and_all_is_there_for_a_paper(sweep):
    folder, runs = sweep
    printed, latex = sweep_table(runs), (folder / "binary_intervals.tex").read_text()
    for name in ("bayes_factors", "credible_intervals", "source_probabilities"):
        assert set(pd.read_csv(folder / f"{name}.csv")["odds.bbh"]) == {11, 21}
    assert re.search(r"waveform +odds.bbh", printed) and "Warning. Jobs 0, 4: The posterior rails" in printed
    assert r"$d_L$ [Mpc]" in latex and "$1004^{+13}_{-12}$" in latex and r"\$x\_1\$" in latex
    assert all(path.read_text().isascii() for path in folder.glob("*.tex"))
    assert {path.stem for path in folder.glob("*.pdf")} == {"event_0_masses", "event_0_corner"}


def test_numbers_have_the_digits_that_they_deserve():
    def of(low, median, high):
        return interval({"q05": low, "median": median, "q95": high})

    assert [of(0, 0, 0), of(0, 0, 0.012), of(12.4631, 12.4631, 12.4631)] == ["0", "< 0.0120", "12.46"]
    assert of(1.3, 1.4, 1.62) == "1.40 +0.22 -0.10" and with_error(3.0, 0.0) == "3.00"
    assert [probability(p, 1e-9) for p in (0, 1e-7, 0.5, 1.0)] == ["0", "< 0.001", "0.500", "> 0.999"]


def test_help_is_one_screen(tmp_path):
    printed = npexp(tmp_path, "--help").stdout
    assert len(printed.splitlines()) < 32 and "experiment=classify" in printed and "gp_agnostic" in printed
