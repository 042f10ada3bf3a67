"""The events that are not about heatwaves: input has stopped, or a run has landed."""

import logging
import uuid
from datetime import date

from oceancast.config import Region
from oceancast.steps import Step
from oceancast.tasks.alerting.journal import Event, Journal, changing_journal, new_event
from oceancast.tasks.publishing.index import read_latest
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
        if not is_stale(region, chain, latest.issued, today):
            journal.stale.pop(chain.name, None)
        elif chain.name not in journal.stale:
            journal.stale[chain.name] = latest.issued
            notice_of_stale_input(region, journal, chain.product, latest.issued, None)


def notice_of_stale_input(
    region: Region, journal: Journal, product: str, last: date, site: str | None
) -> None:
    headline = f"No fresh {product} data for {site or region.name} since {last}"
    effect = "Heatwaves cannot be judged, and active alerts stand: this is not an all-clear."
    summary = f"{headline}. {effect if product == 'sst' else 'The forecast is out of date.'}"
    data = {
        "site": site,
        "product": product,
        "issued": str(last),
        "headline": headline,
        "summary": summary,
    }
    journal.add(region, "stale", data)
    log.warning("%s", summary)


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
