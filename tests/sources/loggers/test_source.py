"""Logger files in, daily means in the archive out."""

from datetime import date
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest

from oceancast.errors import InputError, SourceError
from oceancast.ingest.updating import ingest
from oceancast.sources.base import open_source
from oceancast.storage.archive import Archive
from oceancast.storage.quarantine import describe
from oceancast.storage.store import Store
from oceancast.variables import PHYSICS
from support import regions


def hourly(first, last, degc=0.0):
    """On the nth of a month, the water's mean is 10 + n/10 degC."""
    hours = pd.date_range(first, f"{last} 23:00", freq="h")
    return pd.Series(10 + hours.day / 10 + 0.1 * np.sin(hours.hour * np.pi / 6) + degc, hours)


def hobo(readings):
    table = readings.round(3).rename_axis("Date Time, GMT+00:00").rename("Temp, °C (LGR S/N: 1)")
    return "Plot Title: 1\n" + table.reset_index().rename_axis("#").to_csv()


def means(first, last):
    return {f"05-{day:02}": round(10 + day / 10, 2) for day in range(first, last + 1)}


class Farm:
    def __init__(self, folder):
        self.folder, self.files = folder, folder / "loggers"
        self.files.mkdir()
        days = pd.date_range("2020-01-01", periods=800, name="time")
        pd.DataFrame({"sst": 12 + np.sin(np.arange(800))}, days).to_csv(folder / "sea.csv")

    def archive(self, *sites):
        sites = [{"name": "Pens", "logger": [str(self.files)]} | site for site in sites or [{}]]
        physics = {"source": "files", "paths": [str(self.folder / "sea.csv")]}
        region = regions.region(self.folder / "store", physics=physics, sites=sites)
        return Archive(region, PHYSICS, "loggers")

    def write(self, name, readings):
        (self.files / name).write_text(hobo(readings))

    def ingest(self, *sites, today=regions.TODAY):
        """Return each site's archived days."""
        archive = self.archive(*sites)
        ingest(archive.region, PHYSICS, today)
        held = archive.newest()
        table = held.read("thetao", held.times).to_pandas().astype(float).round(2)
        return {site: table[site].dropna().rename("{:%m-%d}".format).to_dict() for site in table}

    def quarantine(self, *sites):
        return "\n".join(describe(self.archive(*sites)))


@pytest.fixture
def farm(tmp_path, monkeypatch):
    monkeypatch.setattr("oceancast.ingest.gate.keep_docs", lambda *_: None)
    return Farm(tmp_path)


def test_deployments_are_joined_without_their_air_and_outlive_their_files(farm):
    first, second = hourly("2021-05-01", "2021-05-16"), hourly("2021-05-14", "2021-05-30")
    first.iloc[:24] = first.iloc[-30:] = second.iloc[:9] = 22
    farm.write("first.csv", first)
    assert farm.ingest()["Pens"].keys() == means(2, 15).keys()

    farm.write("second.csv", second)
    (farm.files / "broken.csv").write_text("")
    assert farm.ingest()["Pens"] == pytest.approx(means(2, 30), abs=0.02)
    assert "broken.csv: the file is empty" in farm.quarantine()

    for path in farm.files.iterdir():
        path.unlink()
    assert farm.ingest()["Pens"].keys() == means(2, 30).keys()
    assert "no file matches it" in farm.quarantine()


def test_a_file_that_rolls_on_loses_nothing_and_one_that_is_edited_withdraws_its_days(farm):
    farm.write("latest.csv", hourly("2021-05-01", "2021-05-07"))
    assert farm.ingest(today=date(2021, 5, 7)) == {"Pens": means(1, 6)}  # today has not ended
    farm.write("latest.csv", hourly("2021-05-05", "2021-05-11"))
    assert farm.ingest() == {"Pens": means(1, 11)}
    farm.write("latest.csv", hourly("2021-05-05", "2021-05-09"))
    assert farm.ingest() == {"Pens": means(1, 9)}
    before = farm.archive().head()
    farm.ingest()
    assert farm.archive().head() == before


def test_each_depth_of_a_string_is_a_site_and_depths_are_never_spliced(farm):
    levels = {5: hourly("2021-05-01", "2021-05-05"), 15: hourly("2021-05-01", "2021-05-09", -4)}
    table = pd.concat(levels, names=["depth", "time"]).rename("temp").reset_index()
    rows = [table.assign(station="Pens"), table.assign(station="Reef", temp=table["temp"] + 9)]
    pd.concat(rows).to_csv(farm.files / "string.csv", index=False)
    deep = {day: round(degc - 4, 2) for day, degc in means(1, 9).items()}
    assert farm.ingest({}, {"name": "Pens 15 m", "depth_m": 15}) == {
        "Pens": means(1, 5),
        "Pens 15 m": deep,
    }
    assert farm.ingest({}, {"name": "Pens 15 m", "depth_m": 5})["Pens 15 m"] == means(1, 5)

    for site, fault in (({"depth_m": 10}, "one of: 5, 15"), ({"name": "Bay"}, "has Pens, Reef")):
        with pytest.raises(InputError, match=fault):
            open_source(farm.archive(site), regions.TODAY).check()


def test_files_that_disagree_are_named_and_their_days_left_out(farm):
    farm.write("shallow.csv", hourly("2021-05-01", "2021-05-10"))
    farm.write("deep.csv", hourly("2021-05-08", "2021-05-10", -3))
    assert farm.ingest() == {"Pens": means(1, 7)}
    assert "deep.csv: it differs by over 1 °C from another file" in farm.quarantine()


def test_days_are_those_of_the_sites_time_zone(farm):
    readings = hourly("2021-05-01", "2021-05-06")
    farm.write("utc.csv", readings.shift(-10, freq="h"))
    assert farm.ingest({"timezone": "Australia/Hobart"}) == {"Pens": means(1, 6)}


@pytest.mark.parametrize(("days", "held"), [(13, 0), (14, 13)])
def test_a_logger_is_taken_for_stuck_only_after_two_weeks(farm, days, held):
    values = np.r_[12 + np.sin(np.arange(300)), np.full(days, 12.5)][:, None].astype("f4")
    source = open_source(farm.archive(), regions.TODAY)
    assert np.count_nonzero(source.flag_readings(values, np.zeros(values.shape, bool))) == held


def test_files_are_picked_up_from_a_bucket_and_its_outage_holds_up_no_other_site(
    farm, bucket, monkeypatch
):
    Store(bucket).write("pens/first.csv", hobo(hourly("2021-05-01", "2021-05-05")).encode())
    Store(bucket).write("pens/notes.docx", b"not readings")
    assert farm.ingest({"logger": f"{bucket}/pens"}) == {"Pens": means(1, 5)}
    Store(bucket).write("pens/second.csv", hobo(hourly("2021-05-06", "2021-05-08")).encode())
    assert farm.ingest({"logger": f"{bucket}/pens/*.csv"}) == {"Pens": means(1, 8)}
    assert farm.quarantine() == ""

    farm.write("reef.csv", hourly("2021-05-01", "2021-05-03"))
    with Store(bucket).reach("") as (filesystem, _):
        monkeypatch.setattr(filesystem, "glob", Mock(side_effect=ConnectionResetError))
    with pytest.raises(SourceError, match="logger of Pens is out of reach"):
        farm.ingest({"logger": f"{bucket}/pens/*.csv"}, {"name": "Reef"})
    assert farm.archive().newest().space.indexes["site"].tolist() == ["Pens", "Reef"]


def test_doctor_says_when_a_logger_is_late(farm):
    farm.write("pens.csv", hourly("2021-05-01", "2021-05-05"))
    fresh, late = (open_source(farm.archive(), date(2021, 5, day)).check() for day in (9, 10))
    assert fresh == "Pens has 5 days in 1 file(s), 2021-05-01 to 2021-05-05"
    assert late == f"{fresh}, and is 5 days late"


@pytest.mark.parametrize(
    ("name", "found"),
    [
        ("hobo_10755220", "142 days in 1 file(s), 2019-05-31 to 2019-10-19"),
        ("hobo_connect_22058696", "3 days in 1 file(s), 2024-10-26 to 2024-10-28"),
        ("aquameasure_670364", "to 2019-10-19"),
        ("vemco_547109", "2019-05-31 to 2019-10-19"),
    ],
)
def test_doctor_reads_real_exports(farm, data, name, found):
    archive = farm.archive({"logger": str(data / f"loggers/exports/{name}.csv")})
    assert found in open_source(archive, regions.TODAY).check()
