"""The EOS set: weighted stellar sequences, whatever made them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from npexp import storage
from npexp.arrays import Array, Columns, select, with_prefix
from npexp.eos.branches import locate, stable_rows
from npexp.errors import InputError, require
from npexp.weights import effective_size

FILE_KIND = "EOS set"
LARGEST_SIZE = 2_000_000
NUMBER_DENSITIES = np.geomspace(0.03, 2.4, 96)
"""In fm⁻³. Part of the file format."""
_GOLDEN = (5**0.5 - 1) / 2
_MOST_CANDIDATES = 200
_INTERPOLATED_IN_LOGS = ("lambda", "central_density")


@dataclass(frozen=True)
class EOSSet:
    """Build one with `from_sequences`, which finds the stable branches and checks the weights."""

    stars: Columns
    """Arrays [EOS, star] of stable stars by rising central density, padded with NaN: `mass` (M☉), `lambda`
    and, where known, `radius` (km), `moment_of_inertia` (1e45 g cm²), `baryon_mass` (M☉) and
    `central_density` (rest mass, g/cm³)."""
    branch: Array
    """[EOS, star]: the stable branch of each star, counted from 0; −1 in the padding."""
    weight: Array
    """[EOS], summing to one."""
    matter: Columns = field(default_factory=dict)
    """Where known, `pressure` and `energy_density` in MeV/fm³, [EOS, point] at `NUMBER_DENSITIES`."""
    labels: Columns = field(default_factory=dict)
    """One entry per EOS, such as `name` or `composition`."""
    conditioned_on: tuple[str, ...] = ()
    """The data that the weights already account for."""
    diagnostics: dict[str, Any] = field(default_factory=dict)
    attachments: Columns = field(default_factory=dict)
    """Arrays that describe the set as a whole."""
    drawn: bool = False
    """Whether it stands for a prior that npexp drew it from, so that another draw would give other evidences. A file
    does not keep this: its EOSs are a hypothesis as they stand."""

    @classmethod
    def from_sequences(
        cls, stars: Columns, weight: Array | None = None, origin: str = "The EOS set", **known: Any
    ) -> "EOSSet":
        """A set from rows of stars ordered by central density. Unstable stars are left out."""
        mass = np.asarray(stars["mass"], dtype=float)
        require(mass.ndim == 2 and mass.size, f"{origin} is empty: masses must be an array [EOS, star].")
        for name, values in stars.items():
            require(values.shape == mass.shape, f"{origin}: {name} has shape {values.shape}, mass {mass.shape}.")
        index, branch = stable_rows(mass)
        kept = {
            name: np.where(branch >= 0, np.take_along_axis(values, index, axis=1), np.nan)
            for name, values in stars.items()
        }
        _require_each(branch[:, 0] == 0, origin, "has no stable stars")
        for name, values in kept.items():
            good = ((values > 0) & np.isfinite(values)) | (branch < 0)
            _require_each(good.all(axis=1), origin, f"has a stable star whose {name} is not a positive number")
        weight = np.ones(len(mass)) if weight is None else weight
        return cls(kept, branch, checked_weights(weight, len(mass), origin), **known)

    def __len__(self) -> int:
        return len(self.weight)

    @cached_property
    def m_tov(self) -> Array:
        return np.nanmax(self.stars["mass"], axis=1).astype(float)

    @cached_property
    def digest(self) -> str:
        """A hash of all that a posterior under the set depends on."""
        names = sorted(self.stars)
        return storage.digest(names, *(self.stars[name] for name in names), self.branch, self.weight, self.drawn)

    @property
    def effective_size(self) -> float:
        return effective_size(self.weight)

    @property
    def lists_candidates(self) -> bool:
        """A few named EOSs are compared one by one. They are no sample of a prior, so that they are few is no fault."""
        return "name" in self.labels and len(self) <= _MOST_CANDIDATES

    @property
    def has_several_branches(self) -> Array:
        return self.branch.max(axis=1) > 0

    def twin_choice(self, eos: Array | None = None, turn: Array | int = 0, body: int = 0) -> Array:
        """Even over a set's EOSs and independent between bodies. It follows an EOS into any other set, since it is made
        of the last digits of its M_TOV. Along a grid of masses, the branches take turns."""
        m_tov = self.m_tov if eos is None else self.m_tov[eos]
        return (1e4 * np.sqrt(2 + body) * m_tov + _GOLDEN * turn) % 1

    def at_mass(
        self, quantity: str, mass: Array | float, eos: Array | None = None, branch_choice: Array | float | None = None
    ) -> Array:
        """A stellar quantity for each EOS, or for those listed. NaN where no stable star has that mass.

        Where branches overlap, `branch_choice` in [0, 1) picks among them with equal odds. By default it is
        `twin_choice`, so that every table and figure shows the same star.
        """
        branch_choice = self.twin_choice(eos) if branch_choice is None else branch_choice
        rows = np.arange(len(self)) if eos is None else eos
        mass, choice = (np.full(len(rows), values, dtype=float) for values in (mass, branch_choice))
        left, fraction = locate(self.stars["mass"], self.branch, rows, mass, choice)
        low, high = (self.stars[quantity][rows, left + step].astype(float) for step in (0, 1))
        if quantity in _INTERPOLATED_IN_LOGS:
            return low * (high / low) ** fraction
        return low + (high - low) * fraction

    def pressure_at(self, number_density: Array | float) -> Array:
        """In MeV/fm³, for densities [EOS, point], [point] or one density. NaN outside a table."""
        position = np.interp(
            np.log(number_density), np.log(NUMBER_DENSITIES), np.arange(len(NUMBER_DENSITIES)), np.nan, np.nan
        )
        left = np.clip(np.nan_to_num(np.atleast_2d(position)).astype(int), 0, len(NUMBER_DENSITIES) - 2)
        low, high = (np.take_along_axis(self.matter["pressure"], left + step, axis=1).astype(float) for step in (0, 1))
        pressure = low * (high / low) ** (position - left)
        return pressure if np.ndim(number_density) else pressure[:, 0]

    @property
    def sound_speed_squared(self) -> Array:
        """dp/dε in c², [EOS, point], averaged over the neighbouring points."""
        return np.gradient(self.matter["pressure"], axis=1) / np.gradient(self.matter["energy_density"], axis=1)

    def subset(self, rows: Array | slice, weighted: bool = True) -> "EOSSet":
        """These EOSs, with their weights or, as for draws, with equal ones."""
        weight = self.weight[rows] if weighted else np.ones_like(self.weight[rows])
        return replace(
            self,
            stars=select(self.stars, rows),
            branch=self.branch[rows],
            weight=weight / weight.sum(),
            matter=select(self.matter, rows),
            labels=select(self.labels, rows),
        )

    @classmethod
    def joined(cls, sets: Sequence["EOSSet"]) -> "EOSSet":
        """One set with what all of these know. Each keeps a share of the weight in proportion to its length."""
        parts = [member.packed() | {"weight": member.weight * len(member)} for member in sets]
        width = max(member.branch.shape[1] for member in sets)

        def padded(name: str, values: Array) -> Array:
            if name != "branch" and not name.startswith("stars."):
                return values
            return np.pad(
                values, ((0, 0), (0, width - values.shape[1])), constant_values=-1 if name == "branch" else np.nan
            )

        shared = [name for name in parts[0] if all(name in part for part in parts) and "attachments." not in name]
        arrays = {name: np.concatenate([padded(name, part[name]) for part in parts]) for name in shared}
        crusts = sum(int(np.sum(member.labels.get("crust_added", 0))) for member in sets)
        return cls.unpack(
            {"diagnostics": {"crusts_added": crusts}}, arrays | {"weight": arrays["weight"] / arrays["weight"].sum()}
        )

    def packed(self) -> Columns:
        """Every array, under its name in the file."""
        groups = {"stars": self.stars, "matter": self.matter, "labels": self.labels, "attachments": self.attachments}
        arrays = {f"{group}.{name}": values for group, members in groups.items() for name, values in members.items()}
        return arrays | {"branch": self.branch, "weight": self.weight}

    def save(self, path: str | Path) -> None:
        storage.save(
            path, FILE_KIND, {"conditioned_on": self.conditioned_on, "diagnostics": self.diagnostics}, self.packed()
        )

    @classmethod
    def load(cls, path: str | Path, arrays: Columns | None = None) -> "EOSSet":
        """The file's `arrays` may have been read already."""
        with storage.opened(path, FILE_KIND, arrays) as contents:
            eos_set = cls.unpack(*contents)
            count, width = eos_set.branch.shape
            checked_weights(eos_set.weight, count, str(path))
            stars = (eos_set.stars["mass"], eos_set.stars["lambda"], *eos_set.stars.values())
            if (
                any(values.shape != (count, width) or values.dtype.kind != "f" for values in stars)
                or any(values.shape != (count, len(NUMBER_DENSITIES)) for values in eos_set.matter.values())
                or any(len(values) != count for values in eos_set.labels.values())
                or width < 2
            ):
                raise ValueError("its arrays do not fit together")
            return eos_set

    @classmethod
    def unpack(cls, header: dict[str, Any], arrays: Columns) -> "EOSSet":
        stars, matter, labels, attachments = (
            with_prefix(arrays, group) for group in ("stars.", "matter.", "labels.", "attachments.")
        )
        return cls(stars, arrays["branch"], arrays["weight"], matter, labels, attachments=attachments, **header)


def checked_weights(weight: Array, count: int, origin: str) -> Array:
    """One weight per EOS, normalised."""
    require(weight.dtype.kind in "fiub", f"{origin}: its weights are not numbers.")
    require(weight.shape == (count,), f"{origin} has {count} EOSs but weights of shape {weight.shape}.")
    _require_each(np.isfinite(weight) & (weight >= 0), origin, "has a negative or non-finite weight")
    require(weight.any(), f"{origin} is empty: every weight is zero.")
    return weight.astype(float) / weight.sum(dtype=float)


def check_size(size: int) -> None:
    require(2 <= size <= LARGEST_SIZE, f"eos_set.size must lie between 2 and {LARGEST_SIZE:,}.")


def check_maximum_mass(name: str, mass: float) -> None:
    require(
        0.8 < mass < 5,
        f"{name} has a maximum mass of {mass:.3g} M☉, which no neutron star has: check its units and columns.",
    )


def _require_each(good: Array, origin: str, fault: str) -> None:
    if not good.all():
        raise InputError(f"{origin}: EOS number {np.argmin(good) + 1} {fault}.")
