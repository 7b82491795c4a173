"""EOS sets from users' files."""

from pathlib import Path

from npexp import storage
from npexp.eos.eos_set import FILE_KIND, EOSSet
from npexp.errors import require


def read_eos_set(path: str | Path, weights: str | Path | None = None) -> EOSSet:
    arrays = storage.read_npz(path, "EOS set")
    if storage.HEADER in arrays:
        return EOSSet.unpack(*storage.unpack(arrays, path, FILE_KIND))
    require({"mass", "lambda"} <= set(arrays), f"{path} needs arrays mass and lambda; it has {list(arrays)}.")
    require(weights is None or weights in arrays, f"{path} has no array {weights}; it has {list(arrays)}.")
    names = {"mass": "mass", "lambda": "lambda", "radius_km": "radius"}
    stars = {ours: arrays[theirs] for theirs, ours in names.items() if theirs in arrays}
    return EOSSet.from_sequences(stars, arrays.get(str(weights or "weight")), str(path))
