"""The events that are not about heatwaves: input has stopped, or a run has landed."""

import logging
import uuid
from collections.abc import Mapping
from datetime import date

from oceancast.alerts.journal import Event, Journal, changing_journal, new_event
from oceancast.config import Region
from oceancast.steps import Step
from oceancast.storage.published import read_latest
from oceancast.variables import Chain

log = logging.getLogger(__name__)


def is_stale(region: Region, chain: Chain, issued: date, today: date) -> bool:
    rules = region.heatwaves
    limit = rules.stale_after_days if chain.step is Step.DAY else rules.stale_after_months
    return chain.step.between(issued, today) > limit


def judge_freshness(region: Region, chain: Chain, today: date) -> None:
    """Send one notice for each spell in which the newest forecast rests on old input."""
    latest = read_latest(region, chain)
    if latest is None:
        return
    with changing_journal(region) as journal:
        stale = is_stale(region, chain, latest.issued, today)
        if begins(journal, chain.name, stale, latest.issued):
            notice_of_stale_input(region, journal, chain.product, latest.issued, None)


def begins(journal: Journal, key: str, blind: bool, since: date) -> bool:
    """Remember a spell of blindness, and say whether it is new."""
    is_new = blind and key not in journal.stale
    if blind:
        journal.stale.setdefault(key, since)
    else:
        journal.stale.pop(key, None)
    return is_new


def notice_of_stale_input(
    region: Region, journal: Journal, product: str, last: date, site: str | None
) -> None:
    headline = f"No fresh {product} data for {site or region.name} since {last}"
    blind = "Heatwaves cannot be judged, and active alerts stand: this is not an all-clear."
    effect = blind if product == "sst" else "The forecast is out of date."
    about = {"site": site, "product": product, "issued": str(last), "cause": "no data"}
    notice(region, journal, about, headline, effect)


def notice(
    region: Region, journal: Journal, about: Mapping[str, object], headline: str, more: str
) -> None:
    journal.add(region, "stale", {**about, "headline": headline, "summary": f"{headline}. {more}"})
    log.warning("%s. %s", headline, more)


def announce_run(region: Region, chain: Chain) -> None:
    """Only the run that `latest.json` names is announced, so a backfill is silent."""
    latest = read_latest(region, chain)
    with changing_journal(region) as journal:
        if latest is None or journal.announced.get(chain.product) == latest.forecast:
            return
        journal.announced[chain.product] = latest.forecast
        headline = f"The {chain.product} forecast for {region.name}, issued {latest.issued}"
        data = {
            "product": chain.product,
            "issued": str(latest.issued),
            "version": latest.version,
            "forecast": f"{chain.product}/{latest.forecast}",
            "headline": headline,
            "summary": f"{headline}, is published as version {latest.version}.",
        }
        journal.add(region, "published", data)


def test_event(region: Region) -> Event:
    """It has a type of its own, so that no receiver takes it for an alert."""
    headline = f"Test message from oceancast for {region.name}"
    data = {"headline": headline, "summary": f"{headline}. No action is needed."}
    return new_event(region, "test", data).model_copy(update={"id": f"evt_{uuid.uuid4().hex[:16]}"})
