"""One event in each receiver's form. A site's name stays text in all of them."""

import html
import json
import re
from collections.abc import Callable
from datetime import datetime
from typing import Any
from xml.etree import ElementTree

from oceancast.alerts.journal.events import Event, Withdrawal
from oceancast.config.alerting import Form

LINK_TEXT = "See the forecast"
CAP_NAMESPACE = "urn:oasis:names:tc:emergency:cap:1.2"
CAP_EVENTS: dict[str | None, str] = {
    "cold": "Cold water",
    "coral": "Coral heat stress",
    "chlorophyll": "High chlorophyll",
}


def render(event: Event, form: Form) -> tuple[bytes, str]:
    """Return the body and its media type."""
    if form == "cap":
        return cap(event), "application/cap+xml"
    media = "application/cloudevents+json" if form == "cloudevents" else "application/json"
    return json.dumps(JSON_FORMS[form](event)).encode(), media


def cloudevent(event: Event) -> dict[str, Any]:
    data = event.data.model_dump(mode="json", exclude=None if event.data.client else {"client"})
    if not (event.data.site or event.kind == "stale"):
        del data["site"]
    return {
        "specversion": "1.0",
        "id": event.id,
        "source": f"/oceancast/{event.data.region}",
        "type": event.type,
        "subject": event.data.site or data.get("product") or event.data.region,
        "time": f"{event.time:%Y-%m-%dT%H:%M:%SZ}",
        "datacontenttype": "application/json",
        "data": data,
    }


def slack(event: Event) -> dict[str, Any]:
    text = {"type": "plain_text", "text": _unlinked(event)[:3000], "emoji": False}
    blocks = [{"type": "section", "text": text}]
    if url := event.data.url:
        link = {"type": "mrkdwn", "text": f"<{html.escape(url, quote=False)}|{LINK_TEXT}>"}
        blocks.append({"type": "section", "text": link})
    return {
        "text": html.escape(event.data.headline, quote=False),
        "mrkdwn": False,
        "blocks": blocks,
    }


def teams(event: Event) -> dict[str, Any]:
    """A TextBlock would render Markdown, and a TextRun does not."""
    run = {"type": "TextRun", "text": _unlinked(event)}
    card = {
        "type": "AdaptiveCard",
        "version": "1.2",
        "body": [{"type": "RichTextBlock", "inlines": [run]}],
    }
    if url := event.data.url:
        card["actions"] = [{"type": "Action.OpenUrl", "title": LINK_TEXT, "url": url}]
    attachment = {"contentType": "application/vnd.microsoft.card.adaptive", "content": card}
    return {"type": "message", "attachments": [attachment]}


def discord(event: Event) -> dict[str, Any]:
    text = re.sub(r"([\\*_~`|<>\[\]@#:])", r"\\\1", _unlinked(event))
    link = f"\n<{event.data.url}>" if event.data.url else ""
    return {"content": text[: 2000 - len(link)] + link, "allowed_mentions": {"parse": []}}


def _unlinked(event: Event) -> str:
    """A chat shows the summary as plain text, in which its link could not be followed."""
    return event.data.summary.removesuffix(event.data.url or "").rstrip()


def cap(event: Event) -> bytes:
    """Write an event as CAP 1.2.

    CAP's severity means a threat to life or property, so it stops at Moderate.
    """
    data, sender = event.data, f"oceancast.{event.data.region}"
    observed = event.kind in ("warning", "update", "all_clear", "stale")
    category, chance = (
        (data.category, data.probability) if isinstance(data, Withdrawal) else ("", 0)
    )
    graded = category in ("Strong", "Severe", "Extreme", "Alert Level 1", "Alert Level 2")
    ended = event.kind in ("all_clear", "withdrawn")
    status = "Test" if event.kind == "test" else "Exercise" if data.simulated else "Actual"
    follows = event.follows and f"{sender},{event.follows[0]},{_cap_time(event.follows[1])}"
    likely = "Likely" if (chance or 0) > 0.5 else "Possible"
    message = {
        "identifier": event.id,
        "sender": sender,
        "sent": _cap_time(event.time),
        "status": status,
        "msgType": "Cancel" if event.kind == "withdrawn" else "Update" if follows else "Alert",
        "scope": "Restricted" if data.client else "Public",
        "restriction": data.client and f"For {data.client} only",
        "references": follows,
        "info": {
            "category": "Env",
            "event": "Input data lacking"
            if event.kind == "stale"
            else CAP_EVENTS.get(event.rule, "Marine heatwave"),
            "responseType": {"all_clear": "AllClear", "withdrawn": "None"}.get(
                event.kind, "Monitor"
            ),
            "urgency": "Past" if ended else "Immediate" if observed else "Future",
            "severity": "Moderate" if graded else "Minor",
            "certainty": "Observed" if observed else "Unknown" if ended else likely,
            "headline": data.headline[:160],
            "description": data.summary,
            "web": data.url,
            "area": {"areaDesc": data.site or data.region},
        },
    }
    root = _element("alert", message)
    root.set("xmlns", CAP_NAMESPACE)
    content: bytes = ElementTree.tostring(root, encoding="utf-8", xml_declaration=True)
    return content


def _element(tag: str, content: Any) -> ElementTree.Element:
    element = ElementTree.Element(tag)
    if isinstance(content, dict):
        element.extend(_element(name, inner) for name, inner in content.items() if inner)
    else:
        element.text = "".join(letter if letter.isprintable() else " " for letter in content)
    return element


def _cap_time(time: datetime) -> str:
    return f"{time:%Y-%m-%dT%H:%M:%S}-00:00"


JSON_FORMS: dict[str, Callable[[Event], dict[str, Any]]] = {
    "cloudevents": cloudevent,
    "slack": slack,
    "teams": teams,
    "discord": discord,
}
