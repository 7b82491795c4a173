"""Each EOS's marginal likelihood: a kernel density integrated over both masses, along that EOS's Λ(m).

The masses lie on a grid of one kernel width, where the trapezoid rule is exact for a Gaussian to 1e-8. Each cell
tabulates the density against (Λ1, Λ2) once, so an EOS costs one look-up a cell and has no Monte Carlo noise.
"""

from collections.abc import Iterator

import numba
import numpy as np

from npexp.arrays import Array, Columns
from npexp.eos.eos_set import EOSSet
from npexp.eos.fits import EJECTA_FITS
from npexp.errors import require
from npexp.inference.counterpart import UNSEEN, Counterpart
from npexp.inference.density import REACH, KernelDensity
from npexp.priors.direct import DirectPrior
from npexp.priors.sources import NEUTRON_STARS, Source

_STEPS_PER_WIDTH, _MOST_STEPS = 6, 600
_NEGLIGIBLE_CELL, _NEGLIGIBLE_SAMPLE = 1e-6, 1e-6


class MassIntegral:
    """Under a flat prior of unit density in (m1, m2), or under a hypothesis's population. Of a `counterpart`, this
    takes what concerns matter."""

    def __init__(
        self,
        density: KernelDensity,
        eos_set: EOSSet,
        hypothesis: DirectPrior | None = None,
        counterpart: Counterpart = UNSEEN,
        ejecta_fit: str = EJECTA_FITS[0],
    ) -> None:
        self.counterpart, self.ejecta_fit = counterpart, ejecta_fit
        self.density, self.eos_set, self.hypothesis = density, eos_set, hypothesis
        self.steps = density.widths[:2]
        self.grids = [
            np.arange(values.min() - REACH * step, values.max() + REACH * step, step)
            for values, step in zip(density.points.T, self.steps, strict=False)
        ]
        self._kernels = [density.mass_kernels(body, grid) for body, grid in enumerate(self.grids)]
        marginal = (self._kernels[0] * density.weight) @ self._kernels[1].T
        self.cells = np.argwhere(marginal > _NEGLIGIBLE_CELL * marginal.max())

    @property
    def sources(self) -> list[str]:
        """Those that the samples can speak of."""
        if self.hypothesis:
            return [self.hypothesis.source.name]
        return [name for name in NEUTRON_STARS if self._can_be(name)]

    def require_source(self, source: str) -> None:
        possible = [name for name in NEUTRON_STARS if self._can_be(name)]
        require(source in possible, f"The samples hold a black hole, so source must be one of {possible}.")

    def _can_be(self, source: str) -> bool:
        return all(self.density.has_tides(body - 1) for body in Source(source).stars)

    def likelihood(self, source: str) -> Array:
        self.require_source(source)
        return self.likelihoods([source])[source]

    def likelihoods(self, sources: list[str] | None = None) -> Columns:
        """By source, for each EOS."""
        totals = {source: np.zeros(len(self.eos_set)) for source in sources or self.sources}
        for terms in self._cell_terms(np.arange(len(self.eos_set)), list(totals)):
            for source, values in zip(totals, terms, strict=True):
                totals[source] += values
        return totals

    def draw_binaries(self, eos: Array, source: str, rng: np.random.Generator) -> tuple[Array, Array]:
        """For each listed EOS, posterior masses [n, 2] and the branch choices that go with them."""
        totals, cells = np.zeros(len(eos)), np.zeros((len(eos), 2), int)
        for cell, (values,) in zip(self.cells, self._cell_terms(eos, [source]), strict=True):
            totals += values
            cells[rng.random(len(eos)) * totals < values] = cell
        centres = np.column_stack([grid[index] for grid, index in zip(self.grids, cells.T, strict=True)])
        masses = centres + self.steps * rng.uniform(-0.5, 0.5, centres.shape)
        choices = np.column_stack([self.eos_set.twin_choice(eos, index, body) for body, index in enumerate(cells.T)])
        for body in np.flatnonzero(NEUTRON_STARS[source]):
            beyond = np.isnan(self.eos_set.at_mass("lambda", masses[:, body], eos, choices[:, body]))
            masses[beyond, body] = centres[beyond, body]
        swap = (masses[:, :1] < masses[:, 1:]) & (len(set(NEUTRON_STARS[source])) == 1)
        return np.where(swap, masses[:, ::-1], masses), np.where(swap, choices[:, ::-1], choices)

    def _cell_terms(self, eos: Array, sources: list[str]) -> Iterator[list[Array]]:
        def tides_at(body: int, index: int) -> Array:
            tides = self.eos_set.at_mass(
                "lambda", self.grids[body][index], eos, self.eos_set.twin_choice(eos, index, body)
            )
            return tides.astype(np.float32)

        lighter = {index: tides_at(1, index) for index in np.unique(self.cells[:, 1])}
        none, distinct = np.zeros(len(eos), np.float32), np.unique(eos, return_inverse=True)
        for first in np.unique(self.cells[:, 0]):
            heavier = tides_at(0, first)
            for second in self.cells[self.cells[:, 0] == first, 1]:
                tides = (heavier, lighter[second])
                table, starts, steps = self._table(first, second, tides)
                prior = self._mass_prior(self.grids[0][first], self.grids[1][second], eos)
                yield [
                    prior
                    * self._seen((first, second), *distinct, source)
                    * _look_up(
                        table, starts, steps, *(t if star else none for t, star in zip(tides, stars, strict=True))
                    )
                    for source, stars in zip(sources, map(NEUTRON_STARS.__getitem__, sources), strict=True)
                ]

    def _seen(self, cell: tuple[int, int], eos: Array, order: Array, source: str) -> Array | float:
        if not self.counterpart.concerns_matter:
            return 1.0
        masses = np.broadcast_to([grid[index] for grid, index in zip(self.grids, cell, strict=True)], (len(eos), 2))
        choices = np.column_stack([self.eos_set.twin_choice(eos, index, body) for body, index in enumerate(cell)])
        seen = self.counterpart.of_matter(self.eos_set, eos, masses, choices, Source(source), None, self.ejecta_fit)
        return seen[order]

    def _table(self, first: int, second: int, tides: tuple[Array, Array]) -> tuple[Array, Array, Array]:
        """The cell's share of the integral at Λ = 0 and then on an even grid over the tides that can matter."""
        weight = self.density.weight * self._kernels[0][first] * self._kernels[1][second] * self.steps.prod()
        rows = np.flatnonzero(weight > _NEGLIGIBLE_SAMPLE * weight.max())
        axes = []
        for body, values in enumerate(tides):
            near, width = self.density.points[rows, 2 + body], self.density.widths[2 + body] or 1.0
            start = max(np.fmin.reduce(values, initial=near.max()) * 0.999, near.min() - REACH * width, 0.0)
            end = max(min(np.fmax.reduce(values, initial=0.0) * 1.001, near.max() + REACH * width), start + width)
            axes.append(np.linspace(start, end, min(int((end - start) / width * _STEPS_PER_WIDTH) + 2, _MOST_STEPS)))
        left, right = (self.density.tide_kernels(body, np.r_[0.0, axis], rows) for body, axis in enumerate(axes))
        return (left * weight[rows]) @ right.T, np.array([a[0] for a in axes]), np.array([a[1] - a[0] for a in axes])

    def _mass_prior(self, first: float, second: float, eos: Array) -> Array | float:
        if self.hypothesis is None:
            return 1.0
        return self.hypothesis.mass_density_given(max(first, second), min(first, second), eos)


@numba.njit(cache=True)
def _look_up(table: Array, starts: Array, steps: Array, first: Array, second: Array) -> Array:
    """Bilinear. Λ = 0 is row or column 0; NaN, a mass with no star, gives zero."""
    result = np.zeros(len(first))
    for i in range(len(first)):
        x, y = (first[i] - starts[0]) / steps[0], (second[i] - starts[1]) / steps[1]
        if (first[i] == 0 or 0 <= x < table.shape[0] - 2) and (second[i] == 0 or 0 <= y < table.shape[1] - 2):
            x, y = 0.0 if first[i] == 0 else x + 1, 0.0 if second[i] == 0 else y + 1
            row, column = int(x), int(y)
            x, y = x - row, y - column
            near = table[row, column] * (1 - y) + table[row, column + 1] * y
            far = table[row + 1, column] * (1 - y) + table[row + 1, column + 1] * y
            result[i] = near * (1 - x) + far * x
    return result
