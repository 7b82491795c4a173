"""A population from a file of masses, such as a population-synthesis code or a hierarchical analysis writes."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from npexp.arrays import Array
from npexp.errors import InputError, require
from npexp.inference.samples.posterior_files import PosteriorFile, read_posterior_file
from npexp.inference.samples.sample_masses import COLUMNS, MASS_COLUMNS, first_of, has_distances, lacks, source_masses
from npexp.priors.mass_table import MassTable, shares_between
from npexp.priors.populations import UNIFORM, Population
from npexp.priors.sources import Source
from npexp.sample_columns import COUNT_NAMES, DENSITY_NAMES, sample_weights
from npexp.weights import effective_size

_ONE_STAR = ("mass", "masses", "m", "mass_source", "mass_msun", "ns_mass", "msun", "")
_COUNTS = (*COUNT_NAMES, "n", "number", "p")
# Words in the names of what else is known of a star, which cannot be how often its mass occurs.
_HARMLESS = re.compile(
    r"(^|_)(index|id|i|row|sample|unnamed|name|seed|meta|metadata|err|error|errors|sigma|uncertainty|plus|minus|lower|"
    r"upper|r|radius|lambda|spin|chi|period|age|metallicity|z|redshift|distance|companion|progenitor|year)\d*($|_)"
)
_FEWEST_SAMPLES = 30


@dataclass(frozen=True)
class PopulationSamples:
    masses: Array
    """In the source frame: [sample, 1] for single neutron stars, or [sample, heavier or lighter] for binaries."""
    weight: Array
    origin: str
    tabulated: bool = False
    """Whether `weight` is a density per unit mass, at rising masses."""

    @classmethod
    def read(cls, path: str | Path, frame: str | None = None) -> "PopulationSamples":
        """Masses with no distance or redshift beside them are in the source frame."""
        file = read_posterior_file(path, {*COLUMNS, *_ONE_STAR, *_COUNTS}, role="population file")
        masses = first_of(file.columns, _ONE_STAR, np.empty(0))[:, None]
        if len(MASS_COLUMNS & set(file.columns)) >= 2:  # beside a binary's, a column `mass` is not a star's
            frame = frame or (None if has_distances(file.columns) else "source")
            masses = np.sort(source_masses(file, frame, path, "population.mass_frame")[0], axis=1)[:, ::-1]
        elif not len(masses):
            raise lacks(path, file, "a column named mass for single stars, or mass_1_source and mass_2_source")
        elif table := _tabulated(file, masses[:, 0], path):
            return cls(table[0][:, None], table[1], str(path), tabulated=True)
        weight = sample_weights(file.columns, len(masses), path)
        require(
            effective_size(weight) >= _FEWEST_SAMPLES,
            f"{path} has an effective size of {effective_size(weight):.0f} samples; a density needs {_FEWEST_SAMPLES}.",
        )
        return cls(masses, weight, str(path))

    def population(
        self, source: Source, heaviest_star: float, base: Population = UNIFORM, bandwidth: float | None = None
    ) -> Population:
        """`base` with these samples' density. `heaviest_star` is the largest M_TOV of the EOS set."""
        self.check(source, base.minimum_mass, heaviest_star)
        holes, used = source.black_hole_range, self.weight > 0
        has_holes = self.masses.shape[1] == 2 and source.has_black_hole
        limits = (min(base.minimum_mass, holes[0] if has_holes else np.inf), max(heaviest_star, holes[1]))
        if self.tabulated:
            require(bandwidth is None, f"{self.origin} is a density, not samples: leave out population.bandwidth.")
            return replace(base, table=MassTable.tabulated(self.masses[:, 0], self.weight, limits))
        return replace(base, table=MassTable.fit(self.masses[used], self.weight[used], limits, bandwidth))

    def check(self, source: Source, lightest_star: float, heaviest_star: float = np.inf) -> None:
        stars, holes = (lightest_star, heaviest_star), source.black_hole_range
        if self.tabulated:  # its tails are cut off, like those of a Gaussian population
            inside = shares_between(np.array(stars), self.masses[:, 0], self.weight)[0]
            require(
                inside > 0.5,
                f"{self.origin}: only {inside:.0%} of its density lies in the model's range for neutron stars, "
                f"{stars[0]:g} to {stars[1]:.4g} M☉.",
            )
            return
        kinds = source.neutron_stars if self.masses.shape[1] == 2 else (True,)
        for values, is_star in zip(self.masses.T, kinds, strict=True):
            low, high = stars if is_star else holes
            outside = ((values < low) | (values > high)) & (self.weight > 0)
            if outside.any():
                kind, keys = (
                    ("neutron star", "population.minimum_mass and the EOS set's largest maximum mass")
                    if is_star
                    else ("black hole", "source.minimum_black_hole_mass and source.maximum_black_hole_mass")
                )
                raise InputError(
                    f"{self.origin}: {outside.sum()} of its samples lie outside the model's range for "
                    f"source={source.name}. Sample {np.argmax(outside) + 1} has a {kind} of "
                    f"{values[outside][0]:.4g} M☉, but {keys} allow {low:g} to {high:.4g} M☉."
                )


def _tabulated(file: PosteriorFile, mass: Array, path: str | Path) -> tuple[Array, Array] | None:
    """Rising masses and their density, if the file is a density or a histogram. None if it is surely samples."""
    name = next((name for name in (*DENSITY_NAMES, *_COUNTS) if name in file.columns), None)
    if name is None:
        unknown = [own for own in file.names if not (own in file.columns or _HARMLESS.search(own))]
        require(
            not unknown,
            f"{path}: {', '.join(unknown)} may be a density or a count of the masses. Name it pdf, count or weight, or "
            "remove it.",
        )
        return None
    mass, density = np.unique([mass, file.columns[name]], axis=1)
    steps = np.diff(mass)
    require(len(mass) > 1 and steps.all(), f"{path}: a table of {name} needs two or more masses, each listed once.")
    require((density >= 0).all() and density.any(), f"{path}: {name} must not be negative, nor all zero.")
    if name in DENSITY_NAMES:
        return mass, density
    require(
        np.allclose(steps, steps.mean(), rtol=0.05),
        f"{path}: its masses are not evenly spaced, so {name} is no histogram. Name it pdf if it is per unit mass, or "
        "weight if it weighs samples.",
    )
    return np.r_[mass[0] - steps[0] / 2, mass, mass[-1] + steps[-1] / 2], np.pad(density, 1, mode="edge")
