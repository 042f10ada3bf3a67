import json
import tarfile

import pytest

from oceancast.alerts.active import active_alerts
from oceancast.alerts.delivery.sending import deliver
from oceancast.alerts.journal import journal as journals
from oceancast.alerts.journal.journal import read_journal
from oceancast.alerts.judging import withdraw_alert
from oceancast.config import load_region
from oceancast.errors import StoreError
from oceancast.storage import store
from support import regions
from support.seas import SECRET, events
from support.waters import CALM, judge_sites, summary


@pytest.fixture
def sea(tmp_path, monkeypatch):
    monkeypatch.setattr(journals, "ENTRIES_PER_FILE", 10)
    return regions.region(tmp_path, physics={"source": "files", "paths": ["x"]})


def judge(sea, day):
    """Twenty sites pass their limit on the first day, and one more on each day after it."""
    hot = ["x" * (day + 1)] * 20 + [("." * n + "x" * 9)[: day + 1] for n in range(1, 7)]
    sites = [summary(CALM + w, name=f"s{n}", limit_degc=14, months=[7]) for n, w in enumerate(hot)]
    return judge_sites(sea, sites)


def test_a_large_journal_saves_what_changed_and_is_rewritten_only_now_and_then(sea, tmp_path):
    folder, wholes = tmp_path / "state/test/alerts", []
    for day in range(7):
        assert len(judge(sea, day)) == (1 if day else 20)
        wholes.append((folder / "journal.json").read_bytes())
        if day == 1:
            (changes,) = folder.glob("changes/*/*.json")
            assert len(json.loads(changes.read_text())["events"]) == 1
    assert len(set(wholes)) == 2
    journal = read_journal(sea)
    assert (len(journal.active), list(journal.events)) == (26, list(range(1, 27)))


@pytest.mark.parametrize("key", ["1.json", "journal.json", "today.json"])
def test_a_write_that_fails_loses_and_repeats_no_event(sea, monkeypatch, key):
    staged, failed = store._staged, []

    def full(files):
        if key in (path.name for path in files) and not failed and read_journal(sea).events:
            failed.append(key)
            raise OSError(28, "No space left on device")
        return staged(files)

    monkeypatch.setattr(store, "_staged", full)
    for day in range(7):
        try:
            judge(sea, day)
        except StoreError:
            judge(sea, day)
    assert failed
    assert [event.data.site for event in read_journal(sea).events.values()] == [
        f"s{n}" for n in range(26)
    ]


def test_the_released_journal_keeps_its_ids_and_its_events_arrive_once(
    data, tmp_path, receiver, monkeypatch
):
    with tarfile.open(data / "released/store-8949949.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.setenv("FARM_WEBHOOK_URL", receiver.url)
    monkeypatch.setenv("FARM_WEBHOOK_SECRET", SECRET)
    file, region = (
        tmp_path / "store/state/tasman/alerts/journal.json",
        load_region(tmp_path / "tasman.toml"),
    )
    before = json.loads(file.read_text())
    ids = [standing["alert"]["id"] for standing in before["alerts"].values()]
    assert [active.alert.id for active in active_alerts(region)] == ids

    withdraw_alert(region, ids[1])
    assert json.loads(file.read_text())["format_version"] == 2
    assert (deliver(region), deliver(region)) == (7, 0)
    *waited, withdrawn = events(receiver)
    for old, new in zip(before["events"], waited, strict=True):
        assert old["id"] == new["id"]
        assert old["data"].items() <= new["data"].items()
    assert withdrawn["data"]["headline"] == "Maria Island: alert withdrawn for the 19 °C limit"
