"""Tell a site when it cannot be seen: its data have stopped, are too few, or are held back."""

import logging
import uuid
from collections.abc import Mapping
from datetime import date, timedelta

from oceancast.alerts.summary import SiteSummary
from oceancast.alerts.wording import day
from oceancast.config import Region
from oceancast.steps import Step
from oceancast.tasks.alerting.journal import Event, Journal, changing_journal, new_event
from oceancast.tasks.publishing.index import read_latest
from oceancast.tasks.forecasting.heatwaves import observed_layout
from oceancast.tasks.quarantine import HeldBack, held_back
from oceancast.tasks.runs import Run
from oceancast.tasks.sites import locate_sites
from oceancast.variables import Chain

from oceancast.tasks.alerting.notices import begins, notice, notice_of_stale_input


def judge_sight(region: Region, journal: Journal, summary: SiteSummary) -> bool:
    """Say whether a site's data have stopped. Tell it once of that, or of having no threshold."""
    site, last = summary.site.name, summary.days[0] + timedelta(summary.last)
    is_blind = (summary.issued - last).days > region.heatwaves.stale_after_days
    if begins(journal, f"site:{site}", is_blind, last):
        notice_of_stale_input(region, journal, "sst", last, site)
    unjudged = not all(outlook.can_judge for outlook in summary.outlooks)
    if begins(journal, f"threshold:{site}", unjudged, summary.issued):
        headline = f"Heatwaves cannot be judged at {site}"
        cause = (
            "It has too few past data to say what is normal. An alert on a set limit still works."
        )
        about = {"site": site, "product": "sst", "issued": str(summary.issued)}
        notice(region, journal, about | {"cause": "no threshold"}, headline, cause)
    return is_blind or summary.last < 0


def judge_held_back(run: Run, today: date) -> None:
    """Tell each site, once a spell, that the gate holds back its recent readings.

    A whole field that was refused gives one notice for all.
    """
    region = run.region
    since = run.issued - timedelta(region.heatwaves.stale_after_days)

    def recent(place: dict[str, int] | None) -> list[HeldBack]:
        return [h for h in held_back(run.archive, place) if h.last >= since and h.first <= today]

    anywhere = recent(None)
    held: dict[str | None, list[HeldBack]] = {None: [h for h in anywhere if h.value is None]}
    if len(anywhere) > len(held[None]):
        for located in locate_sites(region, observed_layout(run).sea):
            held[located.site.name] = [h for h in recent(located.place) if h.value is not None]
    spells = {f"held:{site or ''}": (site, found[-1]) for site, found in held.items() if found}
    with changing_journal(region) as journal:
        for key in [key for key in journal.stale if key.startswith("held:") and key not in spells]:
            del journal.stale[key]
        for key, (site, spell) in spells.items():
            if begins(journal, key, True, spell.first):
                headline = f"Suspect data for {site or region.name} are held back"
                reading = "The data" if spell.value is None else f"{spell.value:.1f} °C"
                more = (
                    f"{reading} of {day(spell.last)} will move no alert until confirmed: "
                    f"{spell.reason}. Active alerts stand."
                )
                about = {"site": site, "product": "sst", "issued": str(spell.first)}
                notice(region, journal, about | {"cause": "held back"}, headline, more)


