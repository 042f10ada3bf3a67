"""What the bulletin's files say, read without a browser."""

import html
import json
import re
import tarfile
from datetime import timedelta
from pathlib import Path

import numpy as np
import pytest

from oceancast.alerts.journal.journal import changing_journal, read_journal
from oceancast.config import load_region
from oceancast.names import site_page
from oceancast.operations.reporting import publish_status
from oceancast.products.bulletin.coast import Box, land_in
from oceancast.products.bulletin.panel import newest_panel
from oceancast.products.bulletin.quantity import MINUS, Quantity
from oceancast.products.bulletin.site_panels import degrees
from oceancast.storage import store as storage
from oceancast.storage.store import Store, products, state
from oceancast.variables import COLOUR, PHYSICS
from support.bulletins import FARMS, THRESHOLD, TODAY, YESTERDAY, Service
from support.regions import files_under


def text(folder, key):
    page = re.sub(r"(?s)<script.*?</script>", "", folder.read(key).decode())
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", page)).split())


def day(ahead):
    when = YESTERDAY + timedelta(ahead)
    return f"{when.day} {when:%b}"


def sites_of(service):
    _, panel = newest_panel(service.folder / "sst")
    return {site.name: site for site in panel.sites}


@pytest.fixture
def service(tmp_path):
    return Service(tmp_path, grid=False)


def test_sites_are_listed_worst_first_with_what_is_coming(service):
    page = text(service.run().folder, "index.html")
    assert re.findall("|".join(site["name"] for site in FARMS), page) == [
        "North pens",
        "Bruny Reef",
        "Old buoy",
        "Quiet Cove",
    ]
    assert "North pens Warning Strong heatwave Watch 19 °C or more" in page
    assert f"Likely to reach 19 °C from about {day(7)} (71% chance)" in page
    assert f"Old buoy Not known Last seen {day(-12)}" in page
    assert f"Quiet Cove No alert Should stay near 16.0 °C until {day(7)}" in page


def test_a_page_and_its_alert_quote_the_same_numbers(service):
    page = text(service.run().folder, site_page("North pens"))
    (watch,) = [
        dict(e.data) for e in read_journal(service.region).events.values() if e.rule == "limit"
    ]
    assert watch["summary"].partition(". ")[2] in page
    assert f"≥19 °C {watch['probability']:.0%}" in page
    assert f"{TODAY:%a} {day(1)} 18.7 18.5\N{EN DASH}18.8 >95% <5%" in page


def test_a_limit_that_is_likely_on_no_single_day_gets_no_start_date(tmp_path):
    service = Service(tmp_path, FARMS[1:2], grid=False)
    forecast, product = service.daily(YESTERDAY)
    _, limit = forecast.outlooks[0].outlooks
    limit.chances.daily[:] = 0.3
    page = text(service.publish(forecast, product).folder, "index.html")
    assert f"Likely to reach 19 °C by {day(10)} (71% chance)" in page


def test_a_site_that_is_warned_of_a_heatwave_is_not_said_to_enter_one(tmp_path):
    service = Service(tmp_path, [{"name": "Reef", "water": "hot"}], grid=False)
    service.run(YESTERDAY - timedelta(1), report=False)
    forecast, product = service.daily(YESTERDAY)
    forecast.outlooks[0].outlooks[0].history.active[-1] = False
    page = text(service.publish(forecast, product).folder, "index.html")
    assert "Warning Strong heatwave Likely to be in a heatwave on most days" in page


def test_a_logger_is_shown_beside_its_sea_with_every_limit(tmp_path):
    pens = {"name": "Pens", "water": "hot", "logger": "a.csv", "depth_m": 5}
    service = Service(tmp_path, [pens | {"limit_degc": [18, 19, 22]}], grid=False).run()
    site, page = sites_of(service)["Pens"], text(service.folder, site_page("Pens"))
    assert site.sea[-3:] == [pytest.approx(site.water.observed[-3] - 2), None, None]
    assert "Pens at 5 m Warning Strong heatwave, 18 °C or more" in page
    assert "is likely to reach 19 °C from about" in page
    assert "This is your logger at 5 m. Data to" in page
    assert re.search(r"≥18 °C >95% ≥19 °C \d+% ≥22 °C <5%", page)
    assert "typically out by 0.9 °C at 1 day ahead" in page


def test_a_silent_logger_and_late_weather_are_said_to_be(tmp_path):
    service = Service(
        tmp_path, [{"name": "Pens", "water": "silent", "logger": "a.csv"}], grid=False
    )
    forecast, product = service.daily(YESTERDAY)
    forecast.notes = [late := "The weather forecast is 2 days late."]
    folder = service.publish(forecast, product.assign_attrs(weather=late)).folder
    assert "The logger is silent" in text(folder, site_page("Pens"))
    assert f"Not seen Pens since {day(-12)}" in text(folder, "forecaster.html")
    assert [text(folder, key).count(late) for key in ("index.html", "forecaster.html")] == [1, 1]


def test_a_reading_of_long_ago_is_given_its_year(service):
    then = YESTERDAY - timedelta(70)
    assert f"Last seen {day(-70)} {then.year}" in text(service.run(then).folder, "index.html")


def test_a_cold_limit_is_told_of_as_a_fall(tmp_path):
    pens = {"name": "Pens", "water": "freezing", "cold_limit_degc": -0.5}
    page = text(Service(tmp_path, [pens], grid=False).run().folder, site_page("Pens"))
    assert f"is likely to fall to {MINUS}0.5 °C from about {day(8)}" in page
    assert f"Watch {MINUS}0.5 °C or less" in page
    assert re.search(rf"{day(12)} {MINUS}1.\d {MINUS}1.\d to {MINUS}0.\d", page)


def test_a_reef_gets_its_heat_stress_and_bleaching_chances(tmp_path):
    reef = {"name": "Reef", "water": "hot", "coral": True}
    service = Service(tmp_path, [reef], grid=False).run()
    site, page = sites_of(service)["Reef"], text(service.folder, site_page("Reef"))
    hotspots = np.array(site.water.observed) - THRESHOLD
    assert site.stress.observed[-1] == pytest.approx(hotspots[hotspots >= 1].sum() / 7, abs=0.02)
    assert "Coral heat stress" in page
    assert "is likely to reach bleaching alert 1 from about" in page


def test_a_chlorophyll_alert_is_shown_against_its_own_normal(tmp_path):
    service = Service(tmp_path, [{"name": "Bay", "chlorophyll": True}], chains=[COLOUR])
    page = text(service.run_colour(last=(0.4, 0.6, 0.9, 2.0)).folder, site_page("Bay"))
    assert "Warning High chlorophyll" in page
    assert "chlorophyll was 2.0 mg/m³, 4.0 times normal" in page


def test_stored_temperatures_round_as_the_exact_ones_do():
    exact = np.random.default_rng(0).uniform(-2, 35, 5000).astype(np.float32)
    written = list(map(Quantity(PHYSICS).number, *degrees(exact), strict=True))
    assert written == [f"{value:z.1f}".replace("-", MINUS) for value in exact]


def test_past_forecasts_meet_their_observations_across_a_missed_run(service):
    for back in (6, 5, 4, 2):
        service.run(YESTERDAY - timedelta(back), bias=0.5, report=False)
    site = sites_of(service.run())["North pens"]
    said, seen = (np.array(s[:60], float) for s in (site.earlier[3], site.water.observed))
    np.testing.assert_allclose((said - seen)[-5:], [np.nan, 0.5, 0.5, 0.5, np.nan], atol=0.02)
    assert site.shift == pytest.approx(-0.5, abs=0.02)
    assert "On 3 recent days, the forecast from 3 days before was out by 0.5 °C on average" in text(
        service.folder, site_page("North pens")
    )


def test_replays_are_no_part_of_the_live_record(service):
    before = YESTERDAY - timedelta(1)
    service.run(before, as_of=before, report=False)
    assert not any(sites_of(service.run())["North pens"].earlier[1][:60])


def test_past_alerts_outlive_the_journals_events(service):
    service.run(YESTERDAY - timedelta(1))
    first = next(
        e for e in read_journal(service.region).events.values() if e.data.site == "North pens"
    )
    with changing_journal(service.region) as journal:
        journal.events, journal.alerts = {}, {}
    page = text(service.end_cycle().folder, site_page("North pens"))
    assert "None stands now" in page
    assert first.data.headline.partition(", ")[2] in page


def test_chlorophyll_says_which_way_and_how_much_was_seen(tmp_path):
    folder = Service(tmp_path, [{"name": "Off Muscat"}], chains=[COLOUR]).run_colour().folder
    seen = COLOUR.step.shift(TODAY, -5)
    for page in (text(folder, "index.html"), text(folder, site_page("Off Muscat"))):
        assert f"ikely to be above normal in {TODAY:%B} (62% chance)" in page
        assert "93% of the sea was not seen" in page
        assert f"{seen:%B %Y}" in page
    assert "chlorophyll was 0.50 mg/m³, 2.0 times normal" in page
    assert "At months 3\N{EN DASH}10, our forecast has not proved better than the normal" in page


def test_a_month_without_skill_is_never_called_likely(tmp_path):
    service = Service(tmp_path, [{"name": "Off Muscat"}], chains=[COLOUR])
    page = text(service.run_colour(unskilled=range(1, 11)).folder, "index.html")
    assert f"Leans above normal in {TODAY:%B} (62% chance), but such forecasts have no" in page
    assert "Off Muscat No alerts set" in page
    assert "likely" not in page.lower()


def test_unreadable_alerts_are_never_shown_as_none(service):
    service.run()
    state(service.region).write("alerts/journal.json", b"{")
    page = text(service.end_cycle().folder, "index.html")
    assert "Alerts are not working" in page
    assert "No alert" not in page


@pytest.mark.parametrize("spoil", [Store.delete, lambda store, key: store.write(key, b"{")])
def test_a_run_that_was_not_drawn_leaves_the_one_before_it_in_view(service, spoil):
    service.run(YESTERDAY - timedelta(1)).run()
    spoil(service.folder, f"sst/{YESTERDAY}/v1/panel.json")
    page = text(service.end_cycle().folder, site_page("North pens"))
    assert "The last update went wrong" in page
    assert f"On {day(-1)} the water was" in page


def test_chlorophyll_alone_does_not_vouch_for_the_temperature(tmp_path):
    service = Service(tmp_path, chains=[PHYSICS, COLOUR]).run_colour(last=[0.5] * 4)
    page = text(service.folder, "index.html")
    assert "There is no temperature forecast to show" in page
    assert "4 not known" in page


def test_every_site_has_a_page_before_any_forecast(service):
    page = text(service.end_cycle(failure="It broke").folder, site_page("Quiet Cove"))
    assert "There is no forecast to show" in page
    assert "Not known" in page


def test_only_what_has_changed_is_written_even_after_a_kill(service, monkeypatch):
    service.run()
    before, written, staged = files_under(service.folder.url), [], storage._staged

    def record(files):
        written.extend(path.name for path in files)
        return staged(files)

    def die(files):
        if "index.html" in (path.name for path in files):
            raise KeyboardInterrupt
        return staged(files)

    monkeypatch.setattr(storage, "_staged", record)
    service.end_cycle()
    assert written == []
    monkeypatch.setattr(storage, "_staged", die)
    with pytest.raises(KeyboardInterrupt):
        service.end_cycle(failure="It broke")
    monkeypatch.setattr(storage, "_staged", record)
    service.end_cycle()
    assert files_under(service.folder.url) == before
    assert "leaflet.js" not in written


def test_a_site_that_is_taken_out_leaves_no_trace_in_the_pages(service, tmp_path):
    service.run()
    Service(tmp_path, FARMS[:1]).end_cycle()
    pages = {
        k: v for k, v in files_under(service.folder.url).items() if k[:4] not in ("sst/", "stat")
    }
    assert site_page("Quiet Cove") in pages
    assert [key for key, content in pages.items() if re.search(b"(?i)north.pens", content)] == []


def test_names_that_look_alike_get_pages_of_their_own():
    names = ["North pens", "North Pens", "north-pens", "养殖场", "海湾", "../..", "Île d'Yeu"]
    pages = list(map(site_page, names))
    assert len(set(pages)) == len(names)
    assert all(re.fullmatch(r"sites/[a-z0-9-]+\.html", page) for page in pages)
    assert pages[-1].startswith("sites/ile-d-yeu-")


@pytest.mark.parametrize(
    ("lon", "lat", "is_land"),
    [
        (146.6, -42.0, True),  # Tasmania
        (148.6, -42.6, False),
        (178.0, -17.8, True),  # Viti Levu, and then both sides of the dateline in Chukotka
        (179.5, 67.0, True),
        (181.0, 67.0, True),
        (-179.0, 67.0, True),
        (181.0, -17.5, False),
        (51.0, 42.0, False),  # the Caspian
        (200.0, -87.0, True),
    ],
)
def test_the_coast_is_the_real_one(lon, lat, is_land):
    from matplotlib.path import Path as Outline

    rings = land_in(Box(lon - 3, lat - 2, lon + 3, lat + 2), 600)
    assert sum(Outline(ring.points).contains_point((lon, lat)) for ring in rings) % 2 == is_land


def test_the_runs_of_the_first_release_still_open(data, tmp_path):
    with tarfile.open(data / "released/store-8949949.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    for name in ("gulf", "tasman"):
        region = load_region(tmp_path / f"{name}.toml")
        publish_status(region)
        folder = products(region)
        pictures = re.findall(r'<img src="([^"]+)"', folder.read("map.html").decode())
        assert len(pictures) == 6
        assert all(map(folder.exists, pictures))
    (old,) = json.loads(Path(folder.url, "sst/2016-02-01/v1/panel.json").read_text())["sites"]
    page = text(folder, site_page("Maria Island"))
    assert f"On 1 Feb the water was {old['observed'][-1]:.1f} °C" in page
    assert f"Tue 2 Feb {old['forecast'][60]:.1f}" in page
    assert "Warning" in page
