"""Files as people have them give the archive that a clean file gives."""

import shutil
from datetime import date

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from oceancast.demo.files import write_nasa
from oceancast.demo.sea import Sea
from oceancast.errors import ConfigError, InputError
from oceancast.ingest.updating import ingest
from oceancast.operations.checkup import checks
from oceancast.readers import read_inputs
from oceancast.sources.base import open_source
from oceancast.sources.places import MOST_CELLS
from oceancast.steps import Step
from oceancast.storage.quarantine import load_quarantine
from support import regions
from support.regions import TODAY, archive, archived, ledger

CLEAN = (
    Sea((179, -20, 181, -19), date(2020, 1, 1), date(2020, 2, 20)).physics()[["thetao"]].round(2)
)
CLEAN.thetao.attrs["units"] = "degC"
BOX = [179.5, -20, -179.5, -19]
SITES = pd.DataFrame(
    {
        "time": np.repeat(CLEAN.time.values, 2),
        "site": ["Île Nord", "South"] * 51,
        "sst": CLEAN.thetao[:, 0, -2:].values.ravel().astype(float).round(2),
    }
)


def ingested(folder, chain="physics", store=None, today=TODAY, **top):
    source = {"source": "files", "paths": [str(folder / "in*")]}
    region = regions.region(store or folder / "store", **{chain: source}, **top)
    ingest(region, region.chains[0], today)
    return region


def fetched(folder, **top):
    """What the source hands to the gate."""
    source = {"source": "files", "paths": [str(folder / "in*")]}
    files = open_source(archive(regions.region(folder / "store", physics=source, **top)), TODAY)
    (batch,) = files.fetch(next(files.offered()))
    return batch.fields[0].values


def kelvin(sea):
    return sea.assign(thetao=(sea.thetao + 273.15).assign_attrs(units="K"))


def packed(sea):
    sea = sea.copy(deep=True)
    sea.thetao.encoding = {
        "dtype": "int16",
        "scale_factor": 0.01,
        "add_offset": 20,
        "_FillValue": -32767,
    }
    return sea


CUBES = {
    "long names": lambda x: x.rename(lat="latitude", lon="Longitude", thetao="analysed_sst"),
    "axes swapped": lambda x: x.transpose("lon", "lat", "time"),
    "north first": lambda x: x.sortby("lat", ascending=False),
    "-180 to 180": lambda x: x.assign_coords(lon=(x.lon + 180) % 360 - 180).sortby("lon"),
    "float32 axes": lambda x: x.assign_coords(lat=x.lat.astype("f4"), lon=x.lon.astype("f4")),
    "kelvin": kelvin,
    "kelvin, unlabelled": lambda x: kelvin(x).drop_attrs(),
    "packed": packed,
    "noon": lambda x: x.assign_coords(time=x.time + np.timedelta64(12, "h")),
    "depths": lambda x: xr.concat([x - 5, x], pd.Index([10.0, 0.5], name="depth")),
    "ERDDAP": lambda x: x.rename(thetao="sst").expand_dims(altitude=[0.0], axis=1),
    "undeclared fill": lambda x: x.fillna(-999),
    "time reversed": lambda x: x.sortby("time", ascending=False),
}


@pytest.mark.parametrize("saved", CUBES)
def test_a_cube_as_saved(tmp_path, saved):
    CUBES[saved](CLEAN).to_netcdf(tmp_path / "in.nc")
    expected = CLEAN.sel(lon=slice(179.49, 180.51))
    xr.testing.assert_allclose(fetched(tmp_path, bbox=BOX), expected.thetao, atol=1e-4)


TABLES = {
    "semicolons and decimal commas": lambda x: x.to_csv(sep=";", decimal=",", index=False).encode(
        "cp1252"
    ),
    "tabs in UTF-16": lambda x: x.to_csv(sep="\t", index=False).encode("utf-16"),
    "day first": lambda x: x.to_csv(date_format="%d/%m/%Y", index=False).encode("utf-8-sig"),
    "a site spelt two ways": lambda x: x.to_csv(index=False).replace("South", "SOUTH.", 3).encode(),
    "capitals": lambda x: x.rename(columns=str.upper).to_csv(index=False).encode(),
    "title and blank rows": lambda x: (
        "Logger export\n\n" + x.to_csv(index=False).replace("\n", "\r\n\r\n")
    ).encode(),
    "shuffled and repeated": lambda x: (
        pd.concat([x, x[:5]]).sample(frac=1, random_state=0).to_csv(index=False).encode()
    ),
}


@pytest.mark.parametrize("saved", TABLES)
def test_a_table_as_saved(tmp_path, saved):
    (tmp_path / "in.csv").write_bytes(TABLES[saved](SITES))
    expected = SITES.set_index(["time", "site"]).sst.to_xarray()
    np.testing.assert_allclose(
        fetched(tmp_path).sel(site=expected.site.values), expected, atol=1e-5
    )


def netcdf(sea):
    return bytes(sea.to_netcdf(engine="netcdf4"))


BROKEN = {
    "is empty": lambda: b"",
    "cannot be read": lambda: netcdf(CLEAN)[:9000],
    "workbook": lambda: b"PK\x03\x04" + bytes(100),
    "web page": lambda: b"<!DOCTYPE html><p>Sign in",
    "Choose from: height": lambda: netcdf(CLEAN.rename(thetao="height")),
    "is in 'm s-1'": lambda: netcdf(CLEAN.assign(thetao=CLEAN.thetao.assign_attrs(units="m s-1"))),
    "at least 4": lambda: netcdf(CLEAN.isel(time=[0])),
    "holds no values": lambda: netcdf(CLEAN * np.nan),
    "physical range": lambda: netcdf(CLEAN.copy(data={"thetao": CLEAN.thetao.values + 60})),
    "is monthly": lambda: netcdf(
        CLEAN.assign_coords(time=pd.date_range("2000", periods=51, freq="MS"))
    ),
    "is weekly": lambda: netcdf(
        CLEAN.assign_coords(time=pd.date_range("2000", periods=51, freq="7D"))
    ),
    "the limit": lambda: netcdf(
        CLEAN.isel(time=slice(4)).interp(lat=np.linspace(-20, -19, 100), lon=np.linspace(179, 181))
    ),
}


@pytest.mark.parametrize("message", BROKEN)
def test_a_broken_file_is_named_and_nothing_is_written(tmp_path, monkeypatch, message):
    monkeypatch.setitem(MOST_CELLS, Step.DAY, 4000)
    (tmp_path / "in.nc").write_bytes(BROKEN[message]())
    with pytest.raises(InputError, match=message):
        ingested(tmp_path)
    assert not (tmp_path / "store").exists()


@pytest.mark.parametrize("unlimited", [[], ["time"]])
@pytest.mark.parametrize(
    ("form", "lost"), [("CLASSIC", 8), ("64BIT_OFFSET", 8), ("CLASSIC", 9000), ("64BIT_DATA", 9000)]
)
def test_a_version_3_file_that_is_cut_short_is_not_read_as_zeros(tmp_path, form, lost, unlimited):
    path = tmp_path / "in.nc"
    CLEAN.to_netcdf(path, format=f"NETCDF3_{form}", engine="netcdf4", unlimited_dims=unlimited)
    xr.testing.assert_allclose(read_inputs([path]), CLEAN)
    path.write_bytes(path.read_bytes()[:-lost])
    with pytest.raises(InputError, match="cut short"):
        read_inputs([path])


@pytest.mark.parametrize("suffix", ["nc", "zarr"])
def test_the_commands_mask_a_stray_value_and_refuse_a_wrong_scale(tmp_path, suffix):
    def read(sea, name):
        path = tmp_path / f"{name}.{suffix}"
        sea.to_netcdf(path) if suffix == "nc" else sea.to_zarr(path, consolidated=False)
        return read_inputs([path]).load()

    day = CLEAN.time != CLEAN.time[7]
    xr.testing.assert_allclose(read(CLEAN.where(day, 999), "stray"), CLEAN.where(day))
    with pytest.raises(InputError, match="Most of thetao lies outside -3 to 45 °C"):
        read(CLEAN.copy(data={"thetao": 100 * CLEAN.thetao.values}), "scaled")


def test_dates_that_could_be_either_way_round_are_refused(tmp_path):
    (tmp_path / "in.csv").write_text(
        "date,sst\n01/02/2020,15\n03/05/2020,16\n06/07/2020,17\n08/11/2020,15\n"
    )
    with pytest.raises(InputError, match="YYYY-MM-DD"):
        ingested(tmp_path)


def test_files_may_overlap_leave_holes_and_arrive_in_any_order(tmp_path, bucket):
    for name, days in (("in_b", slice(20, 40)), ("in_c", slice(35, None)), ("in_a", slice(15))):
        CLEAN.isel(time=days).to_netcdf(tmp_path / f"{name}.nc")
        region = ingested(tmp_path, store=bucket)
    expected = CLEAN.where(~CLEAN.time.isin(CLEAN.time[15:20]))
    xr.testing.assert_allclose(archived(region), expected)

    head = archive(region).head()
    (tmp_path / "in_b.nc").touch()
    assert archive(ingested(tmp_path, store=bucket)).head() == head


def test_a_day_is_read_once_it_has_ended(tmp_path):
    CLEAN.assign_coords(time=pd.date_range(end="2027-01-14", periods=51)).to_netcdf(
        tmp_path / "in.nc"
    )
    assert archived(ingested(tmp_path)).indexes["time"][-1].date() == date(2027, 1, 3)
    region = ingested(tmp_path, today=date(2027, 1, 7))
    assert archived(region).indexes["time"][-1].date() == date(2027, 1, 6)


def test_a_table_may_gain_a_site(tmp_path):
    SITES[SITES.site != "South"].to_csv(tmp_path / "in.csv", index=False)
    ingested(tmp_path)
    SITES.to_csv(tmp_path / "in.csv", index=False)
    expected = SITES.set_index(["time", "site"]).sst.to_xarray()
    np.testing.assert_allclose(
        archived(ingested(tmp_path)).thetao.sel(site=expected.site.values), expected, atol=1e-5
    )


def damaged_chunk():
    checked = {"thetao": {"fletcher32": True, "chunksizes": CLEAN.thetao.shape}}
    content, row = bytes(CLEAN.to_netcdf(encoding=checked)), CLEAN.thetao.values[40, 0].tobytes()
    assert row in content
    return content.replace(row, bytes(len(row)))


UNUSABLE = {
    "is empty": BROKEN["is empty"],
    "is in 'm s-1'": BROKEN["is in 'm s-1'"],
    "cannot be read": damaged_chunk,
    "unlike the": lambda: netcdf(CLEAN.isel(time=slice(30, 35)).coarsen(lat=2, lon=2).mean()),
}


def test_unusable_files_are_quarantined_and_the_others_are_read(tmp_path):
    CLEAN.isel(time=slice(30)).to_netcdf(tmp_path / "in_a.nc")
    paths = {fault: tmp_path / f"in_bad_{at}.nc" for at, fault in enumerate(UNUSABLE)}
    paths["is empty"].touch()  # which meets the very first run
    ingested(tmp_path)
    CLEAN.isel(time=slice(30, None)).to_netcdf(tmp_path / "in_b.nc")
    for fault, path in paths.items():
        path.write_bytes(UNUSABLE[fault]())
    for _ in range(2):
        region = ingested(tmp_path)
        xr.testing.assert_allclose(archived(region), CLEAN)
        unreadable = load_quarantine(archive(region)).unreadable
        assert [fault for fault in paths if fault in unreadable[str(paths[fault])]] == list(paths)
    for path in paths.values():
        path.unlink()
    assert not load_quarantine(archive(ingested(tmp_path))).unreadable


def test_a_site_keeps_its_past_while_its_file_is_unreadable(tmp_path):
    north, south = (SITES[SITES.site == name] for name in SITES.site.unique())
    north[:-1].to_csv(tmp_path / "in_north.csv", index=False)
    south.to_csv(tmp_path / "in_south.csv", index=False)
    ingested(tmp_path)
    north.to_csv(tmp_path / "in_north.csv", index=False)
    (tmp_path / "in_south.csv").write_text("<html>")
    assert archived(ingested(tmp_path)).thetao.count("time").values.tolist() == [51, 51]


@pytest.mark.parametrize("sites", [["South"], ["South", "Île Nord"]])
def test_a_value_taken_out_of_its_file_leaves_the_archive(tmp_path, sites):
    table = SITES[SITES.site.isin(sites)]
    table.to_csv(tmp_path / "in.csv", index=False)
    ingested(tmp_path)
    blanked, deleted = ((table.site == "South") & (table.time == f"2020-02-{d}") for d in (10, 20))
    mended = table.assign(sst=table.sst.mask(blanked))[~deleted]
    mended.to_csv(tmp_path / "in.csv", index=False)
    found = archived(ingested(tmp_path)).thetao.to_series().dropna()
    assert set(found.index) == set(mended.dropna().set_index(["time", "site"]).index)


def test_a_map_taken_out_of_its_file_leaves_the_archive(tmp_path):
    CLEAN.to_netcdf(tmp_path / "in.nc")
    ingested(tmp_path)
    mended = CLEAN.where(CLEAN.time != CLEAN.time[20]).drop_isel(time=30)
    mended.to_netcdf(tmp_path / "in.nc")
    xr.testing.assert_allclose(archived(ingested(tmp_path)), mended.reindex_like(CLEAN))


def test_doctor_refuses_what_a_run_would(tmp_path):
    CLEAN.to_netcdf(tmp_path / "in.nc")
    tables = {
        "physics": {"source": "files", "paths": [str(tmp_path / "in.nc")]},
        "sites": [{"name": "Pens", "lat": 19.5, "lon": 180}],
        "operations": {"heartbeat_url_env": "BEAT_URL"},
    }
    found = dict(checks(regions.region(tmp_path / "store", **tables), tmp_path))
    with pytest.raises(ConfigError, match=r"'Pens' is 4\d+ km from the nearest sea cell"):
        found["physics from files"]()
    with pytest.raises(ConfigError, match="Set BEAT_URL"):
        found["heartbeat"]()


def test_a_file_that_holds_only_the_latest_days_withdraws_nothing(tmp_path):
    for days in (slice(30), slice(20, None)):
        CLEAN.isel(time=days).to_netcdf(tmp_path / "in.nc")
        region = ingested(tmp_path)
    xr.testing.assert_allclose(archived(region), CLEAN)


def test_a_cut_list_of_read_files_is_rebuilt(tmp_path):
    CLEAN.isel(time=slice(30)).to_netcdf(tmp_path / "in.nc")
    ingested(tmp_path)
    (cache,) = (tmp_path / "store/state/test/files").iterdir()
    cache.write_bytes(cache.read_bytes()[:20])
    CLEAN.to_netcdf(tmp_path / "in.nc")
    xr.testing.assert_allclose(archived(ingested(tmp_path)), CLEAN)


def test_nasa_names_old_and_new_and_refined_over_near_real_time(tmp_path):
    colour = Sea((10, 40, 11, 41), date(2020, 1, 1), date(2020, 6, 1)).colour()
    write_nasa(colour, tmp_path / "in", ["chlor_a"])
    write_nasa(colour * 2, tmp_path / "nrt", ["chlor_a"])
    january, *_, may = sorted((tmp_path / "in").iterdir())
    spilled = {
        "time_coverage_start": "2019-12-31T23:40:00Z",
        "time_coverage_end": "2020-02-01T02:00:00Z",
    }
    xr.load_dataset(january).assign_attrs(spilled).to_netcdf(
        tmp_path / "in/A20200012020031.L3m_MO_CHL_chlor_a_4km.nc"
    )
    january.unlink()
    may.unlink()
    for path in (tmp_path / "nrt").iterdir():
        shutil.copy(path, tmp_path / "in" / path.name.replace(".nc", ".NRT.nc"))
    region = ingested(tmp_path, "colour")
    np.testing.assert_allclose(
        archived(region).chlor_a, colour.chlor_a * np.array([1, 1, 1, 1, 2])[:, None, None]
    )
    assert ledger(region, "provisional").chlor_a.tolist() == [False] * 4 + [True]


def test_packed_nasa_files_keep_their_values_and_lose_bad_sst(data):
    poc, sst = (
        next((data / "colour/nasa_samples").glob(f"*_{name}.nc")) for name in ("poc", "sst")
    )
    assert read_inputs([poc]).poc.count() == xr.load_dataset(poc).poc.count() > 0
    given = xr.load_dataset(sst)
    assert read_inputs([sst]).sst.count() == given.sst.where(~(given.qual_sst > 1)).count()


def test_real_grids_that_differ_by_rounding_are_one_grid(data):
    folder = data / "physics/copernicus_samples"
    record = read_inputs(
        [folder / "cabo_verde_my_2021_06.nc", *folder.glob("cabo_verde_anfc_thetao*")],
        {"thetao": "thetao"},
    )
    assert int(record.thetao[0].count()) == pytest.approx(int(record.thetao[-1].count()), rel=0.02)
