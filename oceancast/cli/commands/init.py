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
    preset: Annotated[Preset, typer.Argument(help="A paper's sea, or `files` for your own data.")],
    output: Annotated[Path, typer.Option(help="The config file to write.")] = Path("region.toml"),
) -> None:
    """Write a region's config file, to run as it is or to edit."""
    text = (files("oceancast.deployments") / "presets" / f"{preset}.toml").read_bytes()
    try:
        with output.open("xb") as file:
            file.write(text)
    except FileExistsError:
        raise ConfigError(f"{output} exists already. Choose another --output.") from None
    except OSError as error:
        raise ConfigError(f"Cannot write {output}: {error.strerror}.") from None
    typer.echo(f"Wrote {output}. Read it, then check it with `oceancast doctor {output}`.")
