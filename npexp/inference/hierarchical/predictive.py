"""What the posterior expects of the next detection."""

from dataclasses import replace

import numpy as np

from npexp.inference.hierarchical import JointPosterior
from npexp.inference.hierarchical.grid import MassGrid
from npexp.priors.mass_table import CELLS, MassTable
from npexp.priors.masses import has_share
from npexp.priors.sources import NEUTRON_STARS, Source


def predictive_tables(posterior: JointPosterior) -> tuple[dict[str, MassTable], dict[str, float]]:
    """By source: the density of masses before detection, and the odds.

    A population that is seen farther has a lower rate for the same count of events, so each draw is divided by its
    detected volume (Essick and Fishbach, arXiv:2310.02017).
    """
    model, tables, totals = posterior.catalogue.model, {}, {}
    volumes = posterior.catalogue.detections.volumes(np.array([model.laws(own) for own in posterior.draws]))
    weight = posterior.weight / volumes.sum(axis=1)
    listed = {source.name: source for source in model.sources}
    for source in (listed.get(name, Source(name)) for name in NEUTRON_STARS):
        if not has_share(source, model.population):
            continue
        alone = replace(model, sources=(source,), odds={})
        limits = (float(model.bounds(source).min()), float(model.bounds(source).max()))
        grid = MassGrid(np.geomspace(*limits, CELLS + 1))
        first, second = np.array([alone.laws(own, grid)[0] for own in posterior.draws]).swapaxes(0, 1)
        density = (first.T * weight) @ second
        if function := model.population.mass_function:
            density *= function.pairs(grid.centres[:, None], grid.centres)
        totals[source.name] = float((density * grid.areas).sum())
        density *= np.outer(grid.centres, grid.centres) / totals[source.name]
        tables[source.name] = MassTable(limits, density.astype(np.float32))
    return tables, {name: total / sum(totals.values()) for name, total in totals.items()}
