"""Noise spectra, and Gaussian noise with a given spectrum."""

from functools import lru_cache
from importlib.metadata import distribution
from pathlib import Path

import numpy as np

from npexp.arrays import Array
from npexp.errors import require
from npexp.gw.segment import Segment
from npexp.text_table import TextTable, read_table

# bilby's curves. Virgo and KAGRA are at their design sensitivities, and LIGO in O5 at that of its upgrade A+.
NETWORKS = {
    "O4": {"H1": "aLIGO_O4_high_asd", "L1": "aLIGO_O4_high_asd", "V1": "AdV_asd"},
    "O5": {"H1": "Aplus_asd", "L1": "Aplus_asd", "V1": "AdV_asd", "K1": "KAGRA_design_asd"},
    "A+": {"H1": "Aplus_asd", "L1": "Aplus_asd"},
}
_SITES = {
    "H1": {"h1", "hanford", "lho"},
    "L1": {"l1", "livingston", "llo"},
    "V1": {"v1", "virgo"},
    "K1": {"k1", "kagra"},
}


def read_psd(path: str | Path, segment: Segment, amplitude: bool = False, detector: str | None = None) -> Array:
    """A table of frequency and PSD (or ASD, if `amplitude`), as a PSD interpolated linearly onto the band.

    Of a table with a column for each detector, `detector` takes its own.
    """
    table = read_table(path, "noise spectrum")
    frequency_column, density_column = _spectrum_columns(table, "asd" if amplitude else "psd", detector)
    all_frequencies, density = table.numbers(frequency_column), table.values(density_column)
    frequencies, first, repeat = np.unique(all_frequencies, return_index=True, return_inverse=True)
    table.require_rows(
        (density == density[first][repeat]) | np.isnan(density), "this frequency is listed twice, with different values"
    )
    band = segment.frequencies
    require(
        frequencies[0] <= band[0] and band[-1] <= frequencies[-1],
        f"The noise spectrum {path} covers {frequencies[0]:g} to {frequencies[-1]:g} Hz, short of the band "
        f"{band[0]:g} to {band[-1]:g} Hz.",
    )
    lowest, highest = frequencies[frequencies <= band[0]][-1], frequencies[frequencies >= band[-1]][0]
    unused = (all_frequencies < lowest) | (all_frequencies > highest)
    positive = np.isfinite(density) & (density > 0)
    table.require_rows(positive | unused, "the noise spectrum is not a positive, finite number inside the band")
    psd = np.interp(band, frequencies, np.where(unused, 0, density)[first] ** (2 if amplitude else 1))
    require(
        1e-56 < psd.min() < 1e-34,
        f"Read as {'an ASD' if amplitude else 'a PSD'}, {path} reaches {np.sqrt(psd.min()):.1g} /√Hz, which no "
        "detector does. Give a PSD as `psd` and an amplitude spectrum as `asd`.",
    )
    return psd


def _spectrum_columns(table: TextTable, kind: str, detector: str | None) -> tuple[int, int]:
    """The positions of the frequency and of the spectrum, whose `kind` is psd or asd."""
    frequency = [i for i, name in enumerate(table.names) if name.startswith(("freq", "f_")) or name == "f"]
    if table.width == 2:
        position = frequency[0] if frequency else int(table.find(kind) == 0)
        return position, 1 - position
    words = [set(name.split("_")) for name in table.names]
    columns = [i for i, own in enumerate(words) if own & set().union(*_SITES.values())]
    if columns:
        columns = [i for i in columns if words[i] & _SITES.get(detector or "", set())]
        require(columns, f"{table.path} has no column for {detector or 'an unnamed detector'}; it has {table.names}.")
    if len(columns) != 1:
        columns = [i for i in columns or range(len(words)) if kind in words[i]]
    if len(columns) > 1 and (plain := table.find(kind)) is not None:
        columns = [plain]
    require(
        frequency and len(columns) == 1,
        f"{table.path} has {table.width} columns {table.names}; a noise spectrum has `frequency`, and `psd`, `asd` "
        "or one column named after each detector.",
    )
    return frequency[0], columns[0]


@lru_cache(maxsize=16)
def design_psd(name: str, segment: Segment) -> Array:
    """One of the noise curves that ship with bilby, such as `aLIGO_O4_high_asd`."""
    folder = Path(str(distribution("bilby").locate_file("bilby/gw/detector/noise_curves")))
    curves = {path.stem: path for path in sorted(folder.glob("*_?sd.txt"))}
    require(name in curves, f"Unknown noise curve {name}; choose from {', '.join(curves)}.")
    psd = read_psd(curves[name], segment, amplitude=name.endswith("asd"))
    psd.flags.writeable = False  # it is cached
    return psd


def gaussian_noise(psd: Array, segment: Segment, seed: int | None, detector: str) -> Array:
    """A bin's noise depends on the seed and the detector, but not on the band. Without a seed there is none."""
    if seed is None:
        return np.zeros(len(psd), complex)
    require(seed >= 0, "event.noise_seed must not be negative.")
    rng = np.random.default_rng([seed, *detector.encode()])
    white = rng.standard_normal((segment.bins[-1] + 1, 2))[segment.bins] @ [1, 1j]
    return white * np.sqrt(psd * segment.duration) / 2
