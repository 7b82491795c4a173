"""Another analysis's samples as points that any population and any EOS can read."""

from dataclasses import replace

import numpy as np

from npexp.arrays import Array
from npexp.inference.constrain.points import EventPoints
from npexp.inference.constrain.tidal_table import TidalTable
from npexp.inference.reweighting.published import Published
from npexp.priors.binary import lambda_tilde, tidal_weights
from npexp.priors.common import CommonPriors
from npexp.priors.sources import Source
from npexp.weights import resample

SAMPLES = 5000
_NODES, _REACH = 33, 8.0  # between the nodes, ln L is off by 0.01


def sample_points(
    published: Published, weight: Array, source: Source, common: CommonPriors, count: int, rng: np.random.Generator
) -> EventPoints | None:
    """At most `count` of them, or None if none has weight. `weight` takes the place of the samples' own."""
    q, masses = published.mass_ratio, published.samples.masses
    weight = weight * published.spins.ratio(common, q)
    rows, draws = np.flatnonzero(weight), len(q)
    if not len(rows):
        return None
    if len(rows) > count:
        rows, copies = np.unique(resample(weight, count, rng), return_counts=True)
        weight, draws = np.bincount(rows, copies * weight.sum() / count), count
    spins = published.spins.aligned_parts(rows, q[rows], common, rng)
    points = EventPoints(source.name, masses[rows], np.log(weight[rows]), draws, spins)
    if not published.samples.tides.any():
        return points
    if not source.stars:
        return replace(points, ln_weight=points.ln_weight + _ln_ratio(published, np.zeros((1, len(rows))), rows)[0])
    sampled = lambda_tilde(q, *published.samples.tides.T)
    centre, width, ones = sampled[rows], np.array(sampled.std()), np.ones(len(rows))
    stretched = np.arcsinh([np.maximum(-centre / width, -_REACH), (sampled.max() - centre) / width + _REACH / 2])
    limits = np.stack([stretched, [0 * ones, ones]], axis=1)
    table = TidalTable(np.array(tidal_weights(q[rows])), centre, width, limits, np.empty(0))
    nodes = [table.coordinates(np.arange(len(rows)), np.array(unit))[0] for unit in np.linspace(0, 1, _NODES)]
    values = _ln_ratio(published, np.array(nodes), rows).T[..., None].repeat(2, axis=2)
    return replace(points, tides=replace(table, values=np.ascontiguousarray(values, np.float32)))


def _ln_ratio(published: Published, wanted: Array, rows: Array) -> Array:
    return np.log(np.maximum(published.tidal_ratio(wanted, rows)[0], 1e-300))
