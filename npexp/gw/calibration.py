"""Calibration errors as bilby models them: cubic splines in ln f for amplitude and phase, with Gaussian nodes."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.interpolate import CubicSpline

from npexp.arrays import Array, Columns
from npexp.errors import require
from npexp.gw.event import Event
from npexp.gw.segment import Segment
from npexp.text_table import read_table

NODES = 10
PREFIX = "recalib_"
_KINDS = ("amplitude", "phase")


def node_positions(segment: Segment) -> Array:
    return np.linspace(np.log(segment.frequencies[0]), np.log(segment.frequencies[-1]), NODES)


def read_envelope(path: str | Path, segment: Segment, corrects_data: bool) -> Array:
    """[mean or width, amplitude or phase, node], from rows of frequency and of magnitude and phase at 0, −1σ and +1σ.

    LIGO's envelopes multiply the data, so their inverse multiplies the template; Virgo's multiply the template.
    """
    table = read_table(path, "calibration envelope")
    require(table.width == 7, f"{path} has {table.width} columns; a calibration envelope has 7.")
    rows = np.unique(np.column_stack([table.numbers(i) for i in range(7)]), axis=0)
    frequencies, magnitude, phase = rows[:, 0], rows[:, 1::2], rows[:, 2::2]
    require(
        len(rows) >= 4 and frequencies[0] > 0 and (np.diff(frequencies) > 0).all() and (magnitude > 0).all(),
        f"{path} needs four or more distinct frequencies, with positive magnitudes.",
    )
    low, high = segment.frequencies[[0, -1]]
    require(
        frequencies[0] <= 1.2 * low and high <= 1.2 * frequencies[-1],
        f"The calibration envelope {path} covers {frequencies[0]:g} to {frequencies[-1]:g} Hz, short of the band.",
    )
    errors = np.array([1 / magnitude - 1, -phase] if corrects_data else [magnitude - 1, phase])
    curves = np.array([errors[..., 0], np.abs(errors[..., 2] - errors[..., 1]) / 2])
    envelope = CubicSpline(np.log(frequencies), curves, axis=-1)(node_positions(segment))
    require((envelope[1] > 0).all() and np.abs(envelope).max() < 1, f"{path}: its errors must be above 0 and below 1.")
    return envelope


@dataclass(frozen=True)
class Calibration:
    """The free nodes of the detectors that have an envelope."""

    event: Event

    @property
    def detectors(self) -> list[int]:
        return [i for i, envelope in enumerate(self.event.calibration) if envelope.any()]

    @property
    def priors(self) -> dict[str, tuple[float, float]]:
        """Means and widths, under bilby's names."""
        return {
            name: tuple(self.event.calibration[i, :, kind, node].tolist())
            for i in self.detectors
            for kind in range(len(_KINDS))
            for node, name in enumerate(self._names(i, kind))
        }

    def _names(self, detector: int, kind: int) -> list[str]:
        return [f"{PREFIX}{self.event.detectors[detector]}_{_KINDS[kind]}_{node}" for node in range(NODES)]

    def basis(self, frequencies: Array) -> Array:
        """[node, frequency]."""
        return CubicSpline(node_positions(self.event.segment), np.eye(NODES))(np.log(frequencies)).T

    def factors(self, values: Columns, basis: Array) -> Array:
        """What multiplies the template: [detector, draw, frequency]."""
        count = len(next(iter(values.values())))
        factors = np.ones((len(self.event.detectors), count, basis.shape[1]), complex)
        for i in self.detectors:
            amplitude, phase = (
                np.column_stack([values[name] for name in self._names(i, kind)]) @ basis for kind in (0, 1)
            )
            factors[i] = (1 + amplitude) * (2 + 1j * phase) / (2 - 1j * phase)
        return factors
