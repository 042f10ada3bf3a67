"""One message a day or a week on all of an endpoint's sites, calm ones too."""

from collections import defaultdict
from datetime import timedelta

from oceancast.alerts import headlines, wording
from oceancast.alerts.journal.events import Digest, link, message, takes
from oceancast.alerts.journal.journal import Journal
from oceancast.alerts.rules.state import Alert
from oceancast.alerts.rules.summary import SiteSummary
from oceancast.config import Region
from oceancast.config.alerting import AREA, Webhook
from oceancast.fingerprint import fingerprint
from oceancast.variables import Chain

MOST_LINES = 100  # which keeps an event under CloudEvents' 64 KiB
LONGEST = 1700  # of the summary, which leaves Discord room to escape it


def add_digests(region: Region, chain: Chain, journal: Journal, sites: list[SiteSummary]) -> None:
    """Add each digest that is due: at the first judgement of a new day, or of a new week."""
    if not sites or chain != region.chains[0]:
        return
    issued, standing = max(site.issued for site in sites), defaultdict(list)
    for alert in journal.active:
        standing[alert.site].append(alert)
    for hook in (hook for hook in region.webhooks if hook.digest):
        period = str(issued - timedelta(issued.weekday() if hook.digest == "weekly" else 0))
        own = [site for site in sites if takes(hook, site.site.name, site.site.client)]
        if own and period > journal.announced.get(key := f"digest:{hook.name}", ""):
            journal.announced[key] = period
            event = journal.add(region, "digest", _digest(region, hook, own, standing))
            event.id, event.to = f"evt_{fingerprint(event.id, hook.name)}", [hook.name]


def _digest(
    region: Region, hook: Webhook, sites: list[SiteSummary], standing: dict[str, list[Alert]]
) -> Digest:
    alerts = {
        site.site.name: [a for a in standing[site.site.name] if a.rule in (hook.rules or [a.rule])]
        for site in sites
    }

    def gravity(site: SiteSummary) -> list[tuple[bool, int]]:
        return sorted(
            ((a.stage == "warning", a.level) for a in alerts[site.site.name]), reverse=True
        )

    worst = sorted(sites, key=gravity, reverse=True)[:MOST_LINES]
    lines = [_line(region, site, alerts[site.site.name]) for site in worst]
    shown = [line for n, line in enumerate(lines, 1) if sum(map(len, lines[:n])) + n < LONGEST]
    if len(shown) < len(sites):
        shown.append(f"And {len(sites) - len(shown)} more.")
    issued, count = max(site.issued for site in sites), sum(map(len, alerts.values()))
    active = f"{count or 'no'} active alert{'s' if count > 1 else ''}"
    headline = f"{region.name}: {hook.digest} digest of {wording.dated(issued)}, {active}"
    owners = {site.site.client for site in sites}
    url = link(region, None, owners.pop()) if len(owners) == 1 else None
    words = message(region, headline, "", url)
    words["summary"] = "\n".join(filter(None, [f"{words['headline']}.", *shown, url]))
    return Digest.model_validate(words | {"issued": issued, "lines": lines})


def _line(region: Region, site: SiteSummary, alerts: list[Alert]) -> str:
    where = f"Across {region.name}" if site.site.name == AREA else site.site.name
    states = [headlines.news(alert.restated()) for alert in alerts]
    outlook = site.outlooks[0]
    parts = [
        f"{where}: {'; '.join(states) or 'no alert'}.",
        wording.observed(site, outlook, site.last),
    ]
    if len(site.expected):
        week = site.expected[:7]
        parts.append(f"Next 7 days: {week.min():.1f} to {week.max():.1f} °C.")
    return " ".join(parts)
