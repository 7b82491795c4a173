"""From one detector's config to its conditioned data."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from npexp.arrays import Array
from npexp.errors import InputError, require
from npexp.gw import calibration, open_data
from npexp.gw.glitches import check_whitening, without_glitches
from npexp.gw.noise import design_psd, gaussian_noise, read_psd
from npexp.gw.segment import Segment
from npexp.workflow.downloads import fetch
from npexp.workflow.job import Job
from npexp.workflow.schema import DetectorConfig, EventConfig

_ROLES = {"psd": "PSD file", "asd": "ASD file", "calibration": "calibration envelope"}


@dataclass(frozen=True)
class DetectorFiles:
    strain: list[Path]
    others: dict[str, Path]
    """By the config's key."""

    @property
    def paths(self) -> list[Path]:
        return [*self.strain, *self.others.values()]


@dataclass(frozen=True)
class DetectorData:
    strain: Array
    psd: Array
    calibration: Array
    notes: list[str]
    holes: list[tuple[float, float]]
    """That were inpainted."""


def named_files(job: Job, detector: DetectorConfig) -> DetectorFiles:
    names = [detector.strain] if isinstance(detector.strain, str) else detector.strain or []
    require(isinstance(names, list), f"A detector's strain must be a file or a list of files, not {names}.")
    others = {key: job.input(getattr(detector, key), role) for key, role in _ROLES.items() if getattr(detector, key)}
    return DetectorFiles([job.input(str(name), "strain file") for name in names], others)


def open_strain(job: Job, name: str, segment: Segment, estimate_psd: bool) -> list[Path]:
    """GWOSC's files in `data_dir`, downloaded if none covers the segment. Empty only with `event.local_only`."""
    config, folder = job.config.event, Path(job.config.data_dir).expanduser()
    needed = (segment.start_time, segment.start_time + segment.duration)
    wanted = (needed[0] - config.psd_duration * estimate_psd, needed[1])
    rate = open_data.rate_for(segment.maximum_frequency)
    files = open_data.local_files(folder, name, needed, wanted, rate)
    filtered = (
        f" The 4 kHz files that are there are filtered above {open_data.TOP_OF_4_KHZ:g} Hz: to use them, set "
        f"event.maximum_frequency to at most that, not {segment.maximum_frequency:g}."
    ) * bool(not files and open_data.local_files(folder, name, needed, wanted))
    require(not (filtered and config.local_only), f"No 16 kHz strain of {name} is in {folder}.{filtered}")
    if not files and not config.local_only:
        advice = (
            f"Put the {name} strain files from https://gwosc.org that cover GPS {wanted[0]:.0f} to {wanted[1]:.0f}, "
            f"named like {name[0]}-{name}_GWOSC_..._{rate // 1024}KHZ_R1-<start>-4096.hdf5, anywhere in {folder}. To "
            f"use only the files that are there, set event.local_only=true and an event.duration that they cover."
            f"{filtered}"
        )
        try:
            # The segment's files come last, since a later run takes the download as complete once they are there.
            for url in sorted(open_data.file_urls(name, wanted, rate), key=lambda url: Path(url).name):
                fetch(url, folder / "strain" / Path(url).name, job.cache.folder)
        except Exception as error:  # gwosc passes on those of requests and of its retrying
            raise InputError(
                f"{name}'s strain is not in {folder}, and GWOSC did not give it ({type(error).__name__}). {advice}"
            ) from error
        files = open_data.local_files(folder, name, needed, wanted, rate)
        require(files, f"GWOSC has no {name} strain that covers GPS {needed[0]:.0f} to {needed[1]:.0f}.")
    return [job.input(str(path), "strain file") for path in files]


def condition(
    name: str, files: DetectorFiles, config: EventConfig, segment: Segment, trigger_time: float
) -> DetectorData:
    detector, notes, inpainted = config.detectors[name], [], list[tuple[float, float]]()
    spectra = [given for given in (detector.psd, detector.asd, detector.noise_curve) if given]
    require(len(spectra) <= 1, f"event.detectors.{name} may have only one of psd, asd and noise_curve.")
    require(spectra or files.strain, f"event.detectors.{name} needs a psd, asd or noise_curve to simulate noise from.")
    require(detector.glitch_half_width > 0, f"event.detectors.{name}.glitch_half_width must be positive.")
    holes = [(time - detector.glitch_half_width, time + detector.glitch_half_width) for time in detector.glitches]
    if detector.noise_curve:
        psd = design_psd(detector.noise_curve, segment)
    elif spectra:
        psd = read_psd(files.others["asd" if detector.asd else "psd"], segment, bool(detector.asd), name)

    if files.strain:
        from npexp.gw.filters import check_unfiltered  # gwpy is slow to import
        from npexp.gw.psd_estimation import estimate_psd
        from npexp.gw.strain import Strain

        series = Strain.read(files.strain, name, detector.channel)
        strain = series.spectrum(segment, high_pass=config.tukey_roll_off is None)
        check_unfiltered(series, segment)
        if not spectra:
            psd, note = estimate_psd(series, segment, config.psd_duration, holes)
            notes.append(f"{name}: {note}")
        strain, inpainted = without_glitches(strain, psd, segment, trigger_time, holes, detector.glitch_half_width)
        for low, high in inpainted:
            cause = "" if (low, high) in holes else ", where a loud glitch was found"
            notes.append(f"{name}: inpainted from GPS {low:.3f} to {high:.3f}{cause}.")
        check_whitening(strain, psd, segment, name, trigger_time)
    else:
        strain = gaussian_noise(psd, segment, config.noise_seed, name)
    return DetectorData(strain, psd, _envelope(name, detector, files, segment), notes, inpainted)


def _envelope(name: str, detector: DetectorConfig, files: DetectorFiles, segment: Segment) -> Array:
    if "calibration" not in files.others:
        return np.zeros((2, 2, calibration.NODES))
    corrects = detector.calibration_corrects or ("template" if name == "V1" else "data")
    require(corrects in ("data", "template"), f"event.detectors.{name}.calibration_corrects must be data or template.")
    return calibration.read_envelope(files.others["calibration"], segment, corrects == "data")
