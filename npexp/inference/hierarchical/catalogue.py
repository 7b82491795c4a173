"""The likelihood of a list of events, for any population and any EOS (Mandel, Farr and Gair, arXiv:1809.02063)."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numba
import numpy as np

from npexp.arrays import Array
from npexp.eos.eos_set import EOSSet
from npexp.errors import require
from npexp.inference.constrain.points import EventPoints
from npexp.inference.counterpart import UNSEEN, Counterpart
from npexp.inference.hierarchical.detections import Detections
from npexp.priors.sources import Source
from npexp.weights import credible_interval

_NEGLIGIBLE = 1e-18  # smaller factors give denormal products, which are slow


@dataclass(frozen=True)
class Detection:
    label: str
    sources: tuple[Source, ...]
    """It is one of the detections of these."""
    points: dict[Source, EventPoints]
    """For those that it can be."""
    counterpart: Counterpart = UNSEEN
    volume: float = 1.0
    """That its evidence is averaged over, in the unit of the detected volume."""


class _Binned:
    """One event's points as one source, in the cells that they fill."""

    def __init__(self, catalogue: "Catalogue", event: Detection, source: Source, ln_unit: float) -> None:
        model, self.points, self._event = catalogue.model, event.points[source], event
        self._ejecta_fit, self._seed = catalogue.ejecta_fit, [catalogue.seed, *event.label.encode()]
        self.source = model.sources.index(source)
        self.weight = np.exp(self.points.ln_weight - ln_unit) * model.may_have(source, *self.points.masses.T)
        self.cells, self.place = np.unique(model.grid.cell_of(self.points.masses), axis=0, return_inverse=True)

    def terms(self, eos_set: EOSSet) -> Iterator[tuple[Array, Array]]:
        """Some points at a time, and their weights [point, EOS]."""
        rng = np.random.default_rng(self._seed)
        for rows, ratio, _ in self.points.ratios(eos_set, self._event.counterpart, self._ejecta_fit, rng):
            yield rows, ratio * self.weight[rows, None].astype(np.float32)

    def by_cell(self, eos_set: EOSSet) -> Array:
        """[cell, EOS]."""
        sums = np.zeros((len(self.cells), len(eos_set)), np.float32)
        for rows, terms in self.terms(eos_set):
            for cell, own in zip(self.place[rows].tolist(), terms, strict=True):
                sums[cell] += own
        return sums

    def density(self, laws: Array) -> Array:
        """[draw, cell]."""
        return laws[:, self.source, 0, self.cells[:, 0]] * laws[:, self.source, 1, self.cells[:, 1]]


class Catalogue:
    """Each event's evidence, summed over its sources, is divided by the probability of detecting any of them."""

    def __init__(self, events: Sequence[Detection], detections: Detections, ejecta_fit: str, seed: int) -> None:
        self.events, self.detections, self.model = events, detections, detections.model
        self.ejecta_fit, self.seed = ejecta_fit, seed
        for event in events:
            require(
                any(self.model.may_have(source, *own.masses.T).any() for source, own in event.points.items()),
                self.refusal(event),
            )
        units = [
            float(np.logaddexp.reduce(np.concatenate([own.ln_weight for own in event.points.values()])))
            for event in events
        ]
        self.binned = [
            [_Binned(self, event, source, unit) for source in event.points]
            for event, unit in zip(events, units, strict=True)
        ]
        self.ln_unit = sum(units) + sum(np.log(event.volume) for event in events)
        kinds = [[source in event.sources for source in self.model.sources] for event in events]
        self._kinds, self._counts = np.unique(np.array(kinds, float), axis=0, return_counts=True)

    def refusal(self, event: Detection) -> str:
        cut = self.model.largest_chirp_mass
        return (
            f"No population in the prior allows {event.label} as {' or '.join(own.name for own in event.sources)}. "
            f"Check its source and population_priors{f', and task.largest_chirp_mass={cut:.3g}' * bool(cut < np.inf)}."
        )

    def ln_selection(self, laws: Array) -> Array:
        """The log of the product of all events' detected volumes."""
        return np.log(self.detections.volumes(laws) @ self._kinds.T) @ self._counts

    def selection_variance(self, laws: Array) -> Array:
        """Of `ln_selection`, where the sources' volumes err independently."""
        slopes = (self._counts / (self.detections.volumes(laws) @ self._kinds.T)) @ self._kinds
        return np.vecdot(slopes**2, self.detections.variances(laws))

    def ln_ratios(self, laws: Array, averaged: "Averaged", eos_set: EOSSet) -> Array:
        """[draw of the population, EOS]: the log likelihood less the `averaged` one."""
        total = np.zeros((len(laws), len(eos_set)), np.float32)
        for parts, evidences in zip(self.binned, np.transpose([averaged.evidences(own) for own in laws]), strict=True):
            densities = np.hstack([part.density(laws) for part in parts]) / evidences[:, None]
            weights = np.vstack([part.by_cell(eos_set) for part in parts])
            # The cells trade their scales, so that single precision holds both factors.
            scales = np.maximum(weights.max(axis=1), np.finfo(np.float32).tiny)
            weights /= scales[:, None]
            densities = np.minimum(densities * scales, 1 / _NEGLIGIBLE).astype(np.float32)
            densities[densities < _NEGLIGIBLE], weights[weights < _NEGLIGIBLE] = 0, 0
            ratios = densities @ weights
            with np.errstate(divide="ignore"):
                total += np.log(ratios, out=ratios)
        return total

    def findings(self, laws: Array, eos_set: EOSSet) -> Iterator[tuple[dict[str, Any], Array]]:
        """For posterior draws of the population, each with its EOS: what each event is, and the Monte Carlo variance of
        its log evidence at each draw."""
        for event, parts in zip(self.events, self.binned, strict=True):
            terms = [
                np.vstack([own for _, own in part.terms(eos_set)]) * part.density(laws).T[part.place] for part in parts
            ]
            total = np.maximum(sum(own.sum(axis=0) for own in terms), 1e-300)
            chances, variance, weights = (
                dict.fromkeys((own.name for own in event.sources), 0.0),
                np.zeros(len(laws)),
                [],
            )
            for part, own in zip(parts, terms, strict=True):
                own /= total
                share, draws = own.sum(axis=0), part.points.draws
                repeats = max(draws / part.points.outcome.get("effective_sample_size", draws), 1)
                variance += repeats * np.maximum(np.einsum("pd,pd->d", own, own) - share**2 / draws, 0)
                chances[part.points.source] = float(share.mean())
                weights.append(own.mean(axis=1))
            weight, masses = np.concatenate(weights), np.vstack([part.points.masses for part in parts])
            parameters = {f"mass_{body}_source": credible_interval(masses[:, body - 1], weight) for body in (1, 2)}
            size = 1 / (np.median(variance) + 1 / len(weight))
            yield (
                {"event": event.label, "sources": chances, "effective_samples": size, "parameters": parameters},
                variance,
            )


class Averaged:
    """With each event's likelihood averaged over EOSs by itself: quick, and near the truth in the population."""

    def __init__(self, catalogue: Catalogue, eos_set: EOSSet) -> None:
        self.catalogue, size = catalogue, len(catalogue.model.grid)
        parts = [part for own in catalogue.binned for part in own]
        self._weight = np.concatenate([part.by_cell(eos_set) @ eos_set.weight for part in parts])
        self._cells = np.vstack([part.cells + size * (2 * part.source + np.arange(2)) for part in parts]).astype(
            np.uint32
        )
        self._ends = np.cumsum([sum(len(part.cells) for part in own) for own in catalogue.binned])

    def evidences(self, laws: Array) -> Array:
        """Of each event, for one population."""
        return _sums(laws.ravel(), self._cells, self._weight, self._ends)

    def ln_likelihood(self, laws: Array) -> float:
        with np.errstate(divide="ignore", invalid="ignore"):
            total = float(np.log(self.evidences(laws)).sum() - self.catalogue.ln_selection(laws))
        return total if np.isfinite(total) else -np.inf


@numba.njit(cache=True, fastmath={"reassoc", "contract"})
def _sums(laws: Array, cells: Array, weight: Array, ends: Array) -> Array:
    sums, start = np.empty(len(ends)), 0
    for event, end in enumerate(ends):
        total = 0.0
        for i in range(start, end):
            total += weight[i] * laws[cells[i, 0]] * laws[cells[i, 1]]
        sums[event], start = total, end
    return sums
