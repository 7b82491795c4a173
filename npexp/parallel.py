"""Worker processes. They are spawned, since a fork hangs once JAX or torch has run, and end with their parent."""

import gc
import os
import pickle
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, wait
from functools import partial
from importlib import import_module
from typing import Any, TypeVar

Item = TypeVar("Item")
Value = TypeVar("Value")
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
RARE_COLLECTION = 100_000  # imports make many objects and little garbage, and Python's default slows them by a fifth
_starts: dict[int, list[Future[Any]]] = {}
_prepared: dict[int, list[Future[Any]]] = {}
_executors: dict[object, Any] = {}


def each(function: Callable[[Item], Value], items: Sequence[Item], workers: int) -> Iterator[Value]:
    """For long tasks."""
    workers = min(workers, len(items))
    return map(function, items) if workers == 1 else iter(_executor(workers).map(function, items))


def in_shares(function: Callable[[Item], Value], split: Callable[[int], list[Item]], workers: int) -> list[Value]:
    """For tasks much shorter than a process's start. `split` gives the work in as many shares as it is asked for.

    This process takes one share. Unless the others were `prepared`, it takes them all until they have run `function`
    once, so it never waits for their imports and compilation.
    """
    if workers == 1:
        return [function(share) for share in split(1)]
    # The executor's thread would serialise the function while this one fills its cached properties.
    executor, sent = _executor(workers - 1), partial(_call_serialised, pickle.dumps(function))
    wait(_prepared.pop(workers, ()))  # they began earlier, so they finish before this process could
    if workers not in _starts:
        _starts[workers] = [executor.submit(sent, share) for share in split(workers)[1:]]
    own, *others = split(workers if all(start.done() for start in _starts[workers]) else 1)
    futures = [executor.submit(sent, share) for share in others]
    return [function(own), *(future.result() for future in futures)]


def prepare(workers: int, module: str) -> None:
    """Starts the other processes of `in_shares`, and has them import a module and call its `warm_up`."""
    if workers > 1 and workers not in _starts:
        _starts[workers] = _prepared[workers] = [
            _executor(workers - 1).submit(_warm_up, module) for _ in range(workers - 1)
        ]


def aside(function: Callable[..., Value], *arguments: Any) -> "Future[Value]":
    """In one more process, which takes its tasks in order."""
    return _executor(1, "aside").submit(function, *arguments)


def stop() -> None:
    """Ends all other processes, whatever they are doing."""
    while _executors:
        _executors.popitem()[1].shutdown(kill_workers=True)
    _starts.clear()
    _prepared.clear()


def _warm_up(module: str) -> None:
    import_module(module).warm_up()


def _call_serialised(function: bytes, share: Any) -> Any:
    return pickle.loads(function)(share)


def _executor(workers: int, purpose: str = "") -> Any:
    if (key := (workers, purpose)) not in _executors:
        from joblib.externals.loky import ProcessPoolExecutor  # not worth importing for a config error

        _executors[key] = ProcessPoolExecutor(workers, initializer=_follow, initargs=(os.getpid(),), env=_ONE_THREAD)
    return _executors[key]


def _follow(parent: int) -> None:
    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
    gc.set_threshold(RARE_COLLECTION)
