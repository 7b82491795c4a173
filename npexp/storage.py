"""Files that npexp writes: versioned, free of pickles, and complete or absent."""

import hashlib
import itertools
import json
import os
import re
import uuid
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from npexp.arrays import Columns
from npexp.errors import InputError, require

FORMAT_VERSION = 1
_LATER_VERSIONS = {
    "flow": 4,  # 2 added mass tables, pairing and black holes' own range; 3, mass functions; 4, a table's odds
    "event": 2,  # what was inpainted
    # 2 added limits, the fits' ranges and the population's odds; 3, reason codes, SNR and the mass gap; 4, the collapse
    "result": 4,
}
HEADER = "npexp_header"
MAXIMUM_ARCHIVE_BYTES = 8 * 2**30
MOST_FILES = 200_000


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """A temporary path that becomes `path` only if the block ends normally."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".partial-{uuid.uuid4().hex}{path.suffix}")
    try:
        yield partial
        with partial.open("rb") as file:
            os.fsync(file.fileno())  # or a power cut could leave the name without the contents
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as partial:
        partial.write_text(text, encoding="utf-8")


def file_name(text: str) -> str:
    """Users' text as one part of a path."""
    return re.sub(r"[^\w=,-]", "_", text)


def file_stem(path: str | Path) -> str:
    return Path(path).name.partition(".")[0]


def existing_file(path: str | Path, role: str) -> Path:
    require(Path(path).is_file(), f"The {role} {path} does not exist or is not a file.")
    return Path(path)


def files_under(folder: Path) -> list[Path]:
    files = list(itertools.islice((path for path in folder.rglob("*") if path.is_file()), MOST_FILES + 1))
    require(len(files) <= MOST_FILES, f"{folder} has more than the limit of {MOST_FILES:,} files.")
    return sorted(files)


@contextmanager
def reading(path: str | Path, kind: str) -> Iterator[None]:
    """Around the code that makes a value from a file's contents, which may be anything."""
    try:
        yield
    except InputError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError, OSError) as error:
        raise InputError(f"{path} is not a whole npexp {kind}: {type(error).__name__}: {error}") from error


def read_npz(path: str | Path, role: str, only: Callable[[str], bool] | None = None) -> Columns:
    """All arrays, or `only` some, by their names."""
    path = existing_file(path, role)
    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
        require(size <= MAXIMUM_ARCHIVE_BYTES, "it unpacks to more than the limit of 8 GiB")
        with np.load(path, allow_pickle=False) as arrays:
            return {name: arrays[name] for name in filter(only, arrays)}
    except (ValueError, OSError, EOFError, MemoryError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"The {role} {path} cannot be read as an npz file of plain arrays: {error}") from error


def save(path: str | Path, kind: str, header: dict[str, Any], arrays: Columns) -> None:
    """An npz file with a JSON header that gives its kind and format version."""
    text = json.dumps({"kind": kind, "format_version": _LATER_VERSIONS.get(kind, FORMAT_VERSION), **header})
    contents: dict[str, Any] = {HEADER: np.array(text), **arrays}
    with atomic(Path(path)) as partial, partial.open("wb") as file:
        np.savez(file, **contents)


@contextmanager
def opened(path: str | Path, kind: str, arrays: Columns | None = None) -> Iterator[tuple[dict[str, Any], Columns]]:
    """The header and the arrays, which the caller may have read already. See also `reading`."""
    with reading(path, kind):
        arrays = dict(arrays or read_npz(path, kind))
        header = json.loads(str(arrays.pop(HEADER, "{}")), object_hook=_with_tuples)
        require(header.pop("kind", None) == kind, f"{path} is not an npexp {kind} file.")
        check_version(path, kind, header.pop("format_version"))
        yield header, arrays


def load(path: str | Path, kind: str) -> tuple[dict[str, Any], Columns]:
    with opened(path, kind) as contents:
        return contents


def check_version(path: str | Path, kind: str, version: int) -> None:
    latest = _LATER_VERSIONS.get(kind, FORMAT_VERSION)
    require(
        version <= latest, f"{path} has format version {version} and this npexp reads up to {latest}: upgrade npexp."
    )


def _with_tuples(members: dict[str, Any]) -> dict[str, Any]:
    """JSON turns the tuples of frozen dataclasses into lists."""
    return {name: tuple(value) if isinstance(value, list) else value for name, value in members.items()}


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digest(*parts: object) -> str:
    """A short hash of arrays and JSON values."""
    state = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            state.update(f"{part.dtype}{part.shape}".encode())
            state.update(np.ascontiguousarray(part).data)
        else:
            state.update(json.dumps(part, sort_keys=True).encode())
    return state.hexdigest()[:24]
