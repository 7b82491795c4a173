"""Results of steps, kept under a hash of everything that they depend on."""

import logging
import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, TypeVar

from filelock import FileLock, Timeout

from npexp import storage
from npexp.errors import InputError

log = logging.getLogger(__name__)

# Raise a step's version when a change to the code changes its result.
STEP_VERSIONS = {"campaign": 1, "eos_likelihood": 1, "eos_set": 1, "event": 1, "exploration": 2, "flow": 2, "result": 2}


class Savable(Protocol):
    def save(self, path: Path) -> None: ...


Value = TypeVar("Value", bound=Savable)


@dataclass(frozen=True)
class Cache:
    folder: Path

    def _entry(self, step: str, key: object) -> Path:
        return self.folder / step / f"{storage.digest(STEP_VERSIONS[step], key)}.npz"

    def checkpoints(self, step: str, key: object) -> Path:
        """A folder for the unfinished work on an entry, which is removed once the entry is there."""
        return self._entry(step, key).with_suffix(".checkpoints")

    @contextmanager
    def claim(self, step: str, key: object) -> Iterator[bool]:
        """Whether no other job is working on this. A claim ends with its process."""
        path = self._entry(step, key).with_suffix(".lock")
        path.parent.mkdir(parents=True, exist_ok=True)
        with ExitStack() as held:
            try:
                free = bool(held.enter_context(FileLock(path, blocking=False)))
            except Timeout:
                free = False
            yield free

    def get(self, step: str, key: object, compute: Callable[[], Value], load: Callable[[Path], Value]) -> Value:
        """Always read back from disk, so a cold cache and a warm one give the same numbers.

        Jobs that want the same entry wait for the first, and an entry appears only when it is complete.
        """
        path = self._entry(step, key)
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):
            if path.exists():
                try:
                    return load(path)
                except InputError:
                    log.warning("The cache entry %s is damaged, so it is computed again.", path)
            compute().save(path)
            shutil.rmtree(self.checkpoints(step, key), ignore_errors=True)
            return load(path)
