"""Put a replay of the alert rules into words."""

from collections import defaultdict
from collections.abc import Iterator

from oceancast.alerts.headlines import headline
from oceancast.alerts.rules.replay import Log, track_record
from oceancast.alerts.track_record import Replayed
from oceancast.config import Region


def messages(region: Region, replayed: Replayed) -> list[str]:
    """List every message, by date."""
    sent = [
        (c.alert.told, headline(c, region.name, log.limits))
        for log in replayed.logs
        for c in log.changes
    ]
    return [f"{day}  {text}" for day, text in sorted(sent, key=lambda line: str(line[0]))]


def counts(replayed: Replayed) -> Iterator[str]:
    """Give a line to each site, and under it one to each of its rules."""
    first, last = replayed.steps[[0, -1]]
    yield f"Replayed {first:%Y-%m-%d} to {last:%Y-%m-%d}, which the model had not learned from."
    by_site: dict[str, list[Log]] = defaultdict(list)
    for log in replayed.logs:
        by_site[log.site].append(log)
    for site, logs in by_site.items():
        years = replayed.own_years.get(site, replayed.years)
        if not years:
            yield f"{site}: it has no readings in that time"
            continue
        short = f", in its {years * 365.25:.0f} days of readings" if years < 1 else ""
        yield f"{site}{short}: {_count(logs, years)}"
        yield from (f"  {log.rule}: {_count([log], years)}" for log in logs)


def _count(logs: list[Log], years: float) -> str:
    kinds, record = [c.kind for log in logs for c in log.changes], track_record(logs)
    watches, warnings, outlooks = (kinds.count(k) / years for k in ("watch", "warning", "outlook"))
    text = f"{len(kinds) / years:.1f} messages a year ({watches:.1f} watches, "
    text += f"{warnings:.1f} warnings, {outlooks:.1f} outlooks)"
    if record.watches:
        text += f"; {record.hits} of {record.watches} watches came true"
    if record.hits:
        text += f", {record.days_of_warning / record.hits:.1f} days ahead"
    return text
