"""What counts as a heatwave, where it matters, and who is told."""

from pydantic import Field

from oceancast.config.base import Section


class Heatwaves(Section):
    baseline: tuple[int, int] = (1993, 2022)


class Site(Section):
    name: str = Field(min_length=1, max_length=100)
    lat: float = Field(ge=-90, le=90)
    lon: float = Field(ge=-180, le=360)


class Webhook(Section):
    url_env: str
    secret_env: str | None = None
