"""The events that are not about one site's water: input has stopped, or a run has landed."""

import uuid
from datetime import date

from oceancast.alerts.journal.events import Event, Message, Notice, Publication, link, message
from oceancast.alerts.journal.journal import Journal, changing_journal
from oceancast.alerts.wording import dated
from oceancast.config import Region
from oceancast.config.alerting import Site
from oceancast.steps import Step
from oceancast.storage.published import read_latest
from oceancast.variables import VARIABLES, Chain

STANDS = "Active alerts stand: this is not an all-clear."


def stale_after(region: Region, chain: Chain) -> int:
    """Return the most steps by which a chain's input may lag."""
    rules = region.heatwaves
    return rules.stale_after_days if chain.step is Step.DAY else rules.stale_after_months


def is_stale(region: Region, chain: Chain, issued: date, today: date) -> bool:
    lag = (today - issued).days if chain.step is Step.DAY else chain.step.between(issued, today)
    return lag > stale_after(region, chain)


def judge_freshness(region: Region, chain: Chain, today: date) -> None:
    """Send one notice for each spell in which the newest forecast rests on old input."""
    latest = read_latest(region, chain)
    if latest is None:
        return
    with changing_journal(region) as journal:
        stale = is_stale(region, chain, latest.issued, today)
        if begins(journal, chain.name, latest.issued if stale else None):
            effect = "The forecast is out of date."
            if chain.name == "physics":
                effect = f"No site without a logger can be judged. {STANDS}"
            text = no_data(chain, latest.issued)
            notify(region, journal, chain, None, ("no data", latest.issued), text, effect)


def no_data(chain: Chain, since: date | None) -> str:
    what = "temperature" if chain.name == "physics" else VARIABLES[chain.target].long_name
    if since is None:
        return f"no {what} data at all"
    return f"no fresh {what} data since {dated(since, chain.step)}"


def begins(journal: Journal, key: str, since: date | None) -> bool:
    """Remember a spell of blindness, or forget it if there is none, and say whether it is new."""
    if since is None:
        journal.spells.pop(key, None)
        return False
    is_new = key not in journal.spells
    journal.spells.setdefault(key, since)
    return is_new


def notify(
    region: Region,
    journal: Journal,
    chain: Chain,
    site: Site | None,
    spell: tuple[str, date],
    what: str,
    more: str,
) -> None:
    """Tell a site's subscribers, or everyone, of a spell of blindness: its cause and its day."""
    about = {"product": chain.product, "cause": spell[0], "issued": spell[1]}
    where = {"site": site.name, "client": site.client} if site else {}
    url = link(region, site.name, site.client) if site else None  # clients get those for all too
    words = message(region, f"{site.name if site else region.name}: {what}", more, url)
    journal.add(region, "stale", Notice.model_validate(words | about | where))


def announce_run(region: Region, chain: Chain) -> None:
    """Add the event that a forecast is published.

    Only the run that `latest.json` names is announced, so a backfill is silent.
    """
    latest = read_latest(region, chain)
    with changing_journal(region) as journal:
        if latest is None or journal.announced.get(chain.product) == latest.forecast:
            return
        journal.announced[chain.product] = latest.forecast
        headline = f"The {chain.product} forecast for {region.name}, issued {latest.issued}"
        words = message(region, headline, f"It is published as version {latest.version}.")
        run = {"product": chain.product, "issued": latest.issued, "version": latest.version}
        key = {"forecast": f"{chain.product}/{latest.forecast}"}
        journal.add(region, "published", Publication.model_validate(words | run | key))


def test_event(region: Region) -> Event:
    """Make the event that `alerts test` sends.

    It has a type of its own, so that no receiver takes it for an alert.
    """
    words = message(
        region, f"Test message from oceancast for {region.name}", "No action is needed."
    )
    event = Event.of("test", Message.model_validate(words))
    return event.model_copy(update={"id": f"evt_{uuid.uuid4().hex[:16]}"})
