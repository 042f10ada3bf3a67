from enum import StrEnum
from importlib.resources import files
from pathlib import Path
from typing import Annotated

import typer

from oceancast.errors import ConfigError


class Preset(StrEnum):
    EAST_CHINA_SEAS = "east-china-seas"
    SOUTH_CHINA_SEA = "south-china-sea"
    FILES = "files"


def command(
    preset: Annotated[
        Preset | None, typer.Argument(help="A paper's sea, or `files` for your own data.")
    ] = None,
    at: Annotated[
        str | None, typer.Option(metavar="LAT,LON", help="The sea around here, with no account.")
    ] = None,
    output: Annotated[Path, typer.Option(help="The config file to write.")] = Path("region.toml"),
) -> None:
    """Write a region's config file, to run as it is or to edit."""
    if (preset is None) == (at is None):
        raise ConfigError(f"Give either --at=LAT,LON or one of {', '.join(Preset)}.")
    if at is None:
        text = (files("oceancast.deployments") / "presets" / f"{preset}.toml").read_text("utf-8")
        notes: list[str] = []
    else:
        from oceancast.operations.starting import config_at

        text, notes = config_at(at)
    try:
        with output.open("x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError:
        raise ConfigError(f"{output} exists already. Choose another --output.") from None
    except OSError as error:
        raise ConfigError(f"Cannot write {output}: {error.strerror}.") from None
    advice = f"Wrote {output}. Read it, then check it with `oceancast doctor {output}`."
    typer.echo("\n".join([*notes, advice]))
