"""Put each site's forecasts and alerts together, and rank the sites, worst first."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date
from enum import Enum
from functools import cached_property

from oceancast.alerts.active import ActiveAlert, active_alerts
from oceancast.alerts.journal.journal import Journal
from oceancast.config import Region
from oceancast.config.alerting import AREA
from oceancast.names import site_page
from oceancast.products.bulletin.outlook import SiteOutlook
from oceancast.products.bulletin.panel import SitePanel
from oceancast.products.bulletin.sections import Section, lacks_forecast
from oceancast.products.bulletin.wording import alert_name


class State(Enum):
    """Worst first."""

    WARNING = "Warning"
    WATCH = "Watch"
    UNKNOWN = "Not known"
    QUIET = "No alert"
    UNSET = "No alerts set"


@dataclass(frozen=True)
class SiteView:
    name: str
    outlooks: list[SiteOutlook]  # one for each product
    alerts: list[ActiveAlert]  # those that stand, worst first
    has_rules: bool
    is_judged: bool  # not if the alerts cannot be read, or the region's first product is missing

    @property
    def title(self) -> str:
        return "The whole region" if self.name == AREA else self.name

    @cached_property
    def page(self) -> str:
        return site_page(self.name)

    @cached_property
    def state(self) -> State:
        """An alert stands through a gap in the data, but silence then proves nothing."""
        if self.alerts:
            return State[self.alerts[0].alert.stage.upper()]
        if not self.has_rules:
            return State.UNSET
        is_known = self.is_judged and self.outlooks and self.outlooks[0].can_judge
        return State.QUIET if is_known else State.UNKNOWN

    @cached_property
    def standing(self) -> dict[State, list[str]]:
        """What the site is warned of, and what is watched for."""
        names: dict[State, list[str]] = {self.state: []}
        for one in self.alerts:
            names.setdefault(State[one.alert.stage.upper()], []).append(alert_name(one))
        return names

    @property
    def rank(self) -> tuple[int, int, int, int, str]:
        worst = self.alerts[0].alert.level if self.alerts else 0
        concern = self.outlooks[0].concern if self.outlooks else 0
        state, alike = list(State).index(self.state), len(self.standing[self.state])
        return state, -alike, -worst, -concern, self.name.casefold()


def site_views(region: Region, sections: list[Section], journal: Journal | None) -> list[SiteView]:
    """A site has a view even without a forecast, since its alerts link to its page."""
    outlooks, alerts = defaultdict(list), defaultdict(list)
    standing = active_alerts(region, journal) if journal else []
    for one in sorted(standing, key=lambda s: (s.alert.stage != "warning", -s.alert.level)):
        alerts[one.alert.site].append(one)
    for section in sections:
        for site in section.panel.sites:
            _keep_heatwaves_under_way(site, alerts.get(site.name, []))
            outlooks[site.name].append(SiteOutlook(section, site))
    names = {site.name for site in region.sites} or {*outlooks, *alerts} - {*region.owners()}
    names |= {AREA} & {*outlooks, *alerts}
    ruled = names if region.physics else {site.name for site in region.sites if site.chlorophyll}
    is_judged = journal is not None and not lacks_forecast(region, sections)
    views = [SiteView(n, outlooks[n], alerts[n], n in ruled, is_judged) for n in names]
    return sorted(views, key=lambda view: view.rank)


def _keep_heatwaves_under_way(site: SitePanel, alerts: list[ActiveAlert]) -> None:
    """A warning lasts through a short dip, and its site must not be said to enter a heatwave."""
    warned = {one.alert.rule for one in alerts if one.alert.stage == "warning"}
    for risk in site.risks:
        if risk.rule in warned and risk.limit is None:
            risk.under_way = True


def unseen(views: list[SiteView], section: Section) -> list[tuple[SiteView, date | None]]:
    """Return the sites whose own last reading is overdue, each with its day if there was one."""
    return [
        (view, outlook.site.last.day if outlook.site.last else None)
        for view in views
        for outlook in view.outlooks
        if outlook.section is section and outlook.is_blind
    ]


def most_moved(views: list[SiteView], section: Section) -> list[tuple[SiteView, float]]:
    """Return the sites whose forecast has moved most since the last run."""
    moves = [
        (view, outlook.site.shift)
        for view in views
        for outlook in view.outlooks
        if outlook.section is section and outlook.site.shift
    ]
    return sorted(moves, key=lambda move: -abs(move[1]))[:5]
