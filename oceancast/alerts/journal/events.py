"""The events that subscribers get, and the data that each kind carries."""

from datetime import UTC, date, datetime
from typing import Literal

from pydantic import BaseModel, Field

from oceancast.config import Region
from oceancast.config.alerting import EventKind, RuleName, Webhook
from oceancast.fingerprint import fingerprint
from oceancast.names import site_page

Kind = Literal[EventKind, "digest", "test"]
FACTS = ("alert_id", "site", "product", "issued", "version", "cause")  # that make an event's id
TOPICS = {"stale": "input", "published": "forecast", "digest": "sites", "test": "webhook"}
LONGEST = 299  # characters in a summary
PROGRAMS = ("cloudevents", "cap")  # the other forms are read by people


class Message(BaseModel):
    region: str
    simulated: bool
    headline: str
    summary: str
    site: str | None = None
    client: str | None = None
    url: str | None = None  # of the site's page, or of the bulletin


class Dated(Message):
    issued: date


class Withdrawal(Dated):
    alert_id: str
    rule: RuleName
    category: str | None = None  # the heatwave's, also beside a limit; or NOAA's coral level
    probability: float | None = None  # of its level, on some day within `watch_days`
    limit_degc: float | None = None


class Report(Withdrawal):
    """An alert's state on a day, and its forecast."""

    gap_bridged: bool
    days_ahead: int
    onset: date | None = None
    peak: date | None = None
    peak_degc: float | None = None  # the forecast's high, or for a cold limit its low
    temperature_degc: float | None = None
    anomaly_degc: float | None = None
    distance_km: float | None = None
    area_share: float | None = None
    dhw: float | None = None
    chlorophyll_mg_m3: float | None = None
    times_normal: float | None = None
    cause: str | None = None  # of an outlook
    water: str = ""
    track_record: str = ""


class Notice(Dated):
    product: str
    cause: str = "no data"


class Publication(Dated):
    product: str
    version: int
    forecast: str


class Digest(Dated):
    lines: list[str]  # one for each site, the worst first


class Event(BaseModel):
    sequence: int = 0
    id: str
    kind: Kind
    time: datetime
    data: Report | Withdrawal | Publication | Notice | Digest | Message = Field(
        union_mode="left_to_right"
    )
    follows: tuple[str, datetime] | None = None  # the id and time of its alert's last change
    to: list[str] = Field(default_factory=list)  # the endpoints that had subscribed

    @classmethod
    def of(cls, kind: Kind, data: Message, follows: "Event | None" = None) -> "Event":
        """The id follows from the facts, so a receiver can drop an event that a restore repeats."""
        facts = [getattr(data, name, None) for name in FACTS]
        return cls(
            id=f"evt_{fingerprint(data.region, kind, facts, follows and follows.id)}",
            kind=kind,
            time=datetime.now(UTC).replace(microsecond=0),
            data=data,
            follows=follows and (follows.id, follows.time),
        )

    @property
    def rule(self) -> RuleName | None:
        return self.data.rule if isinstance(self.data, Withdrawal) else None

    @property
    def type(self) -> str:
        is_own_topic = self.rule in ("cold", "coral", "chlorophyll")
        topic = self.rule if is_own_topic else TOPICS.get(self.kind, "heatwave")
        return f"oceancast.{topic}.{self.kind}"


def message(region: Region, headline: str, more: str, url: str | None = None) -> dict[str, object]:
    """Return the fields that every event's data share. A link too long to fit stays in `url`."""
    headline = f"SIMULATED. {headline}" if region.simulated else headline
    summary = f"{headline}. {more}"
    return {
        "region": region.name,
        "simulated": region.simulated,
        "headline": headline,
        "summary": f"{summary} {url}" if url and len(summary + url) < LONGEST else summary,
        "url": url,
    }


def link(region: Region, site: str | None, client: str | None) -> str | None:
    """Return the address of a site's page, or of the bulletin, if its folder has one."""
    folder = region.client_urls.get(client) if client else region.public_url
    return folder and f"{folder.rstrip('/')}/{site_page(site) if site else 'index.html'}"


def takes(hook: Webhook, site: str, client: str | None) -> bool:
    """Whether an endpoint follows a site. One that names clients follows theirs by default."""
    if client is not None and client not in hook.clients:
        return False
    if hook.sites is not None:
        return site in hook.sites
    return client is not None or not hook.clients


def subscribes(hook: Webhook, event: Event) -> bool:
    """Whether an endpoint gets an event.

    By default, people are spared the notice of each new run, and programs get no outlooks.
    """
    if hook.events is not None:
        wants = event.kind in hook.events
    elif event.kind == "published":
        wants = hook.format == "cloudevents"
    else:
        wants = event.kind != "outlook" or hook.format not in PROGRAMS
    site = event.data.site
    has_rule = hook.rules is None or event.rule is None or event.rule in hook.rules
    return wants and has_rule and (site is None or takes(hook, site, event.data.client))
