"""From one detector's files to the data that are analysed."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from npexp.arrays import Array
from npexp.errors import require
from npexp.gw import calibration
from npexp.gw.glitches import check_whitening, without_glitches
from npexp.gw.noise import design_psd, gaussian_noise, read_psd
from npexp.gw.segment import Segment


@dataclass(frozen=True)
class Conditioning:
    """What an event's detectors share."""

    segment: Segment
    trigger_time: float
    high_pass: bool = True
    psd_duration: float = 1024.0
    noise_seed: int | None = 0


@dataclass(frozen=True)
class DetectorData:
    name: str
    strain: Array
    psd: Array
    calibration: Array
    notes: list[str]
    holes: list[tuple[float, float]]
    """That were inpainted."""


@dataclass(frozen=True)
class Detector:
    """Without strain its noise is simulated, and without a spectrum that is estimated."""

    name: str
    strain: Sequence[Path] = ()
    channel: str | None = None
    psd: Path | None = None
    asd: Path | None = None
    noise_curve: str | None = None
    glitches: Sequence[float] = ()
    glitch_half_width: float = 0.1
    calibration: Path | None = None
    calibration_corrects: str | None = None

    def __post_init__(self) -> None:
        key = f"event.detectors.{self.name}"
        require(len(self._spectra) <= 1, f"{key} may have only one of psd, asd and noise_curve.")
        require(self.glitch_half_width > 0, f"{key}.glitch_half_width must be positive.")
        require(
            self.calibration_corrects in (None, "data", "template"),
            f"{key}.calibration_corrects must be data or template.",
        )

    @property
    def _spectra(self) -> list[object]:
        return list(filter(None, (self.psd, self.asd, self.noise_curve)))

    @property
    def estimates_noise(self) -> bool:
        return not self._spectra

    @property
    def files(self) -> list[Path]:
        return [*self.strain, *filter(None, (self.psd, self.asd, self.calibration))]

    def given_psd(self, segment: Segment) -> Array | None:
        if file := self.psd or self.asd:
            return read_psd(file, segment, bool(self.asd), self.name)
        return design_psd(self.noise_curve, segment) if self.noise_curve else None

    def envelope(self, segment: Segment) -> Array:
        if not self.calibration:
            return np.zeros((2, 2, calibration.NODES))
        corrects = self.calibration_corrects or ("template" if self.name == "V1" else "data")
        return calibration.read_envelope(self.calibration, segment, corrects == "data")

    def conditioned(self, settings: Conditioning) -> DetectorData:
        name, segment, psd = self.name, settings.segment, self.given_psd(settings.segment)
        if self.strain:
            return self._recorded(settings, psd)
        require(psd is not None, f"event.detectors.{name} needs a psd, asd or noise_curve to simulate noise from.")
        assert psd is not None
        noise = gaussian_noise(psd, segment, settings.noise_seed, name)
        return DetectorData(name, noise, psd, self.envelope(segment), [], [])

    def _recorded(self, settings: Conditioning, psd: Array | None) -> DetectorData:
        from npexp.gw.filters import check_unfiltered  # gwpy is slow to import
        from npexp.gw.psd_estimation import estimate_psd
        from npexp.gw.strain import Strain

        name, segment, trigger, reach = self.name, settings.segment, settings.trigger_time, self.glitch_half_width
        holes, notes = [(time - reach, time + reach) for time in self.glitches], []
        series = Strain.read(self.strain, name, self.channel)
        strain = series.spectrum(segment, settings.high_pass)
        check_unfiltered(series, segment)
        if psd is None:
            psd, note = estimate_psd(series, segment, settings.psd_duration, holes)
            notes.append(f"{name}: {note}")
        strain, inpainted = without_glitches(strain, psd, segment, trigger, holes, reach)
        for low, high in inpainted:
            cause = "" if (low, high) in holes else ", where a loud glitch was found"
            notes.append(f"{name}: inpainted from GPS {low:.3f} to {high:.3f}{cause}.")
        check_whitening(strain, psd, segment, name, trigger)
        return DetectorData(name, strain, psd, self.envelope(segment), notes, inpainted)
