"""Mail through Apprise to a real server, chat services' rate limits, and who gets what."""

import email
import email.policy
import json
import logging
import time
from datetime import UTC, datetime, timedelta

import pytest
from aiosmtpd.controller import Controller

from oceancast.alerts.delivery import sending
from oceancast.alerts.delivery.outbox import read_cursor
from oceancast.alerts.delivery.sending import deliver
from support import regions, servers
from support.waters import CALM, judge_sites, summary

FILES = {"source": "files", "paths": ["x"]}
SITES = [
    {"name": "Bay"},
    {"name": "North pens", "client": "north"},
    {"name": "Weir", "client": "west"},
]


class Mailbox:
    def __init__(self):
        self.messages, self.replies = [], []

    async def handle_DATA(self, server, session, envelope):  # noqa: N802
        if self.replies:
            return self.replies.pop(0)
        self.messages.append(
            email.message_from_bytes(envelope.content, policy=email.policy.default)
        )
        return "250 OK"


@pytest.fixture
def mailbox(monkeypatch):
    server = Controller(box := Mailbox(), hostname="127.0.0.1", port=servers.free_port())
    server.start()
    addresses = "from=sea@example.org&to=skipper@example.org"
    monkeypatch.setenv("MAIL", f"mailto://127.0.0.1:{server.port}?{addresses}")
    yield box
    server.stop()


def warn(sea, *sites):
    return judge_sites(sea, [summary(CALM + "x", "", limit_degc=14, **site) for site in sites])


def test_mail_is_retried_arrives_once_and_its_address_stays_secret(tmp_path, mailbox, caplog):
    sea = regions.region(
        tmp_path, physics=FILES, webhooks=[{"url_env": "MAIL", "format": "apprise"}]
    )
    (warning,) = warn(sea, {"name": "Baía <b>"})
    mailbox.replies, now = ["451 Try again later"], datetime.now(UTC)
    with caplog.at_level(logging.DEBUG, "oceancast"), caplog.at_level(logging.DEBUG, "apprise"):
        assert [deliver(sea, now + timedelta(minutes=n)) for n in range(3)] == [0, 1, 0]
    (mail,) = mailbox.messages
    assert (mail["to"], mail["subject"]) == ("skipper@example.org", warning.data.headline)
    assert mail.get_body(["plain"]).get_content().strip() == warning.data.summary
    assert mail.get_content_type() == "text/plain"
    assert "skipper" not in caplog.text
    assert not any(b"skipper" in content for content in regions.files_under(tmp_path).values())


@pytest.mark.parametrize("url", ["", "nonsense://skipper", "json://127.0.0.1/a json://127.0.0.1/b"])
def test_events_wait_for_a_url_that_apprise_cannot_take(tmp_path, monkeypatch, url):
    monkeypatch.setattr("oceancast.alerts.delivery.endpoints.secret", lambda _: url)
    sea = regions.region(
        tmp_path, physics=FILES, webhooks=[{"url_env": "MAIL", "format": "apprise"}]
    )
    warn(sea, SITES[0])
    assert deliver(sea) == 0
    assert read_cursor(sea, sea.webhooks[0]).fault.startswith("set MAIL to one Apprise URL")


def test_chat_posts_are_paced_and_a_short_rate_limit_is_waited_out(tmp_path, receiver, monkeypatch):
    slept = []
    clock = type("Clock", (), {"monotonic": time.monotonic, "sleep": slept.append})
    monkeypatch.setattr(sending, "time", clock)
    monkeypatch.setenv("CHAT", receiver.url)
    sea = regions.region(
        tmp_path, physics=FILES, webhooks=[{"url_env": "CHAT", "format": "discord"}]
    )
    warn(sea, *({"name": f"Pen {n}"} for n in range(30)))
    receiver.replies = ([(204, {})] * 5 + [(429, {"Retry-After": "1.25"})]) * 5
    assert deliver(sea) == 30
    assert (slept.count(1.25), slept.count(0.45)) == (5, 29)


def test_only_an_endpoint_that_names_a_client_gets_its_events(tmp_path):
    hooks = [
        {"url_env": "PUBLIC"},
        {"url_env": "NORTH", "clients": ["north"]},
        {"url_env": "BOTH", "clients": ["north", "west"], "sites": ["Weir", "Bay"]},
    ]
    sea = regions.region(tmp_path, physics=FILES, sites=SITES, webhooks=hooks)
    assert [[name.partition(".")[0] for name in event.to] for event in warn(sea, *SITES)] == [
        ["PUBLIC", "BOTH"],
        ["NORTH"],
        ["BOTH"],
    ]
    (withdrawn,) = warn(
        regions.region(tmp_path, physics=FILES, sites=SITES[:2], webhooks=hooks[:2]), *SITES[:2]
    )
    assert (withdrawn.data.site, withdrawn.to) == ("Weir", [])
    with pytest.raises(ValueError, match="a client's site"):
        regions.region(
            tmp_path, physics=FILES, sites=SITES, webhooks=[hooks[0] | {"sites": ["Weir"]}]
        )


def test_an_endpoint_that_gives_up_a_client_gets_none_of_its_waiting_events(
    tmp_path, receiver, monkeypatch
):
    monkeypatch.setenv("HOOK", receiver.url)
    before, after = (
        regions.region(tmp_path, physics=FILES, sites=SITES, webhooks=[{"url_env": "HOOK"} | own])
        for own in ({"clients": ["north", "west"]}, {"clients": "west"})
    )
    warn(before, *SITES)
    deliver(after)
    assert [json.loads(body)["subject"] for _, body in receiver.requests] == ["Weir"]


def test_a_site_given_to_a_client_leaves_the_public_feed(tmp_path):
    for sites in ([{"name": "Weir"}], SITES[2:]):
        sea = regions.region(tmp_path, physics=FILES, sites=sites)
        warn(sea, *sites)
        deliver(sea)
    assert not any(
        b"Weir" in content for content in regions.files_under(tmp_path / "products").values()
    )
    (event,) = json.loads((tmp_path / "clients/west/test/alerts/feed.json").read_text())["events"]
    assert event["subject"] == "Weir"


def test_programs_get_no_outlook_unless_they_ask(tmp_path):
    hooks = [
        {"url_env": "PROGRAM"},
        {"url_env": "PROGRAM", "format": "cap"},
        {"url_env": "ASKED", "events": ["outlook"]},
        {"url_env": "CHAT", "format": "slack"},
        {"url_env": "CORAL", "format": "slack", "rules": ["coral"]},
    ]
    sea = regions.region(tmp_path, physics=FILES, webhooks=hooks)
    judge_sites(sea, [summary(CALM + "m", "", limit_degc=[11, 14])])
    (outlook,) = judge_sites(sea, [summary(CALM + "mm", "x", limit_degc=[11, 14])])
    assert outlook.to == ["ASKED.cloudevents", "CHAT.slack"]
    deliver(regions.region(tmp_path, physics=FILES))
    assert "outlook" not in (tmp_path / "products/test/alerts/feed.json").read_text()
