"""The top level of a config file."""

import re
from collections import Counter
from dataclasses import replace
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from oceancast.config.alerting import AREA, TEMPERATURE_KEYS, Client, Heatwaves, Site, Webhook
from oceancast.config.base import Location, Section
from oceancast.config.feeds import LOGGERS, SURFACE_M, Feed, depth_role
from oceancast.config.providers import PROVIDERS
from oceancast.config.sources import ColourSource, PhysicsSource
from oceancast.config.weather import WeatherSource
from oceancast.positions import Box
from oceancast.variables import COLOUR, PHYSICS, Chain

Address = Annotated[str, Field(pattern=r"^https?://[^\s?#<>|]+$")]


Scheduled = Literal[
    "physics-cycle", "colour-cycle", "fine-tune", "deliver", "housekeeping", "watchdog"
]


class ChainOptions(Section):
    effort: Literal["full", "quick"] = "full"
    credit: str | None = None  # the data's producers, named in every product


class Physics(PhysicsSource, ChainOptions):
    @property
    def description(self) -> str:
        """Say what kind of data this is. Of files, only their credit is known."""
        unnamed = self.dataset.rpartition("/")[2] if self.dataset else "the files supplied"
        return self.origin.temperature or f"sea temperature from {self.credit or unnamed}"


class Colour(ColourSource, ChainOptions):
    target: Literal["chlor_a", "sst", "pic", "poc", "par", "nflh"] = "chlor_a"
    triples: Location | None = None  # a table of facts to add to the knowledge graph


class Publisher(Section):
    """Who runs the service, for the products' metadata."""

    name: str = "not stated"
    url: str = "not stated"
    email: str = "not stated"
    license: str = "The terms of the input data apply; see the acknowledgement."


class Operations(Section):
    dask_address: str | None = None
    heartbeat_url_env: str | None = Field(default=None, pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")
    keep_products_days: int | None = Field(default=None, ge=1)  # unset: keep them all
    schedules: dict[Scheduled, str] = Field(default_factory=dict)  # cron, in UTC
    cycle_days: int = Field(default=1, ge=1)  # the longest wait between cycles, for the watchdog

    @field_validator("schedules")
    @classmethod
    def _are_cron(cls, schedules: dict[Scheduled, str]) -> dict[Scheduled, str]:
        if any(len(cron.split()) not in (5, 6) for cron in schedules.values()):
            raise ValueError('write each as cron in UTC, such as "10 6 * * *"')
        return schedules


class Region(Section):
    name: str = Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,62}$")
    store: Location
    bbox: Box | None = None  # west, south, east, north; west > east crosses the dateline
    simulated: bool = False  # labels every product and alert as made from simulated input
    public_url: Address | None = None  # where products/<name>/ is served, for links in alerts
    client_urls: dict[Client, Address] = Field(default_factory=dict)  # and each client's folder
    physics: Physics | None = None
    colour: Colour | None = None
    weather: WeatherSource | None = None
    heatwaves: Heatwaves = Heatwaves()
    sites: tuple[Site, ...] = ()
    webhooks: tuple[Webhook, ...] = ()
    publisher: Publisher = Publisher()
    operations: Operations = Operations()

    @property
    def chains(self) -> tuple[Chain, ...]:
        chains = [PHYSICS] if self.physics else []
        if self.colour and self.colour.target == COLOUR.target:
            chains.append(COLOUR)
        elif self.colour:
            name = self.colour.target
            chains.append(
                replace(COLOUR, target=name, published_as=name, product=f"monthly-{name}")
            )
        return tuple(chains)

    @property
    def audience(self) -> str | None:
        """The client whose folder this region's products go to, or None for the public."""
        return None

    def owners(self) -> dict[str, str]:
        """Name the client of each site that has one, in the whole region."""
        return {site.name: site.client for site in self.sites if site.client}

    def view(self, client: str | None) -> "Region":
        """Return the region as one client or the public may see it: with their own sites alone."""
        if not (owners := self.owners()):
            return self
        own: dict[str, Any] = {
            "sites": tuple(site for site in self.sites if site.client == client),
            "webhooks": tuple(hook for hook in self.webhooks if client in (None, *hook.clients)),
        }
        return View.model_construct(**dict(self) | own, client=client, all_owners=owners)

    def views(self) -> list["Region"]:
        """Return each client's view, and last the public's. Only these are ever published."""
        return [self.view(client) for client in (*sorted(set(self.owners().values())), None)]

    def chain(self, name: str) -> Chain | None:
        return next((chain for chain in self.chains if chain.name == name), None)

    def section(self, chain: Chain) -> Physics | Colour:
        section = self.physics if chain.name == "physics" else self.colour
        if section is None:
            raise KeyError(chain.name)
        return section

    def variables(self, chain: Chain) -> list[str]:
        """Name the target and the configured predictors: by default, all of the chain's."""
        named = self.section(chain).variables or chain.variables
        return [name for name in chain.variables if name in named or name == chain.target]

    def feeds(self, chain: Chain) -> dict[str, Feed]:
        """Return what a chain reads, by role, the sea first."""
        section = self.section(chain)
        sensor = section.sensors[0] if isinstance(section, Colour) else None
        sea = Feed(
            name=chain.name,
            source=section.source,
            step=chain.step,
            variables=tuple(self.variables(chain)),
            target=chain.target,
            settings=section,
            bbox=self.bbox,
            identity=(section.dataset or sensor,),
        )
        feeds = {"sea": sea}
        if chain is PHYSICS and self.weather:
            feeds |= self.weather.feeds(self.bbox)
        if chain is PHYSICS and any(site.logger for site in self.sites):
            feeds["loggers"] = LOGGERS
        for site in self.sites_at_depth if chain is PHYSICS else ():
            if PROVIDERS[section.source].level_source:
                feeds[depth_role(site)] = sea.at_depth_of(site)
        return feeds

    @property
    def sites_at_depth(self) -> list[Site]:
        """The sites below the surface that have no logger, and so rely on the source's levels."""
        return [site for site in self.sites if (site.depth_m or 0) > SURFACE_M and not site.logger]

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
        names = Counter(site.name for site in self.sites)
        if twice := sorted(name for name, count in names.items() if count > 1):
            raise ValueError(f"give each site its own name: {', '.join(twice)} stands twice")
        return self

    @model_validator(mode="after")
    def _weather_has_a_sea(self) -> Self:
        if self.weather and not self.physics:
            raise ValueError("[weather] drives daily sea temperature: add a [physics] table")
        if self.weather and self.weather.source != "files" and self.bbox is None:
            raise ValueError(
                f'source = "{self.weather.source}" needs bbox = [west, south, east, north]'
            )
        return self

    @model_validator(mode="after")
    def _sites_can_be_judged(self) -> Self:
        """Refuse a rule whose chain is not configured.

        A rule that nothing judges would leave its site waiting for an alert.
        """
        for site in () if self.physics else self.sites:
            if idle := sorted(site.model_fields_set & TEMPERATURE_KEYS):
                raise ValueError(
                    f"the site {site.name!r} has {idle[0]}, which needs daily sea temperature: "
                    "add a [physics] table, or take the key out"
                )
        if COLOUR not in self.chains and (idle := [s.name for s in self.sites if s.chlorophyll]):
            raise ValueError(
                f"the site {idle[0]!r} has chlorophyll, which needs a [colour] table whose target "
                "is chlor_a: add one, or take the key out"
            )
        return self

    @model_validator(mode="after")
    def _webhooks_can_be_served(self) -> Self:
        """Refuse a webhook that stands twice, or that names an unknown site.

        A misspelt site would silently get no alert.
        """
        hooks, known = [hook.name for hook in self.webhooks], {AREA, *(s.name for s in self.sites)}
        for hook in self.webhooks:
            if hooks.count(hook.name) > 1:
                raise ValueError(f"the webhook {hook.url_env} stands twice; merge the two")
            if self.sites and (unknown := sorted(set(hook.sites or ()) - known)):
                raise ValueError(f"{hook.url_env} subscribes to {unknown[0]!r}, which is no site")
        return self

    @model_validator(mode="after")
    def _clients_are_known(self) -> Self:
        named = {client for hook in self.webhooks for client in hook.clients} | {*self.client_urls}
        owners = self.owners()
        if unknown := sorted(named.difference(owners.values())):
            raise ValueError(f"no site has the client {unknown[0]!r}")
        for hook in self.webhooks:
            for site in hook.sites or ():
                if owners.get(site) not in (None, *hook.clients):
                    raise ValueError(
                        f"{hook.url_env} subscribes to {site!r}, which is a client's site: "
                        f'add clients = ["{owners[site]}"]'
                    )
        return self

    @field_validator("store")
    @classmethod
    def _is_a_folder_or_a_bucket(cls, store: str) -> str:
        if "://" in store and not re.match(r"s3://[^/@]+(/|$)", store):
            raise ValueError("give a folder, or s3://bucket/prefix")
        return store


class View(Region):
    """A region cut down to one client's sites, or the public's. `products` gives its folder."""

    client: str | None
    all_owners: dict[str, str] = Field(exclude=True, repr=False)

    @property
    def audience(self) -> str | None:
        return self.client

    def owners(self) -> dict[str, str]:
        return self.all_owners
