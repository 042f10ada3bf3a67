"""Config files, what each command imports, and the suite's own guard."""

import subprocess
import sys
from pathlib import Path

import pytest

from oceancast.config import load_region
from oceancast.errors import ConfigError

GOOD = 'name = "sea"\nstore = "store"\n[physics]\nsource = "files"\npaths = ["in/*.nc"]\n'


@pytest.mark.parametrize("preset", ["east-china-seas", "south-china-sea", "files"])
def test_a_preset_loads_and_is_never_overwritten(tmp_path, oceancast, preset):
    oceancast("init", preset, cwd=tmp_path)
    assert load_region(tmp_path / "region.toml").store == str(tmp_path / "store")
    assert "exists already" in oceancast("init", preset, cwd=tmp_path, status=1).stderr


def test_a_config_from_notepad_is_the_same(tmp_path):
    (tmp_path / "a.toml").write_text(GOOD)
    (tmp_path / "b.toml").write_bytes(GOOD.replace("\n", "\r\n").encode("utf-8-sig"))
    assert load_region(tmp_path / "a.toml") == load_region(tmp_path / "b.toml")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (GOOD + "pahts = []", "physics.pahts: no such key"),
        (GOOD + 'variables = { sst = "thetao" }', "sst on the left"),
        (GOOD.replace('"files"', '"copernicus"'), "paths"),
        ("bbox = [1, 5, 2, 4]\n" + GOOD, "west, south, east, north"),
        (GOOD + '[[webhooks]]\nurl_env = "https://example.org/secret"', "name of an environment"),
        (GOOD + '[[webhooks]]\nurl_env = "A"\nsites = ["Typo"]\n[[sites]]\nname = "Bay"', "Typo"),
        (GOOD + '[[webhooks]]\nurl_env = "A"\n[[webhooks]]\nurl_env = "A"', "twice"),
        (GOOD + '[operations.schedules]\nwatchdog = "daily"', "cron"),
        (GOOD.replace('"store"', '"gs://bucket"'), "s3://"),
        ("name = sea", "not valid TOML"),
        (GOOD.replace("in/", "C:\\Users\\"), "paths with /"),
        ("", "name: this is required"),
    ],
)
def test_a_bad_config_names_its_fault(tmp_path, text, message):
    (tmp_path / "region.toml").write_text(text)
    with pytest.raises(ConfigError, match=message) as error:
        load_region(tmp_path / "region.toml")
    assert "example.org" not in str(error.value)


def test_an_error_is_one_message(tmp_path, oceancast, prefect_server):
    (tmp_path / "region.toml").write_text(GOOD)
    result = oceancast("run", "region.toml", cwd=tmp_path, status=1, env=prefect_server)
    assert result.stderr == f"Error: No file matches {tmp_path}/in/*.nc. Check the path.\n"
    assert not (tmp_path / "store").exists()


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        ("--help", "numpy pandas pydantic"),
        ("fill x --var v --output y", "prefect great_expectations torch"),
        ("heatwaves x --var v --baseline 1983-2012 --events y", "prefect great_expectations torch"),
        (
            "hindcast x --var v --train-until 2020-01-01 --leads 1 --output y",
            "prefect great_expectations",
        ),
        ("series x --target v", "prefect great_expectations"),
    ],
)
def test_a_command_imports_only_what_it_needs(tmp_path, arguments, unwanted):
    command = [sys.executable, "-X", "importtime", "-m", "oceancast", *arguments.split()]
    log = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, check=False).stderr
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "typer" in imported
    assert not imported & set(unwanted.split())


def test_an_idle_cycle_and_its_alerts_need_no_torch():
    modules = "flows.once alerts.judging alerts.track_record forecasting.site_network"
    imports = "".join(f"import oceancast.{name};" for name in modules.split())
    script = f"{imports} import sys; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert {"prefect", "torch", "great_expectations"}.intersection(loaded) == {"prefect"}


def test_the_guard_reaches_child_processes():
    """The event is raised by hand, so no socket is opened."""
    script = "import sys; sys.audit('socket.connect', None, ('192.0.2.1', 80))"
    child = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=False
    )
    assert "loopback only" in child.stderr


def test_every_example_loads():
    examples = list((Path(__file__).parents[2] / "examples").glob("*.toml"))
    assert {load_region(path).name for path in examples} == {path.stem for path in examples}
