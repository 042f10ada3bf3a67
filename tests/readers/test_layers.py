"""One level is read, and no other stands in for it."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from oceancast.errors import InputError
from support.records import BAD, BAD_DAYS, CUBE, DAYS, SST, TABLE, assert_reads


def levels(dim, values, top, **attrs):
    cube = xr.concat([CUBE - 4 * (n != top) for n in range(2)], dim).transpose("time", ...)
    return cube if values is None else cube.assign_coords({dim: (dim, values, attrs)})


LEVELS = {
    "downward": levels("depth", [1.0, 30.0], 0),
    "upward": levels("depth", [30.0, 1.0], 1, units="m"),
    "negative": levels("z", [-30.0, -1.0], 1, positive="up"),
    "centimetres": levels("z_t", [100.0, 3000.0], 0, units="centimeters", positive="down"),
    "pressure": levels("pres", [30.0, 1.0], 1, units="dbar", axis="Z"),
    "sigma": levels("s", [-0.8, -0.2], 1, standard_name="ocean_sigma_coordinate"),
    "bare s_rho": levels("s_rho", None, 1),
    "numbered from the floor": levels("k", [1, 2], 1, axis="Z", positive="up"),
}


@pytest.mark.parametrize("axis", LEVELS)
def test_the_top_level_is_the_default(read, axis):
    assert_reads(read(LEVELS[axis]), CUBE.sst)


@pytest.mark.parametrize("axis", list(LEVELS)[:5])
def test_a_depth_takes_the_nearest_level(read, axis):
    assert_reads(read(LEVELS[axis], depth_m=25), CUBE.sst - 4)


@pytest.mark.parametrize(
    ("content", "message"),
    [(LEVELS["upward"], "It has 1, 30 m"), (LEVELS["sigma"], "not depths"), (TABLE, "no depths")],
)
def test_a_depth_that_is_not_there(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content, depth_m=200)


@pytest.mark.parametrize("deep", [5.5, 15, -15, "15 m"])
@pytest.mark.parametrize("dead", ["absent", "blank", "999"])
def test_a_dead_sensor_is_a_gap(read, deep, dead):
    top = TABLE.assign(depth=5, sst=np.where(BAD, 999 if dead == "999" else np.nan, SST))
    table = pd.concat([TABLE.assign(depth=deep, sst=SST - 4), top[~BAD | (dead != "absent")]])
    assert_reads(read(table), np.where(BAD, np.nan, SST))
    assert_reads(read(table, depth_m=15 if deep != 5.5 else deep), SST - 4)


def test_a_file_of_only_a_deeper_level_is_not_spliced_in(read):
    deep = TABLE.assign(depth=15, sst=SST - 4)
    assert_reads(read(TABLE.assign(depth=5)[:20], deep), SST[:20], DAYS[:20])
    cube = LEVELS["downward"]
    assert_reads(read(cube.isel(depth=[1]), cube.isel(depth=0)), CUBE.sst)


@pytest.mark.parametrize("depth", [5 + np.sin(np.arange(40)), np.repeat([1.0, 0.6], 20)])
def test_one_sensor_whose_depth_wanders(read, depth):
    assert_reads(read(TABLE.assign(depth=depth)), SST)
    assert_reads(read(pd.concat([TABLE.assign(depth=depth), TABLE.assign(depth=20, sst=9)])), SST)


@pytest.mark.parametrize("heading", ["Depth (ft)", "depth_m", "sensor_depth_at_low_tide_m"])
def test_levels_that_report_at_different_hours(read, heading):
    deep = TABLE.assign(date=DAYS + pd.Timedelta("1h"), sst=9, **{heading: 30})
    assert_reads(read(pd.concat([TABLE.assign(**{heading: 3}), deep])), SST)


def test_each_site_has_its_own_top_sensor(read):
    rows = [("a", -3, np.nan), ("a", 1, SST), ("a", 9, 0), ("b", 9, SST - 1), ("b", 20, 0)]
    table = pd.concat([TABLE.assign(site=s, depth=depth, sst=sst) for s, depth, sst in rows])
    assert_reads(read(table), np.c_[SST, SST - 1])


def test_a_mooring_whose_top_level_holds_only_the_wind(read):
    values = np.c_[SST * np.nan, SST, SST - 4]
    depth = (("TIME", "DEPTH"), np.tile([0.0, 1, 30], (40, 1)), {"units": "m"})
    mooring = xr.Dataset({"TEMP": (("TIME", "DEPTH"), values), "DEPH": depth}, {"TIME": DAYS})
    assert_reads(read(mooring, name="TEMP"), SST)
    logged = mooring.assign_coords(LATITUDE=5 + SST / 1e4, LONGITUDE=7 + SST / 1e4)
    assert_reads(read(logged, name="TEMP"), SST)


def test_era5_s_versions_join(read):
    cube = xr.concat([CUBE.where(~BAD_DAYS), CUBE + 1 * ~BAD_DAYS], pd.Index([1, 5], name="expver"))
    assert_reads(read(cube), CUBE.sst)


def test_a_member_must_be_chosen(read):
    cube = levels("realization", [1, 2], 1)
    with pytest.raises(InputError, match="--select realization=1"):
        read(cube)
    assert_reads(read(cube, select={"realization": 2}), CUBE.sst)


@pytest.mark.parametrize(
    "name",
    [
        lambda cube, n: cube.assign_coords(number=n),
        lambda cube, n: cube.expand_dims(realization=[n]),
        lambda cube, n: cube.assign_attrs(variant_label=f"r{n}i1p1f1"),
    ],
)
def test_a_longer_member_is_no_revision_of_another(read, name):
    shorter = CUBE.isel(time=slice(-3))
    with pytest.raises(InputError, match="Give one member's files"):
        read(name(shorter + 1, 1), name(CUBE, 2))
    assert_reads(read(name(shorter + 1, 2), name(CUBE, 2)), CUBE.sst)
