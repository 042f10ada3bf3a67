import pytest
from typer.testing import CliRunner

from oceancast.cli import build_app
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


@pytest.mark.parametrize(
    "words",
    [
        "hindcast --train-until 2020-01-01 --leads 1 --output a.nc --skill ./a.nc",
        "forecast --output a.nc --model-file a.nc",
        "heatwaves --baseline 1983-2012 --events a.csv --annual a.csv",
    ],
)
def test_one_result_never_replaces_another(tmp_path, monkeypatch, words):
    monkeypatch.chdir(tmp_path)
    arguments = [*words.split(), "in.nc", "--var", "sst"]
    with pytest.raises(ConfigError, match="same file"):
        CliRunner().invoke(build_app(), arguments, catch_exceptions=False)
