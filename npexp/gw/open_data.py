"""Strain files of the Gravitational Wave Open Science Center: those on disk, and the addresses of the rest."""

import re
from collections import defaultdict
from pathlib import Path

_FILE_NAME = re.compile(
    r"(?P<series>[A-Z]-(?P<detector>[A-Z]\d)_(?:GW|L)OSC\w*)-(?P<start>\d+)-(?P<length>\d+)\.(?P<kind>hdf5|gwf)"
)
_AT_16_KHZ = re.compile(r"_16(KHZ)?_")
TOP_OF_4_KHZ = 1700.0
"""In Hz. The files of 4096 samples a second are filtered above it."""


def rate_for(frequency: float) -> int:
    """Of the smallest files that are not filtered at this frequency."""
    return 4096 if frequency <= TOP_OF_4_KHZ else 16384


def local_files(
    folder: Path, detector: str, needed: tuple[float, float], wanted: tuple[float, float], rate: int = 4096
) -> list[Path]:
    """The files of one release, of at least this rate, that cover the `needed` GPS times and most of the `wanted`."""
    releases: dict[tuple[str, str], dict[tuple[int, int], Path]] = defaultdict(dict)
    for path in sorted(folder.rglob(f"?-{detector}_*OSC*")):
        if (name := _FILE_NAME.fullmatch(path.name)) and (rate == 4096 or _AT_16_KHZ.search(name["series"])):
            span = (int(name["start"]), int(name["start"]) + int(name["length"]))
            if span[0] < wanted[1] and wanted[0] < span[1]:
                releases[name["series"], name["kind"]][span] = path
    complete = [files for files in releases.values() if _covered(list(files), needed) >= needed[1] - needed[0] - 1e-6]
    best = max(complete, key=lambda files: _covered(list(files), wanted), default={})
    return [best[span] for span in sorted(best)]


def _covered(spans: list[tuple[int, int]], times: tuple[float, float]) -> float:
    total, reached = 0.0, times[0]
    for start, end in sorted(spans):
        total += max(min(end, times[1]) - max(start, reached), 0)
        reached = max(reached, end)
    return total


def file_urls(detector: str, times: tuple[float, float], rate: int = 4096) -> list[str]:
    """The observing run's files. `GWOSC_SERVER_URL` names a mirror."""
    from gwosc.datasets import run_at_gps
    from gwosc.locate import get_run_urls

    return list(get_run_urls(run_at_gps(int(times[1])), detector, int(times[0]), int(times[1]) + 1, sample_rate=rate))
