"""The leave-one-out likelihood of a kernel density, in JAX, so on a GPU where there is one."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np

from npexp.arrays import Array

_AT_ONCE = 50


def left_out_likelihood(points: Array, weight: Array, rows: Array) -> Callable[[float], float]:
    """Against the bandwidth: the weighted mean over `rows` of the log density that the other points give each."""
    columns, single = jnp.asarray((points - weight @ points).T, jnp.float32), jnp.asarray(weight, jnp.float32)

    def score(bandwidth: float) -> float:
        ln_sums = np.asarray(_ln_sums(columns, single, rows, np.float32(bandwidth)), float) - np.log1p(-weight[rows])
        return float(np.average(ln_sums, weights=weight[rows]) - points.shape[1] * np.log(bandwidth))

    return score


@jax.jit
def _ln_sums(columns: jax.Array, weight: jax.Array, rows: jax.Array, bandwidth: jax.Array) -> jax.Array:
    def without(row: jax.Array) -> jax.Array:
        distances = sum((values - values[row]) ** 2 for values in columns)
        exponents = jnp.where(jnp.arange(len(weight)) == row, -jnp.inf, -distances / (2 * bandwidth**2))
        return jax.nn.logsumexp(exponents, b=weight)

    return jax.lax.map(without, rows, batch_size=_AT_ONCE)
