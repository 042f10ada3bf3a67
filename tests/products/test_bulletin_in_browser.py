"""The bulletin in Chromium, on a phone, in each state that a service can be in."""

import json
import os
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from oceancast.names import site_page
from oceancast.variables import COLOUR, PHYSICS
from support.bulletins import FARMS, TODAY, YESTERDAY, Service, many_sites

NORTH = site_page("North pens")
PAGES = ("index.html", NORTH, "map.html#at=-43.1,148.6", "forecaster.html", "guide.html")


@pytest.fixture(scope="module")
def browser(program):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium"))
        yield browser
        browser.close()


class Phone:
    """A tab that notes each request and each fault."""

    def __init__(self, browser, **options):
        size = {"width": 360, "height": 740}
        self.page = browser.new_page(viewport=size, has_touch=True, timezone_id="UTC", **options)
        self.asked, self.faults = [], []
        self.page.on("request", lambda request: self.asked.append(request.url))
        self.page.on("pageerror", self.faults.append)
        self.page.on("console", lambda note: note.type == "error" and self.faults.append(note.text))

    def open(self, where, key="index.html"):
        self.root = where if isinstance(where, str) else Path(where.folder.url).as_uri()
        self.page.goto(f"{self.root}/{key}")
        assert self.page.evaluate("document.documentElement.scrollWidth") <= 360
        return self.page

    def tap(self, selector, across, down=0.5):
        target = self.page.locator(selector).first
        box = target.bounding_box()
        target.tap(position={"x": across * box["width"], "y": down * box["height"]}, force=True)


@pytest.fixture
def phone(browser, request):
    phone = Phone(browser, **getattr(request, "param", {}))
    yield phone
    phone.page.close()
    assert phone.faults == []
    assert [url for url in phone.asked if not url.startswith(phone.root)] == []


@pytest.fixture(scope="module")
def farms(tmp_path_factory):
    """Quiet sites among alerted ones, with both products, some runs after the first."""
    service = Service(tmp_path_factory.mktemp("farms"), chains=(PHYSICS, COLOUR))
    for back in (3, 2, 1):
        service.run(YESTERDAY - timedelta(back), bias=0.3, report=False)
    return service.run(report=False).run_colour()


def day(ahead):
    when = YESTERDAY + timedelta(ahead)
    return f"{when:%a} {when.day} {when:%b}"


@pytest.mark.parametrize(
    ("phone", "rules"),
    [({}, {}), ({"color_scheme": "dark"}, {"runOnly": ["color-contrast", "link-in-text-block"]})],
    indirect=["phone"],
    ids=["light", "dark"],
)
def test_every_page_passes_axe(phone, farms, rules):
    for key in PAGES:
        page = phone.open(farms, key)
        if key.startswith("map"):
            expect(page.locator("#point canvas")).to_be_visible()
        found = Axe().run(page, options={"resultTypes": ["violations"], "preload": False} | rules)
        assert found.violations_count == 0, f"{key}: {found.generate_report()}"


def test_the_first_screen_holds_every_site_and_leads_to_its_page(phone, farms):
    page = phone.open(farms)
    expect(page.locator(".line svg")).to_have_count(4)
    expect(page.locator(".line").last).to_be_in_viewport(ratio=1)
    phone.tap(".line", 0.8)
    expect(page.locator("h1")).to_have_text("North pens")
    expect(page.locator(".plot").first).to_be_in_viewport(ratio=1)
    expect(page.locator("tr.today").first).to_contain_text(day(1))


def test_the_chart_reads_out_by_touch_and_by_key(phone, farms):
    page = phone.open(farms, NORTH)
    readout = page.locator(".readout").first
    phone.tap(".u-over", 0.75)
    expect(readout).to_contain_text(f"{day(7)}, 7 days ahead 19.0 °C likely 18.7 to 19.4")
    expect(readout).to_contain_text("≥19 °C: 52%")
    phone.tap(".u-over", 0.25)
    expect(readout).to_contain_text(f"{day(-7)}, observed 18.2 °C")
    page.get_by_role("slider").first.press("End")
    expect(readout).to_contain_text(f"{day(45)}, 45 days ahead")
    expect(readout).to_contain_text("No better than normal")


def test_the_map_steps_through_every_lead_and_reads_any_point(phone, farms):
    page = phone.open(farms, "map.html")
    expect(page.locator(".land")).to_be_visible()
    expect(page.locator(".dot.warning")).to_have_count(1)
    phone.tap("#map", 0.9, 0.93)  # the sea is 15.25 degC there, and warms by 0.05 a day
    expect(page.locator("#point h2")).to_contain_text("44.13°S 149.38°E")
    expect(page.locator("#stamp")).to_have_text(f"{day(1)}, 1 day ahead15.3 °C")
    page.get_by_label("How far ahead").press("End")
    expect(page.locator("#stamp")).to_contain_text("45 days aheadNo better than normal17.5 °C")
    page.get_by_label("What to show").select_option(label="Chance of a heatwave")
    expect(page.locator("#stamp")).to_contain_text("75%")
    page.reload()
    expect(page.locator("#stamp")).to_contain_text("75%")
    page.get_by_label("What to show").select_option("chlor_a_anomaly")
    expect(page.locator("#stamp")).to_contain_text("1.6 times normal")
    expect(page.get_by_text("93% of the sea was not seen")).to_be_visible()
    page.locator("#map").press("Enter")
    expect(page.locator("#point h2")).to_have_text("No forecast there")


@pytest.mark.parametrize("phone", [{"java_script_enabled": False}], indirect=True)
def test_without_scripts_the_states_tables_and_pictures_show(phone, farms):
    states = phone.open(farms).locator(".line .state").all_inner_texts()
    assert states == ["Warning", "Watch", "Watch", "Not known", "No alert"]
    assert phone.open(farms, NORTH).locator("table").first.locator("tbody tr:visible").count() == 14
    assert phone.open(farms, "map.html").locator("img").first.bounding_box()["height"] > 300


def test_a_tab_that_is_left_open_expires(phone, farms):
    phone.page.clock.install(time=datetime.now(UTC))
    page = phone.open(farms)
    expect(page.locator("#expired")).to_be_hidden()
    page.clock.fast_forward(3 * 86_400_000)
    expect(page.locator("#expired")).to_be_in_viewport()
    expect(page.locator(".state.quiet")).to_have_count(0)
    expect(page.locator("[data-since]").first).to_have_text("4 days")


def test_a_first_run_with_no_alert_and_no_grid(phone, tmp_path):
    service = Service(tmp_path, FARMS[:1], grid=False).run()
    expect(phone.open(service).locator(".state")).to_have_text("No alert")
    expect(phone.page.locator(".notice")).to_have_count(0)
    expect(phone.open(service, "forecaster.html").get_by_text("the first forecast")).to_be_visible()
    expect(phone.open(service, "map.html").locator(".dot.quiet")).to_be_visible()
    expect(phone.page.get_by_label("How far ahead")).to_be_hidden()


def test_overdue_input_and_a_failed_cycle_head_every_page(phone, tmp_path):
    service = Service(tmp_path).run(TODAY - timedelta(9)).end_cycle(failure="/secret/path broke")
    for key in PAGES[:3]:
        page = phone.open(service, key)
        expect(page.get_by_text("Out of date.")).to_be_in_viewport()
        expect(page.get_by_text("The last update went wrong.")).to_be_in_viewport()
        assert "No alert" not in page.inner_text("body")
    problems = phone.open(service, "forecaster.html").locator(".notice").all_inner_texts()
    assert len(problems) == 2
    assert "secret" not in phone.page.content()


def test_a_simulated_replay_says_so_however_far_one_scrolls(phone, tmp_path):
    service = Service(tmp_path, grid=False, simulated=True).run(as_of=YESTERDAY)
    page = phone.open(service, NORTH)
    page.locator("footer").scroll_into_view_if_needed()
    for word in ("SIMULATED", "REPLAY"):
        expect(page.locator(".ribbons").get_by_text(word)).to_be_in_viewport()


def test_search_reaches_every_site_and_names_stay_text(phone, tmp_path):
    odd = {"name": "Île </script><img src=x onerror=alert(1)>" + "x" * 50, "lat": -44, "lon": 149}
    service = Service(tmp_path, [*many_sites(130), odd], grid=False).run()
    page = phone.open(service)
    expect(page.locator("#sites .line")).to_have_count(100)
    assert sum(Path(url[7:].split("?")[0]).stat().st_size for url in phone.asked) < 300_000
    search = page.get_by_label("Find a site")
    search.fill("lease 12")
    expect(page.get_by_role("status")).to_have_text("12 sites match.")
    search.fill("")
    page.get_by_role("button", name="110 no alert").click()
    page.get_by_role("button", name="Show more").click()
    expect(page.locator("#sites .line.quiet")).to_have_count(110)
    search.fill("ile")
    expect(page.locator("#sites a")).to_have_text(odd["name"])
    search.press("Enter")
    expect(page.locator("h1")).to_have_text(odd["name"])
    expect(phone.open(service, "map.html").locator(".dot")).to_have_count(131)
    expect(phone.open(service, "all-sites.html").locator("#sites .line")).to_have_count(131)


def test_it_is_served_from_a_bucket_with_named_downloads(phone, bucket):
    import s3fs

    Service(bucket).run()
    name = bucket.removeprefix("s3://")
    public = {"Effect": "Allow", "Principal": "*", "Action": "s3:GetObject"}
    statement = public | {"Resource": f"arn:aws:s3:::{name}/products/*"}
    policy = json.dumps({"Version": "2012-10-17", "Statement": [statement]})
    s3fs.S3FileSystem(skip_instance_cache=True).call_s3(
        "put_bucket_policy", Bucket=name, Policy=policy
    )

    page = phone.open(f"{os.environ['AWS_ENDPOINT_URL']}/{name}/products/test")
    page.get_by_role("link", name="North pens").click()
    with page.expect_download() as saved:
        page.get_by_text("Download the forecast").click()
    assert saved.value.suggested_filename == f"test-north-pens-sst-forecast-{YESTERDAY}.csv"
    page.get_by_text("See it on the map").click()
    expect(page.locator("#point canvas")).to_be_visible()
