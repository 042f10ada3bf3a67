"""Tell a site when it cannot be seen: its data have stopped, are too few, or are held back."""

from collections.abc import Iterator
from datetime import date, timedelta

import numpy as np

from oceancast.alerts.journal.journal import Journal, changing_journal
from oceancast.alerts.notices import STANDS, begins, is_stale, notify
from oceancast.alerts.outlooks import PAST_DAYS, observed_layout
from oceancast.alerts.rules.summary import SiteSummary
from oceancast.config import Region
from oceancast.config.alerting import Site
from oceancast.sites import locate_sites
from oceancast.storage.archive import Archive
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
        since = f"since {last}" if summary.last >= 0 else "at all"
        what, more = f"no fresh {chain.product} data {since}", f"It cannot be judged. {STANDS}"
        if summary.water.is_logged:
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
                more = f"{reading} of {spell.last} will move no alert unless confirmed"
                more += f": {spell.reason}." if site else "."
                what = "suspect data are held back"
                notify(run.region, journal, run.chain, site, ("held back", spell.first), what, more)


def _held_back(run: Run, today: date) -> Iterator[tuple[Site | None, HeldBack]]:
    days = run.region.heatwaves.stale_after_days

    def recent(place: dict[str, int] | None, archive: Archive = run.archive) -> list[HeldBack]:
        spells = held_back(archive, place)
        return [s for s in spells if s.last >= today - timedelta(days) and s.first <= today]

    logged = {site.name: site for site in run.region.sites if site.logger}
    loggers = Archive(run.region, run.chain, "loggers")
    if logged and recent(None, loggers) and (held := loggers.newest()):
        for column, name in enumerate(held.space.indexes["site"]):
            if name in logged:
                yield from ((logged[name], s) for s in recent({"site": column}, loggers)[-1:])
    anywhere = recent(None)
    if anywhere and anywhere[-1].value is None:
        yield None, anywhere[-1]
    if all(spell.value is None for spell in anywhere):
        return
    # What is held back is missing, so only the sites with a gap need be looked up.
    observed = run.observations(PAST_DAYS, [run.chain.target])[run.chain.target]
    layout, is_ahead = observed_layout(observed), anywhere[-1].last > run.issued
    recent_days = layout.gather(observed[-days - 1 :])
    for located in locate_sites(run.region, layout.sea):
        if not located.site.logger and (is_ahead or np.isnan(recent_days[:, located.cell]).any()):
            own = [spell for spell in recent(located.place) if spell.value is not None]
            yield from ((located.site, spell) for spell in own[-1:])
