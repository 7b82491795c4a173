"""A checkpoint for seeded samplers that holds no pickle: the log of their likelihood calls.

Started again with the same seed, a sampler asks for the same points. Those in the log are answered from it, so it
races back to where it stopped and ends with the numbers of a run that was never interrupted.
"""

import hashlib
import os
import time
import uuid
from functools import cached_property
from pathlib import Path

import numpy as np

from npexp.arrays import Array

_RECORD = np.dtype([("key", "<u8"), ("value", "<f8")])
_SECONDS_BETWEEN_WRITES = 2.0


class CallLog:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._earlier_files = sorted(folder.glob("*.calls"))
        self._name = uuid.uuid4().hex
        self._pending: list[tuple[int, float]] = []
        self._written = time.monotonic()

    def __getstate__(self) -> dict[str, object]:
        """A worker process reads the log for itself."""
        return {name: value for name, value in vars(self).items() if name != "_earlier"} | {"_pending": []}

    @cached_property
    def _earlier(self) -> tuple[Array, Array]:
        # A kill may have cut the last record short.
        parts = [np.fromfile(path, _RECORD, path.stat().st_size // _RECORD.itemsize) for path in self._earlier_files]
        records = np.concatenate([np.empty(0, _RECORD), *parts])
        order = np.argsort(records["key"])
        return records["key"][order], records["value"][order]

    def recall(self, point: Array) -> float | None:
        (keys, values), key = self._earlier, np.uint64(_key(point))
        position = np.searchsorted(keys, key)
        return float(values[position]) if position < len(keys) and keys[position] == key else None

    def record(self, point: Array, value: float) -> None:
        self._pending.append((_key(point), value))
        if time.monotonic() - self._written > _SECONDS_BETWEEN_WRITES:
            self.folder.mkdir(parents=True, exist_ok=True)
            with (self.folder / f"{self._name}-{os.getpid()}.calls").open("ab") as file:
                file.write(np.array(self._pending, _RECORD).tobytes())
            self._pending, self._written = [], time.monotonic()


def _key(point: Array) -> int:
    return int.from_bytes(hashlib.blake2b(point.tobytes(), digest_size=8).digest(), "little")
