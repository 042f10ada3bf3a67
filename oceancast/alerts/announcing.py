"""Put a change of alert into an event's data: its words, and the figures behind them."""

import math
from bisect import bisect_left

from oceancast.alerts import wording
from oceancast.alerts.journal.events import Report, Withdrawal, label, message
from oceancast.alerts.rules.lifecycle import HIGHER
from oceancast.alerts.rules.state import Change
from oceancast.alerts.rules.summary import Outlook, SiteSummary
from oceancast.config import Region
from oceancast.names import site_page

MEASURES = {"area": "area_share", "coral": "dhw", "chlorophyll": "times_normal"}


def withdrawal(region: Region, change: Change) -> Withdrawal:
    alert, url = change.alert, link(region, change.alert.site, change.alert.client)
    more = " ".join(filter(None, [wording.withdrawal(change), url]))
    words = message(region, wording.headline(change, region.name), more)
    about = {"alert_id": alert.id, "site": alert.site, "client": alert.client, "rule": alert.rule}
    facts = {"issued": alert.changed, "limit_degc": alert.limit_degc, "url": url}
    return Withdrawal.model_validate(words | about | facts)


def report(
    region: Region, change: Change, site: SiteSummary, outlook: Outlook, records: wording.Records
) -> Report:
    """Describe the day of a change, or if that has no reading, the last day that has."""
    alert, level = change.alert, wording.told_level(change)
    issued = alert.told or alert.changed
    today = min(bisect_left(site.days, issued), outlook.last)
    shown = alert.foreseen if change.cause == HIGHER else alert.level
    chances, extreme = outlook.chances, site.extreme(alert.rule)
    spell = chances and chances.spell(level)
    is_under_way = alert.began and change.cause != HIGHER
    numbers: dict[str, float | None] = {
        "probability": chances.within[level - 1] if chances else None,
        "peak_degc": extreme.value if extreme else None,
        "distance_km": site.water.distance_km,
    }
    if alert.rule == "chlorophyll":
        numbers["chlorophyll_mg_m3"] = site.observed[today]
    else:
        numbers |= {"temperature_degc": site.observed[today], "anomaly_degc": site.anomaly(today)}
    if outlook.history.measure is not None:
        numbers[MEASURES[alert.rule]] = outlook.history.measure[today]
    facts = {
        "alert_id": alert.id,
        "site": alert.site,
        "client": alert.client,
        "rule": alert.rule,
        "issued": issued,
        "category": wording.level_name(alert.rule, shown) if alert.is_active else None,
        "limit_degc": outlook.limits[shown - 1] if outlook.limits else None,
        "onset": alert.began if is_under_way else spell and site.day_ahead(spell.onset),
        "peak": extreme and extreme.day,
        "days_ahead": spell.days if spell else 0,
        "gap_bridged": wording.has_gap(outlook, today),
        "cause": change.cause or None,
        "water": site.water.description,
    }
    rounded = {
        k: round(float(v), 2) for k, v in numbers.items() if v is not None and math.isfinite(v)
    }
    told = words(region, change, site, outlook, today, records)
    return Report.model_validate(told | facts | rounded)


def words(
    region: Region,
    change: Change,
    site: SiteSummary,
    outlook: Outlook,
    today: int,
    records: wording.Records,
) -> dict[str, object]:
    alert, url = change.alert, link(region, change.alert.site, change.alert.client)
    headline, record = wording.headline(change, region.name, outlook.limits), ""
    if alert.is_active:  # the sea's cells say nothing of how a site's own series has fared
        record = wording.track_record(alert.rule, alert.stage, {} if site.sea else records)
    for ending in (f" {url}", "") if url else ("",):  # a link too long to fit stays in `url`
        room = wording.LONGEST - len(f"{label(region)}{headline}. {ending}")
        if len(more := wording.details(change, site, outlook, today, record, room)) <= room:
            break
    return message(region, headline, more + ending) | {"url": url, "track_record": record}


def link(region: Region, site: str | None, client: str | None) -> str | None:
    """Return the address of a site's page, or of the bulletin, if its folder has one."""
    folder = region.client_urls.get(client) if client else region.public_url
    return folder and f"{folder.rstrip('/')}/{site_page(site) if site else 'index.html'}"
