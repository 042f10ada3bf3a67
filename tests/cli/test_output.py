import pytest

from oceancast.cli.output import result_file
from oceancast.errors import ConfigError


def test_result_appears_only_when_whole(tmp_path):
    path = tmp_path / "out.csv"
    with result_file(path) as draft:
        draft.write_text("new")
        assert not path.exists()
    assert path.read_text() == "new"
    assert list(tmp_path.iterdir()) == [path]


def test_failure_keeps_the_old_result_and_leaves_nothing_else(tmp_path):
    path = tmp_path / "out.csv"
    path.write_text("old")

    def fail_half_way():
        with result_file(path) as draft:
            draft.write_text("half")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fail_half_way()
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("in.nc", "is an input"),
        ("link.nc", "is an input"),
        ("in.zarr/zarr.json", "inside the input"),
        ("nowhere/out.nc", "no folder"),
        ("in.zarr", "is an input"),
        (".", "is a folder"),
    ],
)
def test_wrong_paths_are_refused_before_the_work(tmp_path, name, message):
    (tmp_path / "in.nc").write_text("data")
    (tmp_path / "link.nc").symlink_to("in.nc")
    (tmp_path / "in.zarr").mkdir()
    inputs = [tmp_path / "in.nc", tmp_path / "in.zarr"]
    with pytest.raises(ConfigError, match=message), result_file(tmp_path / name, inputs):
        pytest.fail("the work began")
