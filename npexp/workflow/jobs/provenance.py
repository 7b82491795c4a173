"""Which code made a result."""

import platform
import re
from functools import cache
from importlib import metadata
from pathlib import Path

from npexp import storage


@cache
def versions() -> dict[str, str]:
    """npexp's version, a hash of its source (which also tells edited copies apart), and its libraries' versions."""
    sources = sorted(Path(storage.__file__).parent.rglob("*.py"))
    libraries = [re.split(r"[^\w-]", line)[0] for line in metadata.requires("npexp") or [] if "extra ==" not in line]
    return {
        "source_hash": storage.digest([storage.file_digest(path) for path in sources]),
        "python": platform.python_version(),
        **{name: metadata.version(name) for name in ("npexp", *libraries)},
    }
