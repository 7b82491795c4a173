import json

import numpy as np
import pytest

from npexp import storage
from npexp.errors import InputError


def test_an_interrupted_write_leaves_the_old_file(tmp_path):
    (path := tmp_path / "file.txt").write_text("old")
    with pytest.raises(KeyboardInterrupt), storage.atomic(path) as partial:
        partial.write_text("ne")
        raise KeyboardInterrupt
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_pickles_are_refused(tmp_path):
    np.savez(tmp_path / "set.npz", mass=np.array([{}], dtype=object))
    with pytest.raises(InputError, match="plain arrays"):
        storage.read_npz(tmp_path / "set.npz", "EOS set")


def test_other_kinds_and_later_versions_are_refused(tmp_path):
    storage.save(tmp_path / "a.npz", "flow", {}, {})
    with pytest.raises(InputError, match="not an npexp EOS set"):
        storage.load(tmp_path / "a.npz", "EOS set")
    np.savez(tmp_path / "b.npz", **{storage.HEADER: json.dumps({"kind": "flow", "format_version": 99})})
    with pytest.raises(InputError, match="upgrade npexp"):
        storage.load(tmp_path / "b.npz", "flow")
