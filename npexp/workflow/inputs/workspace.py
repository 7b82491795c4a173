"""Where inputs are found, and where long steps are kept."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from npexp import storage
from npexp.errors import InputError, require
from npexp.memory import Memory, ShortMemory
from npexp.workflow.inputs.downloads import download
from npexp.workflow.inputs.schema import Config, DownloadConfig, RerunConfig

log = logging.getLogger(__name__)

_LARGEST_INPUT_BYTES = 8 * 2**30


class Cache(Memory, Protocol):
    @property
    def folder(self) -> Path: ...


@dataclass(frozen=True)
class Workspace:
    data_dir: str
    downloads: Sequence[DownloadConfig]
    rerun: RerunConfig
    cache: Cache
    hashes: dict[str, str] = field(default_factory=dict)
    """Of every input that was asked for, by absolute path."""
    built: ShortMemory = field(default_factory=ShortMemory)

    @classmethod
    def of(cls, config: Config, cache: Cache) -> "Workspace":
        return cls(config.data_dir, config.downloads, config.rerun, cache)

    @property
    def data_folder(self) -> Path:
        return Path(self.data_dir).expanduser()

    def find(self, name: str) -> Path | None:
        """A file or folder, looked for as given and then in `data_dir`. A rerun looks where the first run did."""
        given = Path(name).expanduser()
        places = [Path(self.rerun.directory or "") / given, given, self.data_folder / given]
        return next((place for place in places if name and place.exists()), None)

    def input(self, name: str, role: str) -> Path:
        """As `find`, for something that must be there or among the `downloads`. Its hash is recorded."""
        path = self.find(name) or download(name, role, self.downloads, self.data_folder, self.cache.folder)
        if path is None:
            raise InputError(f"The {role} {name} does not exist (data_dir is {self.data_dir}).")
        if (key := str(path.absolute())) not in self.hashes:
            self.hashes[key] = content_hash(path)
            if key in self.changed_inputs():
                log.warning("The %s %s has changed since the run that this one repeats.", role, path)
        return path

    def contents(self, inputs: Iterable[Path]) -> list[str]:
        """Their hashes, for a key of the cache."""
        return [self.hashes[str(path.absolute())] for path in inputs]

    def changed_inputs(self) -> list[str]:
        before = dict(self.rerun.inputs)
        return [name for name, value in self.hashes.items() if before.get(name, value) != value]


def content_hash(path: Path) -> str:
    files = storage.files_under(path) if path.is_dir() else [path] * path.is_file()
    require(
        sum(file.stat().st_size for file in files) <= _LARGEST_INPUT_BYTES, f"{path} is larger than the limit of 8 GiB."
    )
    if path.is_dir():
        return storage.digest({str(file.relative_to(path)): storage.file_digest(file) for file in files})
    return storage.file_digest(path) if files else "not a file"
