"""A kilonova's total ejecta: the dynamical ones, and the share of the disc that winds unbind. Masses in M☉."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from scipy.ndimage import map_coordinates
from scipy.special import ndtr

from npexp import storage
from npexp.arrays import Array
from npexp.errors import require
from npexp.inference.counterpart.samples import read_samples, scott_width
from npexp.inference.settings import CounterpartSettings
from npexp.kernels import kernels

DYNAMICAL_SCATTER = 0.004
DISC_SCATTER = 0.5
"""In ln M."""
MASSES = np.r_[0.0, np.geomspace(1e-6, 10, 4000)]
"""Where a measurement's likelihood is kept."""
_HEAVIEST, _NODES, _WINDS, _SHARES = 1.5, 256, 1024, 64  # nodes are even in √M
_SCORES = np.linspace(-5, 5, 101)
_LINEAR, _LOGARITHMIC = ("ejecta_mass", "m_ej", "mej"), ("log10_ejecta_mass", "log10_m_ej", "log10_mej")


@dataclass(frozen=True)
class Ejecta:
    measurement: Array
    """Its likelihood at `MASSES`, at most one."""
    unbound_share: tuple[float, float]

    @classmethod
    def of(cls, settings: CounterpartSettings, samples: Path | None = None) -> "Ejecta | None":
        """All but an upper limit say that some matter was seen."""
        low, high = settings.minimum_ejecta_mass, settings.maximum_ejecta_mass
        if samples:
            measurement = _from_samples(samples) * (MASSES > 0)
        elif settings.ejecta_mass and settings.ejecta_mass_error:
            scores = (MASSES - settings.ejecta_mass) / settings.ejecta_mass_error
            measurement = np.exp(-np.square(scores) / 2) * (MASSES > 0)
        elif low or high:
            measurement = 1.0 * ((low or 0) <= MASSES) * ((high or np.inf) >= MASSES)
        else:
            return None
        require(measurement.any(), "event.counterpart allows no ejecta mass above 1e-6 solar masses, or too few.")
        return cls(measurement / measurement.max(), (settings.unbound_share[0], settings.unbound_share[1]))

    @property
    def detected(self) -> bool:
        return not self.measurement[0]

    @property
    def digest(self) -> str:
        return storage.digest(self.measurement, self.unbound_share)

    def likelihood(self, dynamical: Array, disc: Array) -> Array:
        """Of the fits' masses, with their scatter and the disc's unbound share marginalised. Zero for NaN."""
        places = np.sqrt(np.minimum(np.nan_to_num([dynamical, disc]) / _HEAVIEST, 1)) * (_NODES - 1)
        found = map_coordinates(self._table, places, order=1, mode="nearest")
        return np.select([dynamical + disc > 0, dynamical + disc == 0], [found, self.measurement[0]], 0.0)

    @cached_property
    def _table(self) -> Array:
        """[dynamical, disc]."""
        nodes = _HEAVIEST * np.linspace(0, 1, _NODES) ** 2
        edges = 2 * _HEAVIEST * np.linspace(0, 1, _WINDS + 1) ** 2
        chances, winds = np.exp(-np.square(_SCORES) / 2), (edges[1:] + edges[:-1]) / 2
        given_wind = sum(
            chance * np.interp(thrown[:, None] + winds, MASSES, self.measurement)
            for chance, thrown in zip(chances, np.maximum(nodes + DYNAMICAL_SCATTER * _SCORES[:, None], 0), strict=True)
        )
        shares = np.interp((np.arange(_SHARES) + 0.5) / _SHARES, [0, 1], self.unbound_share)
        with np.errstate(divide="ignore"):
            below = sum(ndtr(np.log(edges[1:-1, None] / (share * nodes)) / DISC_SCATTER) for share in shares) / _SHARES
        return given_wind @ np.diff(below, axis=0, prepend=0, append=1) / chances.sum()


def _from_samples(path: Path) -> Array:
    """Their prior is taken as flat in the column's own quantity, so their density is the likelihood."""
    names, (values,), weight = read_samples(path, "file of ejecta masses", [(*_LINEAR, *_LOGARITHMIC)])
    in_logs, width = names[0] in _LOGARITHMIC, scott_width(values, weight, 1)
    require(
        values.max() < 0 if in_logs else values.min() >= 0 and values.max() < 1,
        f"{path}: {names[0]} must be {'the log10 of a mass' if in_logs else 'a mass'} between 0 and 1 solar mass.",
    )
    if in_logs:
        return np.r_[0.0, kernels(np.log10(MASSES[1:]), values, width) @ weight]
    return kernels(MASSES, values, width, mirrors=(0.0,)) @ weight
