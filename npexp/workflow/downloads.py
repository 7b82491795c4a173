"""Public files that are fetched on first use."""

from pathlib import Path

from filelock import FileLock

from npexp.errors import InputError
from npexp.workflow.schema import Config, DownloadConfig


def fetch(url: str, target: Path, lock_folder: Path, sha256: str | None = None) -> None:
    """The file appears whole or not at all, and jobs that want the same one wait for the first."""
    import pooch

    pooch.get_logger().setLevel("WARNING")
    if target.exists():
        return
    with FileLock(lock_folder / "downloads.lock"):
        pooch.retrieve(url, sha256, target.name, target.parent, progressbar=True)


def _source(name: str, config: Config) -> DownloadConfig | None:
    return next((item for item in config.downloads if item.path == name), None)


def download_target(name: str, config: Config) -> Path | None:
    """Where this input goes if it is downloaded; None if it has no source."""
    source = _source(name, config)
    return Path(config.data_dir).expanduser() / "downloads" / Path(source.url).name if source else None


def download(name: str, role: str, config: Config, lock_folder: Path) -> Path | None:
    source, target = _source(name, config), download_target(name, config)
    if source is None or target is None:
        return None
    try:
        fetch(source.url, target, lock_folder, source.sha256)
    except (OSError, ValueError) as error:
        raise InputError(
            f"The {role} {name} is not in {config.data_dir}, and downloading it failed ({type(error).__name__}). "
            f"Put it there, or save {source.url} as {target}."
        ) from error
    return target
