"""A process beside the command's own, which talks to MLflow and draws figures while the command computes.

Importing MLflow and opening its store take seconds, in which the second core would idle.
"""

import logging
import signal
import uuid
from collections.abc import Callable
from concurrent.futures import Future
from importlib import import_module
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Any, cast

from npexp.parallel import aside
from npexp.workflow.jobs.store import import_client
from npexp.workflow.jobs.tracking import Tracker

log = logging.getLogger(__name__)
_hired: list[Future[Any]] = []
"""In the command's process: the tasks that were given."""
_trackers: dict[str, Tracker] = {}
"""In the assistant's."""
_ANSWERED = ("run_id", "earlier_status")


def hire() -> None:
    _hired.append(aside(_start))


def tracker_for(outputs: Path) -> Tracker:
    return cast(Tracker, _Remote(outputs)) if _hired else Tracker(outputs)


def meanwhile(function: Callable[..., Any], *arguments: Any) -> Callable[[], Any]:
    """Starts the function, and returns a way to wait for its value."""
    if not _hired:
        value = function(*arguments)
        return lambda: value
    _hired.append(future := aside(_with_warnings, function, *arguments))

    def value_at_last() -> Any:
        catch_up()
        return future.result()[0]

    return value_at_last


def catch_up() -> None:
    """Waits for all that the assistant was given, and passes on its warnings."""
    while len(_hired) > 1:
        for warning in _hired.pop(1).result()[1]:
            log.warning("%s", warning)


class _Remote:
    """Stands for a tracker in the assistant's process. It waits only for what has an answer."""

    def __init__(self, outputs: Path) -> None:
        self._place = uuid.uuid4().hex, outputs

    def __getattr__(self, name: str) -> Any:
        def call(*arguments: Any, **keywords: Any) -> Any:
            answer = meanwhile(_track, *self._place, name, arguments, keywords)
            return answer() if name in _ANSWERED else None

        return call() if name == "run_id" else call


def _track(key: str, outputs: Path, name: str, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    member = getattr(_trackers.setdefault(key, Tracker(outputs)), name)
    return member(*arguments, **keywords) if callable(member) else member


def _with_warnings(function: Callable[..., Any], *arguments: Any) -> tuple[Any, list[str]]:
    logger, kept = logging.getLogger("npexp"), BufferingHandler(1000)
    logger.addHandler(kept)
    try:
        return function(*arguments), [record.getMessage() for record in kept.buffer]
    finally:
        logger.removeHandler(kept)


def _start() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # it has yet to record that the job was interrupted
    import_client()
    import_module("npexp.report.figures")
