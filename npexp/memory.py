"""Where the library keeps its long steps. The workflow's cache is one such place."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol


class Memory(Protocol):
    def get(self, step: str, key: object, compute: Callable[[], Any], load: Callable[[Path], Any]) -> Any: ...

    def checkpoints(self, step: str, key: object) -> Path | None: ...


@dataclass(frozen=True)
class ShortMemory:
    """It writes nothing, and lasts as long as it is held."""

    kept: dict[str, Any] = field(default_factory=dict)

    def get(self, step: str, key: object, compute: Callable[[], Any], load: object = None) -> Any:
        if (name := repr((step, key))) not in self.kept:
            self.kept[name] = compute()
        return self.kept[name]

    def checkpoints(self, step: str, key: object) -> None:
        return None
