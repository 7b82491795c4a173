"""A search's injections, in the HDF5 layouts of the LVK's sensitivity estimates (LIGO-T2100377 and T2400110)."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from astropy.cosmology import Planck15

from npexp import storage
from npexp.arrays import Array
from npexp.errors import InputError, require

_LARGEST_SIZE = 50_000_000
_SPINS = [[f"spin{body}{axis}" for axis in "xyz"] for body in (1, 2)]
_JOINT = "lnpdraw_mass1_source_mass2_source_redshift_spin1x_spin1y_spin1z_spin2x_spin2y_spin2z"
_FACTORS = [
    f"lnpdraw_{name}"
    for name in (
        "mass1_source", "mass2_source_GIVEN_mass1_source", "z",
        "spin1_magnitude", "spin2_magnitude", "spin1_polar_angle", "spin2_polar_angle",
    )
]  # fmt: skip
_SEMIANALYTIC_SNR, _SEMIANALYTIC_RUNS = 10.0, (b"o1", b"o2")  # no search was run on those injections


@dataclass(frozen=True)
class FoundInjections:
    masses: Array
    """[injection, heavier or lighter], in the source frame."""
    spins: Array
    """Their sizes."""
    volume: Array
    """Times a population's density of masses and of the spins' sizes, it sums to the detected volume in Mpc³. Spins are
    isotropic, and mergers uniform in comoving volume."""
    generated: float
    origin: str

    @classmethod
    def read(cls, path: str | Path, false_alarm_rate: float = 1.0) -> "FoundInjections":
        """Found are those that any search gives a lower rate, per year."""
        require(0 < false_alarm_rate < np.inf, "task.false_alarm_rate must be positive.")
        try:
            with h5py.File(storage.existing_file(path, "file of injections")) as file:
                table = _Table(file, path)
                return cls._of(table, _found(table, false_alarm_rate))
        except OSError as error:
            raise InputError(f"The file of injections {path} cannot be read as HDF5: {error}") from error

    @classmethod
    def _of(cls, table: "_Table", found: Array) -> "FoundInjections":
        def column(*names: str) -> Array:
            values = table.column(*names)[found].astype(float)
            require(np.isfinite(values).all(), f"{table.path}: {names[0]} is not finite for a found injection.")
            return values

        masses = np.column_stack([column(f"mass{body}_source", f"mass_{body}_source") for body in (1, 2)])
        vectors, redshift = np.array([list(map(column, own)) for own in _SPINS]), column("redshift", "z")
        sizes = np.linalg.norm(vectors, axis=1)
        # The density of each spin's size, where its direction is isotropic.
        if _FACTORS[0] in table.names and _JOINT not in table.names:
            sines = np.linalg.norm(vectors[:, :2], axis=1) / sizes
            density = np.exp(sum(map(column, _FACTORS))) * (2 / sines).prod(axis=0)
        else:
            density = np.exp(column(_JOINT)) if _JOINT in table.names else column("sampling_pdf")
            density = density * (4 * np.pi * sizes**2).prod(axis=0)
        weights = [name for name in ("weights", "mixture_weight") if name in table.names]
        require(
            (density > 0).all() and (redshift > 0).all() and (masses[:, 0] >= masses[:, 1]).all() and masses.min() > 0,
            f"{table.path}: a found injection needs mass1 >= mass2 > 0, and a positive redshift, spins and density.",
        )
        nodes = np.geomspace(redshift.min(), 1.001 * redshift.max(), 2000)
        shell = 4 * np.pi * np.interp(redshift, nodes, Planck15.differential_comoving_volume(nodes).value)
        volume = shell / density / table.generated * (column(*weights) if weights else 1.0)
        return cls(masses, sizes.T, volume, table.generated, str(table.path))


class _Table:
    """A group of arrays until O3, and one array of records since."""

    def __init__(self, file: h5py.File, path: str | Path) -> None:
        self.path, self._data = path, file.get("events", file.get("injections"))
        require(self._data is not None, f"{path} has no table named injections or events, as the LVK's files have.")
        self.names = list(self._data if isinstance(self._data, h5py.Group) else self._data.dtype.names or ())
        generated: Any = self._data.attrs.get("total_generated", file.attrs.get("total_generated", 0))
        self.generated = float(generated)
        require(self.generated > 0, f"{path} lacks the attribute total_generated.")
        require(self.names, f"{path}: its table of injections has no named columns.")
        self.size = len(self._data[self.names[0]] if isinstance(self._data, h5py.Group) else self._data)
        require(self.size <= _LARGEST_SIZE, f"{path} has more than the limit of {_LARGEST_SIZE:,} injections.")

    def column(self, *names: str) -> Array:
        name = next((name for name in names if name in self.names), None)
        require(name, f"{self.path} lacks the column {names[0]}.")
        values = self._data[name][()]
        require(values.shape == (self.size,), f"{self.path}: {name} does not have one value for each injection.")
        return values


def _found(table: _Table, false_alarm_rate: float) -> Array:
    tests = [table.column(name) < false_alarm_rate for name in table.names if "far" in name.lower().split("_")]
    inverse = [table.column(name) > 1 / false_alarm_rate for name in table.names if "ifar" in name.lower().split("_")]
    tests = inverse or tests
    require(tests, f"{table.path} has no column of false-alarm rates, such as far_gstlal or ifar_pycbc.")
    if "name" in table.names and (early := np.isin(table.column("name").astype(bytes), _SEMIANALYTIC_RUNS)).any():
        tests = [np.where(early, table.column("optimal_snr_net") > _SEMIANALYTIC_SNR, np.any(tests, axis=0))]
    if (name := "semianalytic_observed_phase_maximized_snr_net") in table.names:
        tests.append(table.column(name) > _SEMIANALYTIC_SNR)
    found = np.any(tests, axis=0)
    require(found.any(), f"No injection of {table.path} passes task.false_alarm_rate={false_alarm_rate:g}.")
    return found
