"""Tell a site when it cannot be seen: its data have stopped, are too few, or are held back."""

from datetime import timedelta

from oceancast.alerts.journal import Journal
from oceancast.alerts.notices import begins, notice, notice_of_stale_input
from oceancast.alerts.summary import SiteSummary
from oceancast.config import Region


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
