"""Results of steps, kept under a hash of everything that they depend on."""

import logging
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, TypeVar

from filelock import FileLock

from npexp import storage
from npexp.errors import InputError

log = logging.getLogger(__name__)

# Raise a step's version when a change to the code changes its result.
STEP_VERSIONS = {"eos_set": 1, "event": 1, "exploration": 1, "flow": 1, "result": 1}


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
