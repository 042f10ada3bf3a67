"""Where a chain's input comes from."""

from typing import Literal

from pydantic import Field

from oceancast.config.base import Location, Section


class Source(Section):
    paths: tuple[Location, ...] = ()
    variables: dict[str, str] = Field(default_factory=dict)  # our name = the name in the files


class PhysicsSource(Source):
    source: Literal["files", "copernicus"]


class ColourSource(Source):
    source: Literal["files", "earthdata"]
