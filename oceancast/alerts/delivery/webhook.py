"""Post one event to one endpoint, signed as Standard Webhooks. Its URL is a secret."""

import base64
import binascii
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

import standardwebhooks

from oceancast.alerts.delivery.forms import render
from oceancast.alerts.journal import Event
from oceancast.config.alerting import Webhook
from oceancast.config.secrets import secret
from oceancast.errors import ConfigError
from oceancast.requests import UnreachableError, request


@dataclass(frozen=True)
class Reply:
    fault: str | None = None
    is_gone: bool = False
    retry_after_seconds: float = 0.0


@dataclass(frozen=True)
class Endpoint:
    hook: Webhook
    url: str = field(repr=False)
    keys: tuple[bytes, ...] = field(repr=False)  # several while a secret is being rotated

    @classmethod
    def of(cls, hook: Webhook) -> "Endpoint":
        url = secret(hook.url_env) or ""
        if not url.startswith(("http://", "https://")):
            raise ConfigError(f"set {hook.url_env} to the webhook's URL")
        secrets = (secret(hook.secret_env) or "").split() if hook.secret_env else []
        try:
            keys = tuple(base64.b64decode(s.removeprefix("whsec_") + "==") for s in secrets)
        except (binascii.Error, ValueError):
            keys = ()
        if hook.secret_env and not (keys and all(keys)):
            raise ConfigError(f"set {hook.secret_env} to whsec_ and 24 to 64 bytes in base64")
        return cls(hook, url, keys)

    def knock(self) -> None:
        """Check that a server answers, with any status, and send it no event."""
        request("HEAD", self.url)

    def post(self, event: Event) -> Reply:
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
            reply = request("POST", self.url, body, headers)
        except UnreachableError as error:
            return Reply(str(error))
        if reply.is_success:
            return Reply()
        wait = _seconds(reply.headers.get("retry-after", "0"), now)
        return Reply(f"it answered {reply.status_code}", reply.status_code == 410, wait)


def _seconds(retry_after: str, now: datetime) -> float:
    if retry_after.isdecimal():
        return float(retry_after)
    try:
        return (parsedate_to_datetime(retry_after) - now).total_seconds()
    except (TypeError, ValueError):
        return 0.0
