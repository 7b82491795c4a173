"""An inferred population's files: the next event's prior, its samples and its figures."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from npexp.arrays import Array, Columns
from npexp.eos.eos_set import EOSSet
from npexp.eos.summary import CANONICAL_MASS, properties
from npexp.inference.hierarchical import JointPosterior
from npexp.inference.hierarchical.model import PopulationModel
from npexp.priors.inferred_population import InferredPopulation
from npexp.report.figures import COLOURS, corner_plot, save_figure
from npexp.report.tables import write_csv

_EOS_COLUMNS = ("m_tov", f"radius_{CANONICAL_MASS}", f"lambda_{CANONICAL_MASS}")
_PRIOR_DRAWS, _DECADES = 1000, 4


def joint_samples(joint: JointPosterior, eos_set: EOSSet) -> Columns:
    known = properties(eos_set.subset(joint.pairs[1], weighted=False))
    return joint.samples | {name: known[name] for name in _EOS_COLUMNS if name in known}


def write_population(folder: Path, joint: JointPosterior, predictive: InferredPopulation, eos_set: EOSSet) -> None:
    samples = joint_samples(joint, eos_set)
    predictive.save(folder / "population.npz")
    write_csv(folder / "population_samples.csv", pd.DataFrame(samples))
    shown = [name for name in samples if name not in ("eos_index", _EOS_COLUMNS[2])]
    corner_plot(folder / "population_corner.png", {"posterior": samples}, shown)
    save_figure(mass_figure(joint), folder / "population.png")


def mass_figure(joint: JointPosterior) -> Figure:
    """One body's mass before pairing: of stars alone, unless one mass function holds the holes too."""
    model = joint.catalogue.model
    whole = bool(model.population.mass_function) and any(source.has_black_hole for source in model.sources)
    top = min(model.grid.edges[-1], 3 * model.largest_chirp_mass) if whole else model.star_range[1]
    masses = np.geomspace(model.population.minimum_mass, top, 400)
    prior = map(model.from_unit, np.random.default_rng(0).random((_PRIOR_DRAWS, len(model.names))))
    bands = [
        np.quantile([_density(model, own, masses, whole) for own in draws], [0.05, 0.5, 0.95], axis=0)
        for draws in (prior, joint.draws[joint.pairs[0]])
    ]
    figure = Figure(figsize=(7, 4.2), layout="constrained")
    axes = figure.subplots()
    axes.plot(masses, bands[0][[0, 2]].T, color=COLOURS[3], linestyle=":", label=["Prior, 90%", None])
    axes.fill_between(
        masses, bands[1][0], bands[1][2], color=COLOURS[0], alpha=0.3, linewidth=0, label="Posterior, 90%"
    )
    axes.plot(masses, bands[1][1], color=COLOURS[0], label="Posterior median")
    seen = [found["median"] for event in joint.events for found in event["parameters"].values()]
    axes.plot(
        seen,
        np.full(len(seen), 0.02),
        "|",
        color="black",
        transform=axes.get_xaxis_transform(),
        label="The events' bodies",
    )
    peak = 1.1 * bands[1].max()
    axes.set(
        xlabel=r"Source-frame mass [$M_\odot$]", ylabel=r"Density before pairing [1/$M_\odot$]", xlim=masses[[0, -1]]
    )
    axes.set(
        **{"xscale": "log", "yscale": "log", "ylim": (peak / 10**_DECADES, 2 * peak)} if whole else {"ylim": (0, peak)}
    )
    axes.xaxis.set(major_formatter="{x:g}", minor_formatter="{x:g}" if whole and top < 20 else "")
    axes.legend(frameon=False)
    return figure


def _density(model: PopulationModel, values: Array, masses: Array, whole: bool) -> Array:
    density = np.exp(model.at(values).ln_star_density(masses)) * (whole or masses <= values[-1])
    return density / max(np.trapezoid(density, masses), 1e-300)
