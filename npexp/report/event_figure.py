"""An event's whitened data, spectrogram and noise spectrum."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from npexp import storage
from npexp.gw.event import Event
from npexp.gw.glitches import whitened
from npexp.report.figures import COLOURS, save_figure

_SHOWN_SECONDS, _TRACE_POINTS = 8.0, 1500
_ROWS, _COLUMNS, _TOP_FREQUENCY = 70, 500, 600.0
_QUALITY = 45.0


@dataclass(frozen=True)
class EventPicture:
    """In an npz file, whose checksum tells damage."""

    files: dict[str, bytes]
    """By suffix."""

    @classmethod
    def of(cls, event: Event) -> "EventPicture":
        with tempfile.TemporaryDirectory() as scratch:
            plot_event(event, Path(scratch) / "data.png")
            return cls({path.suffix: path.read_bytes() for path in Path(scratch).iterdir()})

    def save(self, path: Path) -> None:
        storage.save(path, "figure", {}, {suffix: np.frombuffer(own, np.uint8) for suffix, own in self.files.items()})

    @classmethod
    def load(cls, path: Path) -> "EventPicture":
        with storage.opened(path, "figure") as (_, arrays):
            return cls({suffix: own.tobytes() for suffix, own in arrays.items()})


def plot_event(event: Event, path: Path) -> None:
    segment = event.segment
    figure = Figure(figsize=(11, 2.3 * len(event.detectors) + 0.4), layout="constrained")
    rows = figure.subplots(len(event.detectors), 3, squeeze=False, width_ratios=(1, 1.3, 1))
    for (trace, picture, spectrum), name, strain, psd in zip(
        rows, event.detectors, event.strain, event.psd, strict=True
    ):
        times, series = whitened(strain, psd, segment)
        starts = np.linspace(0, len(series), _TRACE_POINTS, endpoint=False).astype(int)
        extremes = (extreme.reduceat(series, starts) for extreme in (np.minimum, np.maximum))
        trace.fill_between(times[starts] - event.trigger_time, *extremes, color=COLOURS[0], linewidth=0)
        trace.set(ylabel=f"{name}, whitened [σ]", xmargin=0)
        for number, hole in enumerate(hole for detector, *hole in event.inpainted if detector == name):
            ends = np.array(hole) - event.trigger_time
            trace.axvspan(*ends, color=COLOURS[1], alpha=0.6, label=None if number else "inpainted")
            trace.legend(loc="upper left", fontsize=8)

        centres = np.geomspace(segment.minimum_frequency, min(_TOP_FREQUENCY, segment.maximum_frequency), _ROWS)
        shown = np.linspace(max(segment.start_time - event.trigger_time, -_SHOWN_SECONDS), 0.6, _COLUMNS)
        power = [_tile_power(event, strain / np.sqrt(psd * segment.duration / 2), centre, shown) for centre in centres]
        mesh = picture.pcolormesh(shown, centres, power, vmin=0, vmax=12, shading="nearest", rasterized=True)
        picture.set(yscale="log", ylabel="Frequency [Hz]")
        ticks = [value for value in (30, 50, 100, 200, 400) if centres[0] <= value <= centres[-1]]
        picture.set_yticks(ticks, map(str, ticks))
        picture.minorticks_off()
        figure.colorbar(mesh, ax=picture, label="Power / noise", pad=0.01)

        spectrum.loglog(segment.frequencies, np.sqrt(psd), color=COLOURS[0], linewidth=0.8)
        spectrum.set(ylabel="√PSD [1/√Hz]", xmargin=0)
        spectrum.xaxis.set(major_locator=LogLocator(subs=(1, 2, 5)), major_formatter="{x:g}", minor_formatter="")
    for axes, label in zip(
        rows[-1], ("Time from the trigger [s]", "Time from the trigger [s]", "Frequency [Hz]"), strict=True
    ):
        axes.set_xlabel(label)
    save_figure(figure, path)


def _tile_power(event: Event, white: np.ndarray, centre: float, times: np.ndarray) -> np.ndarray:
    """Through a Gaussian filter of constant quality, with a mean of one in noise."""
    segment, width = event.segment, centre / _QUALITY
    near = np.abs(segment.frequencies - centre) < 4 * width
    window = np.exp(-(((segment.frequencies[near] - centre) / width) ** 2) / 2)
    count = 4 * len(window)
    power = np.abs(np.fft.ifft(white[near] * window, count) * count) ** 2 / np.square(window).sum()
    return np.interp(
        times + event.trigger_time - segment.start_time, np.arange(count) * segment.duration / count, power
    )
