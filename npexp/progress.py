"""Progress bars with one look. `TQDM_DISABLE=1` hides them."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from tqdm import tqdm

_HIDDEN = ContextVar("hidden", default=False)


def shows_bars() -> bool:
    """In a terminal or a notebook, and never in a log."""
    return not _HIDDEN.get() and (sys.stderr.isatty() or "ipykernel" in sys.modules)


def progress_bar(description: str, unit: str, total: int | None = None) -> Any:
    hidden = {} if shows_bars() else {"disable": True}
    return tqdm(desc=description, unit=f" {unit}", total=total, mininterval=1.0, delay=1.0, leave=False, **hidden)


@contextmanager
def hidden_bars() -> Iterator[None]:
    """For the many steps of a job that has a bar of its own."""
    token = _HIDDEN.set(True)
    try:
        yield
    finally:
        _HIDDEN.reset(token)
