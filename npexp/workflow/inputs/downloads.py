"""Public files that are fetched on first use."""

from collections.abc import Sequence
from pathlib import Path

from filelock import FileLock

from npexp.errors import InputError
from npexp.progress import shows_bars
from npexp.workflow.inputs.schema import DownloadConfig

_RETRIES = 3


def fetch(url: str, target: Path, lock_folder: Path, sha256: str | None = None) -> None:
    """The file appears whole or not at all, and jobs that want the same one wait for the first.

    Those who may read its folder may read it.
    """
    import pooch

    pooch.get_logger().setLevel("WARNING")
    if target.exists():
        return
    with FileLock(lock_folder / "downloads.lock"):
        source = pooch.Pooch(target.parent, "", {target.name: sha256}, {target.name: url}, retry_if_failed=_RETRIES)
        source.fetch(target.name, progressbar=shows_bars())
        target.chmod(target.parent.stat().st_mode & 0o666)  # pooch's file is its owner's alone


def download(name: str, role: str, sources: Sequence[DownloadConfig], folder: Path, lock_folder: Path) -> Path | None:
    """None if this input has no source."""
    source = next((item for item in sources if item.path == name), None)
    if source is None:
        return None
    target = folder / "downloads" / Path(source.url).name
    try:
        fetch(source.url, target, lock_folder, source.sha256)
    except (OSError, ValueError) as error:
        raise InputError(
            f"The {role} {name} is not in {folder}, and downloading it failed ({type(error).__name__}). "
            f"Put it there, or save {source.url} as {target}."
        ) from error
    return target
