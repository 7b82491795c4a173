"""GWOSC's strain, from `data_dir` or downloaded."""

from dataclasses import replace
from pathlib import Path

from npexp.errors import InputError, require
from npexp.gw import open_data
from npexp.gw.conditioning import Detector
from npexp.gw.segment import Segment
from npexp.workflow.inputs.downloads import fetch
from npexp.workflow.inputs.schema import EventConfig
from npexp.workflow.inputs.workspace import Workspace


def open_strain(detector: Detector, config: EventConfig, segment: Segment, workspace: Workspace) -> Detector:
    """With the files that cover the segment. It is left without only under `event.local_only`."""
    name, folder = detector.name, workspace.data_folder
    needed = (segment.start_time, segment.start_time + segment.duration)
    wanted = (needed[0] - config.psd_duration * detector.estimates_noise, needed[1])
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
                fetch(url, folder / "strain" / Path(url).name, workspace.cache.folder)
        except Exception as error:  # gwosc passes on those of requests and of its retrying
            raise InputError(
                f"{name}'s strain is not in {folder}, and GWOSC did not give it ({type(error).__name__}). {advice}"
            ) from error
        files = open_data.local_files(folder, name, needed, wanted, rate)
        require(files, f"GWOSC has no {name} strain that covers GPS {needed[0]:.0f} to {needed[1]:.0f}.")
    return replace(detector, strain=[workspace.input(str(path), "strain file") for path in files])
