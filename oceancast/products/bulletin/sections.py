"""One product's newest drawn run, and what a reader must know before trusting it."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime
from functools import cache, cached_property
from typing import Literal, NamedTuple

from oceancast.alerts.notices import is_stale
from oceancast.alerts.wording import dated
from oceancast.config import Region
from oceancast.names import slug
from oceancast.products.bulletin.panel import Panel, Picture, newest_panel
from oceancast.products.bulletin.quantity import Quantity
from oceancast.products.status import ChainStatus, Status
from oceancast.storage.published import Release
from oceancast.storage.store import Store
from oceancast.verification.scoreboard import SCOREBOARD, Scoreboard

MUCH_FILLED = 0.2  # of the sea. Less is told only at the places that were filled.
RECENT_DAYS = 60
UNPROVEN = "but such forecasts have no proven skill"


class Notice(NamedTuple):
    weight: Literal["grave", "caution"]
    heading: str
    text: str


@dataclass(frozen=True)
class Section:
    region: Region
    quantity: Quantity
    status: ChainStatus
    today: date  # or the date that a replay was made as of
    is_expired: bool
    release: Release
    panel: Panel
    board: Scoreboard | None
    files: list[str]  # in the run's folder

    @cached_property
    def folder(self) -> str:
        return f"{self.status.product}/{self.release.folder}"

    def age(self, issued: date) -> tuple[date, str]:
        """Return the last day of a step, and how long ago that was."""
        last_day = issued if self.quantity.is_daily else self.quantity.chain.step.last_day(issued)
        days = (self.today - last_day).days
        return last_day, "under a day" if days < 1 else f"{days} day{'' if days == 1 else 's'}"

    def when(self, day: date) -> str:
        """Write a past day, with its year once it is too long ago to go without."""
        is_recent = (self.today - day).days < RECENT_DAYS
        return self.quantity.when(day) if is_recent else self.quantity.dated(day)

    @cached_property
    def coming(self) -> int:
        """The first lead, from 0, that is not over yet."""
        gone = self.quantity.chain.step.between(self.panel.issued, self.today) - 1
        return gone if 0 < gone < self.panel.horizon else 0

    @cached_property
    def is_old(self) -> Callable[[date], bool]:
        """Whether a reading of that day is too old to judge. Most sites ask of the same day."""
        return cache(lambda day: is_stale(self.region, self.quantity.chain, day, self.today))

    @cached_property
    def notices(self) -> list[Notice]:
        panel, what = self.panel, self.quantity.title.lower()
        since, notices = self.quantity.dated(panel.issued), []
        stands = " A site without an alert may not be safe." if self.quantity.is_daily else ""
        if self.is_old(panel.issued):
            text = f"There has been no new {what} forecast since that of {since}.{stands}"
            notices.append(Notice("grave", "Out of date.", text))
        elif self.is_expired:
            text = f"The {what} forecast has not been updated on time.{stands}"
            notices.append(Notice("grave", "Out of date.", text))
        if self.status.failed or self.status.issued != panel.issued:
            text = f"You are reading the {what} forecast from data up to {since}."
            notices.append(Notice("caution", "The last update went wrong.", text))
        if panel.filled_share >= MUCH_FILLED:
            heading = f"{panel.filled_share:.0%} of the sea was not seen"
            text = f"Its {what} was filled in by estimate, so the forecast is less sure."
            when = f"on {dated(panel.issued)}" if self.quantity.is_daily else f"in {since}"
            notices.append(Notice("caution", f"{heading} {when}.", text))
        if panel.weather_is_amiss:
            notices.append(Notice("caution", "Weather.", panel.weather))
        return notices

    @cached_property
    def unskilled(self) -> str:
        """Name the leads with no skill, as in "days 31-45"."""
        spans: list[list[int]] = []
        for lead in self.panel.unskilled:
            if spans and spans[-1][-1] == lead - 1:
                spans[-1][1:] = [lead]
            else:
                spans.append([lead])
        listed = ", ".join("\N{EN DASH}".join(map(str, span)) for span in spans)
        plural = "s" if len(self.panel.unskilled) > 1 else ""
        return listed and f"{self.quantity.chain.step}{plural} {listed}"

    @property
    def overview(self) -> str:
        """Say which way the whole sea leans in the coming month."""
        if not self.panel.leanings:
            return ""
        month = self.quantity.when(self.quantity.ahead(self.panel.issued)[self.coming])
        high, low = self.panel.leanings[self.coming]
        shares = f"above normal over {high}% of the sea, and below normal over {low}%"
        if self.coming + 1 in self.panel.unskilled:
            return f"In {month}, {self.quantity.title.lower()} leans {shares}, {UNPROVEN}."
        return f"In {month}, {self.quantity.title.lower()} is likely to be {shares}."

    @property
    def cover(self) -> Picture | None:
        return next((one for one in self.panel.pictures if "_anomaly" in one.file), None)

    def download(self, what: str, site: str = "") -> str:
        """Name a saved file, as in tasmania-maria-island-sst-forecast-2016-02-01.csv."""
        stem, _, suffix = what.partition(".")
        label = "SIMULATED" if self.region.simulated else ""
        parts = label, self.region.name, slug(site), self.status.product, stem, self.panel.issued
        return f"{'-'.join(map(str, filter(None, parts)))}.{suffix}"


def lacks_forecast(region: Region, sections: list[Section]) -> bool:
    """Whether there is nothing to show of the product on which most alerts rest."""
    return not sections or sections[0].quantity.chain != region.chains[0]


def read_sections(folder: Store, region: Region, status: Status, now: datetime) -> list[Section]:
    sections = []
    for chain in region.chains:
        product, found = folder / chain.product, status.chains.get(chain.name)
        if found and (drawn := newest_panel(product)):
            release, panel = drawn
            sections.append(
                Section(
                    region=region,
                    quantity=Quantity(chain),
                    status=found,
                    today=status.as_of if found.mode == "replay" else now.date(),
                    is_expired=found.mode == "live" and now >= found.expires,
                    release=release,
                    panel=panel,
                    board=product.load_if_sound(SCOREBOARD, Scoreboard),
                    files=product.names(release.folder),
                )
            )
    return sections
