"""Progress bars with one look. `TQDM_DISABLE=1` hides them."""

from typing import Any

from tqdm import tqdm


def progress_bar(description: str, unit: str, total: int | None = None) -> Any:
    return tqdm(desc=description, unit=f" {unit}", total=total, mininterval=1.0, delay=1.0, leave=False)
