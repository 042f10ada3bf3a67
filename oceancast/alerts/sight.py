"""Tell a site when it cannot be seen: its data have stopped, are too few, or are held back."""

from collections.abc import Iterator
from datetime import date, timedelta

import numpy as np
import pandas as pd

from oceancast.alerts.journal.journal import Journal, changing_journal
from oceancast.alerts.notices import STANDS, begins, is_stale, no_data, notify
from oceancast.alerts.outlooks import observed_sites
from oceancast.alerts.rules.summary import SiteSummary
from oceancast.alerts.wording import dated
from oceancast.config import Region
from oceancast.config.alerting import Site
from oceancast.storage.archive import Archive, archives
from oceancast.storage.quarantine import HeldBack, held_back
from oceancast.storage.runs import Run
from oceancast.variables import Chain

UNJUDGED = {"heatwave": "heatwaves", "coral": "coral heat stress", "chlorophyll": "chlorophyll"}


def judge_sight(region: Region, chain: Chain, journal: Journal, summary: SiteSummary) -> bool:
    """Say whether a site's data have stopped. Tell it once of that, or of too short a past."""
    site, last = summary.site, summary.days[max(summary.last, 0)]
    key = site.name if chain.name == "physics" else f"{chain.name}:{site.name}"
    is_blind = summary.last < 0 or is_stale(region, chain, last, summary.issued)
    if begins(journal, f"site:{key}", last if is_blind else None):
        what = no_data(chain, last if summary.last >= 0 else None)
        more = f"It cannot be judged. {STANDS}"
        if summary.water.is_logged:
            since = f"since {dated(last)}" if summary.last >= 0 else "for over a year"
            what = f"no reading from its logger {since}"
            more = "The forecast goes on from the sea, and is less sure. Watches are still sent, "
            more += "but no warning can begin or end."
        notify(region, journal, chain, site, ("no data", last), what, more)
    unjudged = [UNJUDGED[outlook.rule] for outlook in summary.outlooks if not outlook.can_judge]
    if begins(journal, f"threshold:{key}", summary.issued if unjudged else None):
        what = f"{' and '.join(unjudged)} cannot be judged"
        more = "It has too few past data to say what is normal."
        if any(outlook.limits for outlook in summary.outlooks):
            more += " The alerts on its limits still work."
        notify(region, journal, chain, site, ("no threshold", summary.issued), what, more)
    return is_blind


def judge_held_back(run: Run, today: date) -> None:
    """Tell each site, once a spell, that the gate holds back its recent readings.

    A whole field that was refused gives one notice for all.
    """
    if run.chain.name != "physics":
        return
    spells = {f"held:{site.name if site else ''}": (site, s) for site, s in _held_back(run, today)}
    with changing_journal(run.region) as journal:
        for key in [key for key in journal.spells if key.startswith("held:") and key not in spells]:
            del journal.spells[key]
        for key, (site, spell) in spells.items():
            if begins(journal, key, spell.first):
                reading = "The data" if spell.value is None else f"{spell.value:.1f} °C"
                more = f"{reading} on {dated(spell.last)} will move no alert unless confirmed"
                more += f": {spell.reason}." if site else "."
                what = "suspect data are held back"
                notify(run.region, journal, run.chain, site, ("held back", spell.first), what, more)


def _held_back(run: Run, today: date) -> Iterator[tuple[Site | None, HeldBack]]:
    """Yield each site's newest spell, in the sea's archive and then in its own, if it has one."""
    since = today - timedelta(run.region.heatwaves.stale_after_days)

    def newest(archive: Archive, place: dict[str, int] | None = None) -> list[HeldBack]:
        return [s for s in held_back(archive, place, today) if s.last >= since][-1:]

    for archive in archives(run.region, run.chain):
        if archive.feed.target is None or not (anywhere := newest(archive)):
            continue
        if archive.feed.site:
            yield archive.feed.site, anywhere[0]
            continue
        if archive.role == "sea" and anywhere[0].value is None:
            yield None, anywhere[0]
        for site, place in _suspected(run, archive, since):
            yield from ((site, own) for own in newest(archive, place) if own.value is not None)


def _suspected(run: Run, archive: Archive, since: date) -> Iterator[tuple[Site, dict[str, int]]]:
    """Yield the sites whose place in an archive has had a suspect reading since a day."""
    if (held := archive.newest()) is None:
        return
    recent = held.suspects[held.suspects["time"] >= pd.Timestamp(since)]
    shape = [held.space.sizes[dim] for dim in held.dims]
    places = set(zip(*np.unravel_index(recent["place"].to_numpy(int), shape), strict=True))
    if archive.role == "loggers":
        logged = {site.name: site for site in run.region.sites if site.logger}
        for (column,) in sorted(places):
            if site := logged.get(held.space.indexes["site"][column]):
                yield site, {"site": int(column)}
    elif places:
        for located in observed_sites(run):
            if not located.site.logger and tuple(located.place.values()) in places:
                yield located.site, located.place
