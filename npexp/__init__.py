"""What merged in a gravitational-wave event, and what that says about dense matter.

`load_event`, `infer`, `classify`, `constrain` and `plot` are loaded on first use, with the libraries that they need.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from npexp.report.notebook import plot
    from npexp.workflow.python import classify, constrain, infer, load_event

__all__ = ["classify", "constrain", "infer", "load_event", "plot"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'npexp' has no attribute '{name}'")
    return getattr(import_module("npexp.report.notebook" if name == "plot" else "npexp.workflow.python"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
