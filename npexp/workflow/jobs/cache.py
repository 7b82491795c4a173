"""Results of steps, kept under a hash of everything that they depend on."""

import logging
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol, TypeVar

from filelock import FileLock, Timeout

from npexp import storage
from npexp.errors import InputError
from npexp.workflow.jobs.provenance import versions

log = logging.getLogger(__name__)


class Step(NamedTuple):
    version: int
    """Raise it when a change to the code changes the step's result."""
    libraries: tuple[str, ...] = ()
    """Those that compute it, besides numpy and scipy."""
    after: tuple[str, ...] = ()
    """Steps whose results it reads without their content being in its key."""


STEPS = {
    "eos_set": Step(4, ("jax", "lalsuite", "numba", "pandas")),
    "event": Step(6, ("bilby", "gwpy", "lalsuite", "pandas")),
    "event_figure": Step(3, ("matplotlib",)),
    "exploration": Step(7, ("astropy", "bilby", "lalsuite", "numba")),
    "survey": Step(1, after=("exploration",)),
    "flow": Step(4, ("nflows", "numba", "pytorch-lightning", "torch")),
    "event_likelihood": Step(1, after=("exploration",)),
    "result": Step(7, after=("event_likelihood",)),
    "refined_set": Step(1, after=("eos_set", "result")),
    "eos_likelihood": Step(5, after=("result",)),
    "event_points": Step(1, after=("eos_likelihood",)),
    "campaign": Step(4, after=("result", "survey")),
}


def step_key(name: str) -> list[object]:
    step = STEPS[name]
    libraries = {library: versions()[library] for library in ("numpy", "scipy", *step.libraries)}
    return [step.version, libraries, *map(step_key, step.after)]


class Savable(Protocol):
    def save(self, path: Path) -> None: ...


Value = TypeVar("Value", bound=Savable)


@dataclass(frozen=True)
class Cache:
    folder: Path

    def _entry(self, step: str, key: object) -> Path:
        return self.folder / step / f"{storage.digest(step_key(step), key)}.npz"

    def checkpoints(self, step: str, key: object) -> Path | None:
        """A folder for the unfinished work on an entry, which is removed once the entry is there."""
        path = self._entry(step, key).with_suffix(".checkpoints")
        return path if os.access(path.parent, os.W_OK) else None

    @contextmanager
    def claim(self, step: str, key: object, wait: bool = False) -> Iterator[bool]:
        """Whether no other job is working on this. A claim ends with its process."""
        with ExitStack() as held:
            try:
                held.enter_context(FileLock(self._entry(step, key).with_suffix(".lock"), blocking=wait))
                free = True
            except OSError as error:  # where no lock can be written, no other job can write an entry either
                free = not isinstance(error, Timeout)
            yield free

    def get(self, step: str, key: object, compute: Callable[[], Value], load: Callable[[Path], Value]) -> Value:
        """Always read back from disk, so a cold cache and a warm one give the same numbers.

        Jobs that want the same entry wait for the first, and an entry appears only when it is complete. A cache that
        cannot be written costs time, and never a result.
        """
        path = self._entry(step, key)
        with self.claim(step, key, wait=True):
            if os.path.exists(path):
                with suppress(InputError):
                    return load(path)
                log.warning("The cache entry %s is damaged, so it is computed again.", path)
            value = compute()
            try:
                value.save(path)
            except OSError as error:
                log.warning("The %s is not cached: %s", step.replace("_", " "), error)
                with tempfile.TemporaryDirectory() as scratch:
                    value.save(Path(scratch) / path.name)
                    return load(Path(scratch) / path.name)
            shutil.rmtree(path.with_suffix(".checkpoints"), ignore_errors=True)
            return load(path)
