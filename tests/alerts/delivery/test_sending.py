import json
import logging
import socket
import threading
import time
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from xml.etree import ElementTree

import pytest
import standardwebhooks

from oceancast.alerts.delivery import feed
from oceancast.alerts.delivery.forms import render
from oceancast.alerts.delivery.outbox import read_cursor
from oceancast.alerts.delivery.sending import deliver
from oceancast.alerts.journal.events import Event, Withdrawal
from oceancast.alerts.journal.journal import changing_journal, read_journal
from oceancast.alerts.notices import judge_freshness
from oceancast.storage.published import Latest, product_folder
from oceancast.variables import PHYSICS
from support import regions, servers
from support.seas import SECRET, events

NOW = datetime(2027, 1, 4, tzinfo=UTC)
HOOK = {"url_env": "HOOK_URL", "secret_env": "HOOK_SECRET"}
NASTY = '<!channel> @everyone [x](http://a) *b* & "</info>'


@pytest.fixture(autouse=True)
def environment(receiver, monkeypatch):
    monkeypatch.setenv("HOOK_URL", receiver.url)
    monkeypatch.setenv("HOOK_SECRET", SECRET)


def region(store, *hooks):
    return regions.region(
        store, physics={"source": "files", "paths": ["x"]}, webhooks=hooks or [HOOK]
    )


def data(site):
    about = {"region": "test", "simulated": False, "alert_id": site, "rule": "heatwave"}
    words = {"headline": f"At {site}", "summary": f"Hot at {site}."}
    return Withdrawal(site=site, issued="2027-01-03", **about, **words)


def queue(region, *sites, kind="warning"):
    with changing_journal(region) as journal:
        for site in sites:
            journal.add(region, kind, data(site))


def sites(receiver):
    return [event["subject"] for event in events(receiver)]


def test_a_failure_is_retried_later_in_order_with_the_same_id(store_url, receiver, caplog):
    sea = region(store_url)
    queue(sea, "a", "b", "c")
    receiver.replies = [(204, {}), (503, {"Retry-After": "120"})]
    with caplog.at_level(logging.INFO):
        sent = [deliver(sea, NOW + timedelta(seconds=seconds)) for seconds in (0, 60, 121, 999)]
    assert (sent, sites(receiver)) == ([1, 0, 2, 0], ["a", "b", "b", "c"])
    assert receiver.requests[1][0]["webhook-id"] == receiver.requests[2][0]["webhook-id"]
    assert receiver.url not in caplog.text


def test_a_dead_endpoint_delays_no_other_and_each_gets_what_it_asked_for(
    tmp_path, receiver, monkeypatch
):
    monkeypatch.setenv("DEAD", f"http://127.0.0.1:{servers.free_port()}/")
    sea = region(
        tmp_path,
        {"url_env": "DEAD"},
        HOOK | {"sites": ["a"], "events": ["oceancast.heatwave.warning"]},
    )
    queue(sea, "a", "b")
    queue(sea, "a", kind="watch")
    assert (deliver(sea, NOW), sites(receiver)) == (1, ["a"])

    monkeypatch.setenv("DEAD", receiver.url)
    assert deliver(sea, NOW) == 3


@pytest.mark.parametrize(("status", "attempts"), [(410, 1), (302, 2)])
def test_gone_disables_and_a_redirect_is_not_followed(tmp_path, receiver, status, attempts):
    sea = region(tmp_path)
    queue(sea, "a")
    receiver.replies = [(status, {"Location": receiver.url})]
    assert deliver(sea, NOW) == 0
    deliver(sea, NOW + timedelta(days=9))
    assert len(receiver.requests) == attempts


def test_nothing_goes_unsigned_and_two_secrets_both_verify(tmp_path, receiver, monkeypatch):
    sea, old = region(tmp_path), "whsec_" + "b2xk" * 8
    queue(sea, "a")
    monkeypatch.delenv("HOOK_SECRET")
    assert deliver(sea) == 0
    monkeypatch.setenv("HOOK_SECRET", f"{SECRET} {old}")
    deliver(sea)
    ((headers, body),) = receiver.requests
    for secret in (SECRET, old):
        assert standardwebhooks.Webhook(secret).verify(body, headers)["specversion"] == "1.0"


def test_the_journal_forgets_only_what_was_delivered(tmp_path, receiver, monkeypatch):
    monkeypatch.setattr(feed, "FEED_EVENTS", 2)
    sea = region(tmp_path)
    queue(sea, *"abcd")
    receiver.replies = [(204, {}), (500, {})]
    deliver(sea, NOW)
    queue(sea, "e")
    deliver(sea, NOW + timedelta(hours=1))
    assert sites(receiver) == list("abbcde")
    deliver(sea, NOW + timedelta(hours=1))
    assert [event.data.site for event in read_journal(sea).events.values()] == list("de")


def test_a_site_name_stays_text_in_chat():
    event = Event.of("warning", data(NASTY))
    slack, teams, discord = (
        json.loads(render(event, form)[0]) for form in ("slack", "teams", "discord")
    )
    assert "<" not in slack["text"]
    assert slack["blocks"][0]["text"]["type"] == "plain_text"
    (run,) = teams["attachments"][0]["content"]["body"][0]["inlines"]
    assert run == {"type": "TextRun", "text": f"Hot at {NASTY}."}
    assert discord["allowed_mentions"] == {"parse": []}
    assert r"\[x\](http\://a) \*b\*" in discord["content"]


def test_cap_has_its_elements_in_order_and_cites_what_it_ends():
    warning = Event(id="evt_1", kind="warning", time=NOW, data=data(NASTY))
    event = Event.of("all_clear", data(NASTY), warning)
    alert = ElementTree.fromstring(render(event, "cap")[0])
    texts = {
        e.tag.removeprefix("{urn:oasis:names:tc:emergency:cap:1.2}"): e.text for e in alert.iter()
    }
    assert " ".join(texts) == (
        "alert identifier sender sent status msgType scope references info category event "
        "responseType urgency severity certainty headline description area areaDesc"
    )
    assert texts["references"] == "oceancast.test,evt_1,2027-01-04T00:00:00-00:00"
    assert (texts["msgType"], texts["responseType"], texts["areaDesc"]) == (
        "Update",
        "AllClear",
        NASTY,
    )


def test_input_that_lags_sends_one_notice_a_spell(tmp_path):
    sea = region(tmp_path)
    for issued, today in ((1, 9), (2, 10), (10, 11), (10, 20)):
        keys = dict.fromkeys(("forecast", "item", "checksums"), "")
        pointer = Latest(issued=date(2027, 1, issued), version=1, simulated=False, **keys)
        product_folder(sea, PHYSICS).save("latest.json", pointer)
        judge_freshness(sea, PHYSICS, date(2027, 1, today))
    assert [str(event.data.issued) for event in read_journal(sea).events.values()] == [
        "2027-01-01",
        "2027-01-10",
    ]


def test_an_endpoint_that_drips_its_headers_is_given_up_on(tmp_path, monkeypatch):
    def drip(server):
        with server.accept()[0] as connection, suppress(OSError):
            connection.sendall(b"HTTP/1.1 200 OK\r\nX-Slow: ")
            for _ in range(200):
                connection.sendall(b"a")
                time.sleep(0.05)
            connection.sendall(b"\r\n\r\n")

    monkeypatch.setattr("oceancast.requests.DEADLINE_SECONDS", 0.5)
    sea = region(tmp_path)
    queue(sea, "a")
    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=drip, args=(server,), daemon=True).start()
        monkeypatch.setenv("HOOK_URL", f"http://127.0.0.1:{server.getsockname()[1]}/")
        assert deliver(sea, NOW) == 0
    assert "TimeoutError" in read_cursor(sea, sea.webhooks[0]).fault


def test_events_share_a_connection_and_a_body_that_never_ends_is_no_failure(tmp_path, monkeypatch):
    ports = []

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_POST(self):
            self.rfile.read(int(self.headers["content-length"]))
            ports.append(self.client_address[1])
            length = 2 if len(ports) < 3 else 99
            self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\nok" % length)

    sea = region(tmp_path)
    queue(sea, *"abcd")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        monkeypatch.setenv("HOOK_URL", f"http://127.0.0.1:{server.server_port}/")
        assert deliver(sea, NOW) == 4
        server.shutdown()
    assert ports[0] == ports[2] != ports[3]
