"""Read a journal of format 1 as one of format 2. Its next change saves it so, in one write."""

import re
from typing import Any

EVERY_ALERT = "*"  # format 1 judged all sites up to one day


def upgrade(stored: dict[str, Any]) -> dict[str, Any]:
    standing = stored["alerts"]
    events = stored["events"] + [s["last_event"] for s in standing.values()]
    judged = stored["judged"]
    return {
        "sequence": stored["sequence"],
        "alerts": {key: _alert(s["alert"], s["last_event"]) for key, s in standing.items()},
        "events": {e["sequence"]: e for e in sorted(events, key=lambda e: e["sequence"])},
        "judged": {EVERY_ALERT: judged} if judged else {},
        "issued": {"physics": judged} if judged else {},
        "spells": stored["stale"],
        "announced": stored["announced"],
        "records": {":heatwave": stored["record"]},
    }


def _alert(alert: dict[str, Any], event: dict[str, Any]) -> dict[str, Any]:
    """Only the words of its last event say which limit was sent."""
    is_limit = alert["rule"] == "limit"
    limit = re.search(r"water of (\S+) °C", event["data"]["headline"]) if is_limit else None
    return alert | {
        "stage": alert["level"],
        "level": 1 if is_limit else alert["category"],
        "limit_degc": limit and float(limit[1]),
        "extreme_degc": event["data"].get("peak_degc"),
        "last_event": event["sequence"],
    }
