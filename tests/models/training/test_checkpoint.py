import pickle

import numpy as np
import pytest

from oceancast.errors import StoreError
from oceancast.models.training import checkpoint
from oceancast.models.training.checkpoint import Checkpoint

ARRAYS = {
    "transposed": np.arange(6.0).reshape(2, 3).T,
    "reversed": np.arange(5)[::-1],
    "scalar": np.array(3, np.float32),
    "mask": np.array([True, False]),
    "empty": np.zeros((0, 4)),
}


def test_arrays_and_metadata_come_back_as_they_were():
    metadata = {"sites": ["Réunion"], "scale": 0.1 + 0.2}
    loaded = Checkpoint.from_bytes(Checkpoint(ARRAYS, metadata).to_bytes())
    assert loaded.metadata == metadata
    assert loaded.arrays.keys() == ARRAYS.keys()
    for name, array in ARRAYS.items():
        np.testing.assert_array_equal(loaded.arrays[name], array, strict=True)


def test_parts_nest():
    inner = Checkpoint.of_parts({"gru": Checkpoint(ARRAYS, {"size": 8}), "gru2": Checkpoint()})
    outer = Checkpoint.from_bytes(Checkpoint.of_parts({"members": inner}, target="sst").to_bytes())
    members = outer.part("members")
    assert (outer.metadata["target"], members.part_names) == ("sst", ["gru", "gru2"])
    assert members.part("gru").metadata == {"size": 8}
    assert members.part("gru").arrays.keys() == ARRAYS.keys()
    assert members.part("gru2").arrays == {}


@pytest.mark.parametrize("data", [b"", Checkpoint(ARRAYS).to_bytes()[:-9], pickle.dumps({})])
def test_damaged_and_foreign_files_are_refused(data):
    with pytest.raises(StoreError, match="damaged"):
        Checkpoint.from_bytes(data)


def test_a_newer_format_is_refused(monkeypatch):
    with monkeypatch.context() as future:
        future.setattr(checkpoint, "FORMAT_VERSION", checkpoint.FORMAT_VERSION + 1)
        data = Checkpoint().to_bytes()
    with pytest.raises(StoreError, match="Upgrade"):
        Checkpoint.from_bytes(data)
