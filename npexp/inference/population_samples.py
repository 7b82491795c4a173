"""A population from a file of masses, such as a population-synthesis code or a hierarchical analysis writes."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from npexp.arrays import Array
from npexp.errors import InputError, require
from npexp.inference.posterior_files import read_posterior_file
from npexp.inference.sample_masses import COLUMNS, first_of, has_distances, sample_weights, source_masses
from npexp.priors.mass_table import MassTable
from npexp.priors.populations import UNIFORM, Population
from npexp.priors.sources import Source
from npexp.weights import effective_size

_ONE_STAR = ("mass", "m", "mass_source", "mass_msun", "ns_mass", "")
_FEWEST_SAMPLES = 30


@dataclass(frozen=True)
class PopulationSamples:
    masses: Array
    """In the source frame: [sample, 1] for single neutron stars, or [sample, heavier or lighter] for binaries."""
    weight: Array
    origin: str

    @classmethod
    def read(cls, path: str | Path, frame: str | None = None) -> "PopulationSamples":
        """Masses with no distance or redshift beside them are in the source frame."""
        file = read_posterior_file(path, {*COLUMNS, *_ONE_STAR}, role="population file")
        masses = first_of(file.columns, _ONE_STAR, np.empty(0))[:, None]
        if not len(masses):
            frame = frame or (None if has_distances(file.columns) else "source")
            masses = np.sort(source_masses(file, frame, path, "population.mass_frame")[0], axis=1)[:, ::-1]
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
        stars, holes = (base.minimum_mass, heaviest_star), source.black_hole_range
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
        limits = (min(stars[0], holes[0]) if not all(kinds) else stars[0], max(stars[1], holes[1]))
        kept = self.weight > 0
        return replace(base, table=MassTable.fit(self.masses[kept], self.weight[kept], limits, bandwidth))
