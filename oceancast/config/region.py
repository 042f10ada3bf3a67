"""The top level of a config file."""

from typing import Self

from pydantic import Field, field_validator, model_validator

from oceancast.config.alerting import Heatwaves, Site, Webhook
from oceancast.config.base import Location, Section
from oceancast.config.sources import ColourSource, PhysicsSource
from oceancast.variables import CHAINS, Chain

Box = tuple[float, float, float, float]


class Physics(PhysicsSource):
    """The daily chain."""


class Colour(ColourSource):
    """The monthly chain."""


class Region(Section):
    name: str = Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,62}$")
    store: Location
    bbox: Box | None = None  # west, south, east, north; west > east crosses the dateline
    simulated: bool = False  # labels every product and alert as made from simulated input
    dask_address: str | None = None
    physics: Physics | None = None
    colour: Colour | None = None
    heatwaves: Heatwaves = Heatwaves()
    sites: tuple[Site, ...] = ()
    webhooks: tuple[Webhook, ...] = ()

    @property
    def chains(self) -> tuple[Chain, ...]:
        return tuple(chain for chain in CHAINS.values() if getattr(self, chain.name))

    def section(self, chain: Chain) -> Physics | Colour:
        section = self.physics if chain.name == "physics" else self.colour
        if section is None:
            raise KeyError(chain.name)
        return section

    @field_validator("bbox")
    @classmethod
    def _box_is_on_earth(cls, box: Box | None) -> Box | None:
        if box is None:
            return None
        west, south, east, north = box
        if not (-90 <= south < north <= 90 and -180 <= west <= 360 and -180 <= east <= 360):
            raise ValueError("write it as [west, south, east, north], in degrees")
        if west == east:
            raise ValueError("west and east are the same")
        return box

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if not self.chains:
            raise ValueError("add a [physics] or a [colour] table")
        for chain in self.chains:
            source = self.section(chain).source
            if source != "files" and self.bbox is None:
                raise ValueError(f'source = "{source}" needs bbox = [west, south, east, north]')
        names = [site.name for site in self.sites]
        if twice := sorted({name for name in names if names.count(name) > 1}):
            raise ValueError(f"give each site its own name: {', '.join(twice)} stands twice")
        return self
