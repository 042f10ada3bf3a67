"""Post one event to one endpoint: a webhook, or any service of Apprise's. Its URL is a secret."""

import base64
import binascii
import logging
import re
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import partial
from typing import TYPE_CHECKING

import standardwebhooks

from oceancast import requests
from oceancast.alerts.delivery.forms import render
from oceancast.alerts.journal.events import Event, Report
from oceancast.alerts.wording import source
from oceancast.config.alerting import Webhook
from oceancast.config.secrets import secret
from oceancast.errors import ConfigError

if TYPE_CHECKING:
    from apprise import Apprise


@dataclass(frozen=True)
class Reply:
    fault: str | None = None
    is_gone: bool = False
    retry_after_seconds: float | None = None


Post = Callable[[Event], Reply]


@dataclass(frozen=True)
class WebhookEndpoint:
    """Its events are signed as Standard Webhooks."""

    hook: Webhook
    url: str = field(repr=False)
    keys: tuple[bytes, ...] = field(repr=False)  # several while a secret is being rotated

    @classmethod
    def of(cls, hook: Webhook, url: str) -> "WebhookEndpoint":
        if not url.startswith(("http://", "https://")):
            hint = ', or for mail and the like, format = "apprise"' if "://" in url else ""
            raise ConfigError(f"set {hook.url_env} to the webhook's URL{hint}")
        secrets = (secret(hook.secret_env) or "").split() if hook.secret_env else []
        try:
            keys = tuple(base64.b64decode(s.removeprefix("whsec_") + "==") for s in secrets)
        except (binascii.Error, ValueError):
            keys = ()
        if hook.secret_env and not (keys and all(keys)):
            raise ConfigError(f"set {hook.secret_env} to whsec_ and 24 to 64 bytes in base64")
        return cls(hook, url, keys)

    def knock(self) -> str:
        """Check that a server answers, with any status, and send it no event."""
        requests.request("HEAD", self.url)
        return "its server answers"

    @contextmanager
    def posting(self) -> Iterator[Post]:
        with closing(requests.Session(self.url)) as session:
            yield partial(self._post, session)

    def _post(self, session: requests.Session, event: Event) -> Reply:
        body, media = render(event, self.hook.format)
        now = datetime.now(UTC)
        headers = {
            "content-type": media,
            "webhook-id": event.id,
            "webhook-timestamp": str(int(now.timestamp())),
        }
        if self.keys:
            signers = map(standardwebhooks.Webhook, self.keys)
            headers["webhook-signature"] = " ".join(
                s.sign(event.id, now, body.decode()) for s in signers
            )
        try:
            reply = session.request("POST", body, headers)
        except requests.UnreachableError as error:
            return Reply(str(error))
        if reply.is_success:
            return Reply()
        wait = _seconds(reply.headers.get("retry-after", ""), now)
        return Reply(f"it answered {reply.status}", reply.status == 410, wait)


@dataclass(frozen=True)
class AppriseEndpoint:
    """Mail, SMS or push. Apprise paces each service itself."""

    url: str = field(repr=False)
    service: "Apprise" = field(repr=False)

    @classmethod
    def of(cls, hook: Webhook, url: str) -> "AppriseEndpoint":
        from apprise import Apprise, AppriseAsset

        logging.getLogger("apprise").propagate = False  # it logs hosts, accounts and recipients
        asset = AppriseAsset(app_id="oceancast", image_url_mask="", image_url_logo="")
        service = Apprise(asset=asset)
        if not (url and service.add(url)) or len(service) != 1:  # each needs an outbox of its own
            raise ConfigError(f"set {hook.url_env} to one Apprise URL, such as mailtos://...")
        return cls(url, service)

    def knock(self) -> str:
        return "Apprise can read its URL"

    @contextmanager
    def posting(self) -> Iterator[Post]:
        yield self._post

    def _post(self, event: Event) -> Reply:
        """A service without titles, such as SMS, gets the summary alone, which begins with it.

        The others also get what the summary had no room for.
        """
        data, has_title = event.data, self.service[0].title_maxlen > 0
        body = data.summary
        if has_title and isinstance(data, Report):
            more = data.track_record, data.water and source(data.water, data.distance_km)
            body = "\n\n".join([body, *(sentence for sentence in more if sentence not in body)])
        sent = self.service.notify(
            body,
            title=data.headline if has_title else "",
            notify_type="warning" if event.kind in ("warning", "update") else "info",
            body_format="text",
            timeout=requests.DEADLINE_SECONDS,
        )
        return Reply(None if sent else f"Apprise reports a {sent.status.name.lower()}")


Endpoint = WebhookEndpoint | AppriseEndpoint


def endpoint_of(hook: Webhook) -> Endpoint:
    kind = AppriseEndpoint if hook.format == "apprise" else WebhookEndpoint
    return kind.of(hook, secret(hook.url_env) or "")


def _seconds(retry_after: str, now: datetime) -> float | None:
    """Discord gives fractions of a second."""
    if re.fullmatch(r"\d+(\.\d*)?", retry_after):
        return float(retry_after)
    try:
        return max((parsedate_to_datetime(retry_after) - now).total_seconds(), 0)
    except (TypeError, ValueError):
        return None
