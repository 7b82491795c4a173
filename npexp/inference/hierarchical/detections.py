"""The volume in which a population's mergers are detected, from quadrature or from a search's injections."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np

from npexp.arrays import Array
from npexp.errors import require
from npexp.inference.hierarchical.found_injections import FoundInjections
from npexp.inference.hierarchical.model import PopulationModel
from npexp.priors.common import CommonPriors
from npexp.priors.sources import Source

Volume = Callable[[Array, Array], Array]
"""In Mpc³, against both source-frame masses."""
_BLOCK = 0.1  # in ln m: a patch of masses without any injection counts as not covered
_ENOUGH_SPINS = 0.75


@dataclass(frozen=True)
class _Table:
    """The part of a matrix [heavier, lighter] that is not zero."""

    rows: slice
    columns: slice
    values: Array

    @classmethod
    def of(cls, matrix: Array) -> "_Table":
        rows, columns = (slice(used.min(initial=len(matrix)), used.max(initial=0) + 1) for used in matrix.nonzero())
        return cls(rows, columns, matrix[rows, columns].copy())

    def under(self, laws: Array) -> Array:
        """Summed with laws [..., body, cell]."""
        return np.vecdot(laws[..., 0, self.rows] @ self.values, laws[..., 1, self.columns])


@dataclass(frozen=True)
class Detections:
    """Lists are by the model's sources."""

    model: PopulationModel
    tables: list[_Table]
    squares: list[_Table] = field(default_factory=list)
    """Of injections' weights."""
    injections: FoundInjections | None = None
    smooth: list[Array] = field(default_factory=list)
    """What injections should cover."""

    @classmethod
    def within(cls, model: PopulationModel, volume: Volume) -> "Detections":
        return cls(model, list(map(_Table.of, _smooth(model, volume))))

    @classmethod
    def injected(
        cls, model: PopulationModel, injections: FoundInjections, spins: Mapping[Source, CommonPriors], volume: Volume
    ) -> "Detections":
        """`volume` is roughly the search's, and only tells where injections are needed."""
        grid, tables, squares = model.grid, list[_Table](), list[_Table]()
        for source in model.sources:
            rows = model.may_have(source, *injections.masses.T)
            require(
                rows.any(),
                f"{injections.origin} does not cover the population: it has no {source.name} that was found.",
            )
            weight = injections.volume[rows]
            for body, sizes in enumerate(injections.spins[rows].T, 1):
                law = spins[source].priors[f"a_{body}"]
                covered = law.cdf(sizes.max())
                require(
                    covered >= _ENOUGH_SPINS,
                    f"{injections.origin} does not cover the population: as a {source.name}, its body {body} spins at "
                    f"up to {sizes.max():.2g}, which holds {covered:.0%} of the population's spins.",
                )
                weight = weight * law.prob(sizes) / covered
            cells = np.ravel_multi_index(tuple(grid.cell_of(injections.masses[rows].T)), grid.areas.shape)
            for own, power in ((tables, 1), (squares, 2)):
                own.append(_Table.of(np.bincount(cells, weight**power, grid.areas.size).reshape(grid.areas.shape)))
        return cls(model, tables, squares, injections, _smooth(model, volume))

    def volumes(self, laws: Array) -> Array:
        """[..., source], for the model's laws [..., source, body, cell] and in their unit."""
        return np.stack([table.under(laws[..., index, :, :]) for index, table in enumerate(self.tables)], axis=-1)

    def variances(self, laws: Array) -> Array:
        """Of `volumes`."""
        volumes = self.volumes(laws)
        if not self.injections:
            return np.zeros_like(volumes)
        squares = np.stack([table.under(laws[..., index, :, :] ** 2) for index, table in enumerate(self.squares)], -1)
        return np.maximum(squares - volumes**2 / self.injections.generated, 0)

    def gap(self, laws: Array, allowed: float) -> str | None:
        """If more than this share of a source's detections, under laws [draw, ...], has no injections near it."""
        if not self.injections:
            return None
        centres = self.model.grid.centres
        blocks = (np.log(centres / centres[0]) / _BLOCK).astype(int)
        filled = np.zeros((blocks[-1] + 1,) * 2, bool)
        filled[tuple(blocks[self.model.grid.cell_of(self.injections.masses.T)])] = True
        for source, smooth, own in zip(self.model.sources, self.smooth, laws.swapaxes(0, 1), strict=True):
            totals = np.maximum(np.vecdot(own[:, 0] @ smooth, own[:, 1]), 1e-300)
            missed = (own[:, 0] / totals[:, None]).T @ own[:, 1] * smooth * ~filled[np.ix_(blocks, blocks)] / len(own)
            if missed.sum() > allowed:
                first, second = centres[
                    list(np.unravel_index(np.argmax(missed / np.outer(*[centres] * 2)), missed.shape))
                ]
                return (
                    f"{self.injections.origin} does not cover the population: {missed.sum():.0%} of its {source.name} "
                    f"detections have no found injection near them, as at {first:.2g} + {second:.2g} M☉. Use other "
                    "injections, or narrow population_priors or the holes' masses."
                )
        return None


def _smooth(model: PopulationModel, volume: Volume) -> list[Array]:
    first, second = np.meshgrid(model.grid.centres, model.grid.centres, indexing="ij")
    volumes = model.grid.areas * volume(first, np.minimum(first, second))
    return [volumes * model.may_have(source, first, second) for source in model.sources]
