"""A compact record of an EOS posterior and its prior: all that figures need."""

from pathlib import Path

import numpy as np

from npexp import storage
from npexp.arrays import Array, Columns
from npexp.eos.eos_set import EOSSet
from npexp.eos.fits import maximum_spin_frequency, spin_per_frequency
from npexp.eos.summary import properties
from npexp.inference.constrain import EOSPosterior
from npexp.inference.density import KernelDensity
from npexp.weights import resample

FILE_KIND = "posterior draws"
MASSES = np.linspace(0.8, 2.2, 57)
LEVELS = (0.05, 0.25, 0.5, 0.75, 0.95)
_DRAWS = 10_000


def save_draws(path: Path, posterior: EOSPosterior, density: KernelDensity) -> None:
    """Arrays are named `<prior, posterior or likelihood>.<quantity>`; a `band` holds `LEVELS` along a grid."""
    rng, eos_set = np.random.default_rng(0), posterior.prior
    several = eos_set.has_several_branches
    arrays = dict(eos_set.attachments)
    for stage, weight in (("prior", eos_set.weight), ("posterior", posterior.weight)):
        draws = eos_set.subset(resample(weight, _DRAWS, rng), weighted=False)
        found = properties(draws) | _bands(draws)
        if eos_set.matter and weight[several].any():
            hybrids = resample(weight * several, _DRAWS, rng)
            found["band.pressure_several_branches"] = _quantiles(eos_set.matter["pressure"][hybrids])
        if stage == "prior":
            masses = rng.uniform(density.points[:, :2].min(axis=0), density.points[:, :2].max(axis=0), (_DRAWS, 2))
            found |= {f"lambda_{i + 1}": draws.at_mass("lambda", masses[:, i]) for i in (0, 1)}
            found["mass_1_source"] = masses[:, 0]
        else:
            found |= {name: values[:_DRAWS] for name, values in posterior.binaries.items()}
        arrays |= {f"{stage}.{name}": values for name, values in found.items()}
    points = density.points[resample(density.weight, _DRAWS, rng)]
    names = ("mass_1_source", "mass_2_source", "lambda_1", "lambda_2")
    arrays |= {f"likelihood.{name}": values for name, values in zip(names, points.T, strict=True)}
    storage.save(path, FILE_KIND, {}, {name: values.astype(np.float32) for name, values in arrays.items()})


def load_draws(path: Path) -> Columns:
    return storage.load(path, FILE_KIND)[1]


def _bands(draws: EOSSet) -> Columns:
    curves: Columns = {
        quantity: np.column_stack([draws.at_mass(quantity, mass) for mass in MASSES])
        for quantity in ("lambda", "radius", "moment_of_inertia")
        if quantity in draws.stars
    }
    if "moment_of_inertia" in curves:
        curves["maximum_spin_frequency"] = maximum_spin_frequency(MASSES, curves["radius"])
        curves["spin_per_frequency"] = spin_per_frequency(MASSES, curves["moment_of_inertia"])
        curves["maximum_spin"] = curves["maximum_spin_frequency"] * curves["spin_per_frequency"]
    if draws.matter:
        curves["pressure"] = draws.matter["pressure"]
    return {f"band.{name}": _quantiles(values) for name, values in curves.items()}


def _quantiles(curves: Array) -> Array:
    """Over the draws that have a value; NaN where hardly any do."""
    enough = np.isfinite(curves).mean(axis=0) > 0.02
    result = np.full((len(LEVELS), curves.shape[1]), np.nan)
    result[:, enough] = np.nanquantile(curves[:, enough], LEVELS, axis=0)
    return result
