"""An event's waveform, as a sum of harmonics that each turn with the orbital phase as exp(imφ)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from npexp.arrays import Array, Columns
from npexp.gw.event import XP_MATTER, XPHM_MATTER, Event
from npexp.gw.matter_factor import MatterFactor, has_star, matter_grid
from npexp.gw.model import Model
from npexp.gw.segment import frequency_before_merger

Call = Callable[[Model, Columns, Array], Array]
"""A way to ask LAL for `Model.polarisations`."""
# These models give each mode by itself, at little more than its share of the cost.
_MODE_BY_MODE = {XPHM_MATTER: "IMRPhenomXPHM", "IMRPhenomXPHM": "IMRPhenomXPHM", "IMRPhenomXHM": "IMRPhenomXHM"}
_HIGHER_MODES = ((3, 2), (2, 1), (3, 3), (4, 4))
_FEWEST_BINS = 16  # half of the narrowest band: a harmonic that starts later is left out


class Harmonic(NamedTuple):
    order: int
    model: Model
    start: float = 0.0
    """In Hz."""


@dataclass(frozen=True)
class Waveform:
    model: Model
    harmonics: tuple[Harmonic, ...]
    """The main one is first. Two may have the same order."""
    matter_from: float | None = None
    """If the higher harmonics take a factor for matter, the lowest frequency of the main one that they need."""

    @classmethod
    def of(cls, event: Event) -> "Waveform":
        """A harmonic starts where it fits in the segment: it left the source when the main one was at 2f/m."""
        model, segment = Model.of(event), event.segment
        main, higher = model, [(order, model) for order in model.orders[1:]]
        if name := _MODE_BY_MODE.get(event.waveform):
            main = model if model.approximant == XP_MATTER else replace(model, modes=((2, 2),))
            holes = replace(model, approximant=name, tidal=False)
            higher = [(mode[1], replace(holes, modes=(mode,))) for mode in _HIGHER_MODES]
        fitting = frequency_before_merger(event.chirp_mass[0], event.trigger_time - segment.untapered[0])
        harmonics = [Harmonic(order, own, order / 2 * fitting * (order > 2)) for order, own in higher]
        kept = (harmonic for harmonic in harmonics if harmonic.start < segment.frequencies[-_FEWEST_BINS])
        matter_from = segment.frequencies[0] / 2 if event.waveform == XPHM_MATTER else None
        return cls(model, (Harmonic(2, main), *kept), matter_from)

    def roughened(self) -> "Waveform":
        """See `Model.rough_disruption`."""
        harmonics = (own._replace(model=replace(own.model, rough_disruption=True)) for own in self.harmonics)
        return Waveform(replace(self.model, rough_disruption=True), tuple(harmonics), self.matter_from)

    @property
    def simple_phase(self) -> bool:
        """Whether the orbital phase enters through exp(2iφ) alone."""
        return bool(self.model.orders) and all(harmonic.order == 2 for harmonic in self.harmonics)

    def polarisations(self, parameters: Columns, frequencies: Array, call: Call = Model.polarisations) -> Array:
        """[binary, plus or cross, frequency] for detector-frame masses. NaN where LAL has no waveform."""
        firsts = [np.searchsorted(frequencies, harmonic.start) for harmonic in self.harmonics]
        total, *higher = self.each(parameters, [frequencies[first:] for first in firsts], call)
        for first, values in zip(firsts[1:], higher, strict=True):
            total[..., first:] += values
        return total

    def each(self, parameters: Columns, frequencies: Sequence[Array], call: Call = Model.polarisations) -> list[Array]:
        """The `polarisations` of each harmonic at frequencies of its own, which may be none."""
        if len(self.model.orders) > 1 and not self.harmonics[0].model.modes:
            return self._from_phases(parameters, frequencies, call)
        if self.matter_from and any(map(len, frequencies[1:])) and has_star(parameters).any():
            return self._with_matter(parameters, frequencies, call, self.matter_from)
        return self._called(parameters, frequencies, call)

    def _called(self, parameters: Columns, frequencies: Sequence[Array], call: Call) -> list[Array]:
        return [
            call(harmonic.model, parameters, own) if len(own) else np.zeros((len(parameters["mass_1"]), 2, 0), complex)
            for harmonic, own in zip(self.harmonics, frequencies, strict=True)
        ]

    def _with_matter(self, parameters: Columns, frequencies: Sequence[Array], call: Call, lowest: float) -> list[Array]:
        grid = matter_grid(self.model, lowest)[0]
        every = np.union1d(grid, frequencies[0])  # a disruption costs mostly its set-up, so all harmonics share one
        plain, disruption = self.model.split(parameters, every)
        disruption = np.broadcast_to(disruption, (len(disruption), len(every)))
        main, *higher = self._called(plain, frequencies, call)
        factor = MatterFactor.of(self.model, parameters, lowest, disruption[:, np.searchsorted(every, grid)])
        for harmonic, own, values in zip(self.harmonics[1:], frequencies[1:], higher, strict=True):
            values[factor.rows] *= factor(harmonic.order, own)[:, None]
        return [main * disruption[:, None, np.searchsorted(every, frequencies[0])], *higher]

    def _from_phases(self, parameters: Columns, frequencies: Sequence[Array], call: Call) -> list[Array]:
        """The terms of the whole model's Fourier series in the orbital phase."""
        count, every = max(self.model.orders), np.unique(np.concatenate(frequencies))
        phases = (parameters["phase"] + 2 * np.pi * k / count for k in range(count))
        terms = np.fft.fft([call(self.model, parameters | {"phase": phase}, every) for phase in phases], axis=0) / count
        return [
            terms[harmonic.order % count].take(np.searchsorted(every, own), axis=-1)
            for harmonic, own in zip(self.harmonics, frequencies, strict=True)
        ]


def without_harmonics(event: Event) -> Event:
    """Under a model like its own that has the main harmonic alone."""
    if Waveform.of(event).simple_phase and event.waveform != XPHM_MATTER:
        return event
    model = Model.of(event)
    return replace(event, waveform=XP_MATTER if model.tidal else "IMRPhenomXP" if model.precessing else "IMRPhenomXAS")
