"""Drawing EOSs from a prior until their weights reach an effective size."""

import logging
from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from npexp.arrays import Array, Columns, select
from npexp.eos.constraints import Constraint, check_not_repeated, ln_likelihoods, unmet
from npexp.eos.eos_set import EOSSet, check_size
from npexp.eos.sequences import FAULTS, faults, stored
from npexp.errors import InputError
from npexp.progress import progress_bar

log = logging.getLogger(__name__)

_MOST_DRAWS, _MOST_DRAWS_PER_MEMBER = 5_000_000, 50
_TRIAL_DRAWS = 30_000
_FAULT_NAMES = ("no_stable_stars", "no_maximum_mass")
Solved = tuple[Columns, Columns, Columns]
"""The solver's stars and matter, and labels."""


def sound_members(stars: Columns, matter: Columns, labels: Columns) -> tuple[EOSSet | None, Array]:
    """The set of those that the solver succeeded on, and every draw's fault."""
    fault = faults(stars)
    sound = fault < 0
    if not sound.any():
        return None, fault
    stars, matter = (stored(select(part, sound)) for part in (stars, matter))
    return EOSSet.from_sequences(stars, matter=matter, labels=select(labels, sound)), fault


class GrowingSet:
    """Rows are appended in place, so a large set is never held twice."""

    def __init__(self) -> None:
        self.arrays: Columns = {}

    def append(self, members: EOSSet, ln_weight: Array) -> None:
        for name, values in (members.packed() | {"weight": ln_weight}).items():
            array = self.arrays.setdefault(name, values[:0].copy())
            array.resize((len(array) + len(values), *values.shape[1:]), refcheck=False)
            array[len(array) - len(values) :] = values

    def finished(self, conditioned_on: tuple[str, ...], diagnostics: dict[str, object]) -> EOSSet:
        weight = np.exp(self.arrays["weight"] - self.arrays["weight"].max())
        header = {"conditioned_on": conditioned_on, "diagnostics": diagnostics, "drawn": True}
        return EOSSet.unpack(header, self.arrays | {"weight": weight / weight.sum()})


def draw_eos_set(
    draw: Callable[[np.random.Generator], Solved], constraints: Sequence[Constraint], size: int, seed: int
) -> EOSSet:
    """A set whose effective size is at least `size`, with the constraints' evidence under the prior.

    Draws of low weight are thinned without bias (rejection control; Liu, Chen and Wong 1998), so the set holds at
    most about twice `size` EOSs. Draws that the solver fails on count as zero likelihood, and are reported.
    """
    check_size(size)
    names = tuple(constraint.name for constraint in constraints)
    check_not_repeated(names)
    rng = np.random.default_rng([seed, *b"eos"])
    growing, failures, drawn = GrowingSet(), Counter[int](), 0
    # Logs of Σw and Σw², over all draws and over those kept.
    all_sums, kept_sums, best = np.full(2, -np.inf), np.full(2, -np.inf), np.full(len(constraints), -np.inf)
    reached = 0.0
    with progress_bar("Drawing EOSs", "effective", size) as bar:
        while reached < size:
            _check_progress(constraints, best, drawn, reached, size)
            members, fault = sound_members(*draw(rng))
            drawn += len(fault)
            failures.update(fault[fault >= 0].tolist())
            if members is None:
                continue
            terms = ln_likelihoods(members, constraints)
            best, ln_weight = np.maximum(best, terms.max(axis=1)), terms.sum(axis=0)
            if ln_weight.max() == -np.inf:
                continue
            all_sums = running_sums(all_sums, ln_weight)[:, -1]
            threshold = all_sums[1] - all_sums[0] - np.log(2)
            kept = np.flatnonzero(rng.random(len(members)) < np.exp(np.minimum(ln_weight - threshold, 0)))
            if not len(kept):
                continue
            ln_weight = np.maximum(ln_weight[kept], threshold)
            running = running_sums(kept_sums, ln_weight)
            sizes = running_sizes(running)
            count = int(np.argmax(sizes >= size)) + 1 if (sizes >= size).any() else len(kept)
            growing.append(members.subset(kept[:count]), ln_weight[:count])
            kept_sums, reached = running[:, count - 1], sizes[count - 1]
            bar.update(min(int(reached), size) - bar.n)
    for fault_index, count in sorted(failures.items()):
        log.info("%d of %d drawn EOSs were set aside: each %s.", count, drawn, FAULTS[fault_index].partition(":")[0])
    diagnostics: dict[str, object] = {
        "draws": drawn,
        "failed_draws": {name: failures[i] for i, name in enumerate(_FAULT_NAMES)},
        "ln_evidence": float(all_sums[0] - np.log(drawn)),
        "ln_evidence_error": float(np.sqrt(max(np.exp(all_sums[1] - 2 * all_sums[0]) - 1 / drawn, 0))),
    }
    return growing.finished(names, diagnostics)


def running_sums(sums: Array, ln_weight: Array) -> Array:
    """The logs of Σw and Σw² after each weight, going on from `sums`."""
    return np.logaddexp(sums[:, None], np.logaddexp.accumulate([ln_weight, 2 * ln_weight], axis=1))


def running_sizes(sums: Array) -> Array:
    """Effective sizes, from `running_sums`."""
    with np.errstate(invalid="ignore"):
        return np.nan_to_num(np.exp(2 * sums[0] - sums[1])).round(6)


def _check_progress(constraints: Sequence[Constraint], best: Array, drawn: int, reached: float, size: int) -> None:
    """Gives up early where the limit on draws is clearly out of reach."""
    limit = max(_MOST_DRAWS, _MOST_DRAWS_PER_MEMBER * size)
    if drawn < _TRIAL_DRAWS:
        return
    if not reached:
        raise unmet(constraints, best, drawn)
    if drawn * size > (reached + 3 * np.sqrt(reached)) * limit:
        raise InputError(
            f"The constraints {', '.join(constraint.name for constraint in constraints)} leave an effective "
            f"size of only {reached:.0f} from {drawn:,} EOSs, so {size:,} would take more than the limit of "
            f"{limit:,} draws. Check that they agree with each other, or lower eos_set.size."
        )
