"""Worker processes. They are spawned, since a fork hangs once JAX or torch has run, and end with their parent."""

import os
import pickle
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from functools import cache, partial
from typing import Any, TypeVar

from joblib.externals.loky import ProcessPoolExecutor

Item = TypeVar("Item")
Value = TypeVar("Value")
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_starts: dict[int, list[Future[Any]]] = {}


def each(function: Callable[[Item], Value], items: Sequence[Item], workers: int) -> Iterator[Value]:
    """For long tasks."""
    workers = min(workers, len(items))
    return map(function, items) if workers == 1 else iter(_executor(workers).map(function, items))


def in_shares(function: Callable[[Item], Value], split: Callable[[int], list[Item]], workers: int) -> list[Value]:
    """For tasks much shorter than a process's start. `split` gives the work in as many shares as it is asked for.

    This process takes one share. It takes them all until the others have run `function` once, so it never waits for
    their imports and compilation.
    """
    if workers == 1:
        return [function(share) for share in split(1)]
    # The executor's thread would serialise the function while this one fills its cached properties.
    executor, sent = _executor(workers - 1), partial(_call_serialised, pickle.dumps(function))
    if workers not in _starts:
        _starts[workers] = [executor.submit(sent, share) for share in split(workers)[1:]]
    own, *others = split(workers if all(start.done() for start in _starts[workers]) else 1)
    futures = [executor.submit(sent, share) for share in others]
    return [function(own), *(future.result() for future in futures)]


def _call_serialised(function: bytes, share: Any) -> Any:
    return pickle.loads(function)(share)


@cache
def _executor(workers: int) -> Any:
    return ProcessPoolExecutor(workers, initializer=_follow, initargs=(os.getpid(),), env=_ONE_THREAD)


def _follow(parent: int) -> None:
    def wait() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=wait, daemon=True).start()
