"""Put a change of alert into an event's data: its words, and the figures behind them."""

import math
from bisect import bisect_left

from oceancast.alerts import headlines, wording
from oceancast.alerts.journal.events import LONGEST, Report, Withdrawal, link, message
from oceancast.alerts.rules.lifecycle import HIGHER
from oceancast.alerts.rules.state import Change
from oceancast.alerts.rules.summary import Outlook, SiteSummary
from oceancast.config import Region

MEASURES = {"area": "area_share", "coral": "dhw", "chlorophyll": "times_normal"}


def withdrawal(region: Region, change: Change) -> Withdrawal:
    alert, url = change.alert, link(region, change.alert.site, change.alert.client)
    words = message(
        region, headlines.headline(change, region.name), wording.withdrawal(change), url
    )
    about = {"alert_id": alert.id, "site": alert.site, "client": alert.client, "rule": alert.rule}
    facts = {"issued": alert.changed, "limit_degc": alert.limit_degc}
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
    category = headlines.level_name(alert.rule, shown)
    if alert.rule == "limit":
        category = headlines.level_name("heatwave", site.outlooks[0].history.level[today])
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
        "category": category if alert.is_active else None,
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
    headline, record = headlines.headline(change, region.name, outlook.limits), ""
    if alert.is_active:
        record = wording.track_record(alert.rule, alert.stage, records, is_sea=site.sea is None)
    room = LONGEST - len(str(message(region, headline, "")["summary"]))
    for left in (room - len(url) - 1, room) if url else (room,):  # a link yields to the caveat
        more = wording.details(change, site, outlook, today, record, left)
        if len(more) <= left and site.water.caveat in more:
            break
    return message(region, headline, more, url) | {"track_record": record}
