"""Providers' tables and workbooks, and files whose axes have other names."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from oceancast.errors import InputError
from oceancast.readers import ReadOptions, read_inputs
from support.records import BAD, CUBE, DAYS, SST, TABLE, assert_reads


def rows(form, values=SST):
    return "".join(f"{day:{form}}\n".format(x) for day, x in zip(DAYS, values, strict=True))


TABLES = {
    "ERDDAP": "time,zlev,latitude,longitude,sst,ice\nUTC,m,degrees_north,degrees_east,K,1e-3\n"
    + rows("%FT12:00:00Z,0.0,10.1,120.1,{:.2f},NaN", SST + 273.15),
    "ERDDAP's csvp": "time (UTC),sst (degree_C)\n" + rows("%FT12:00:00Z,{}"),
    "NDBC": "#YY  MM DD hh mm WDIR  SST\n#yr  mo dy hr mn degT degC\n"
    + rows("%Y %m %d 12 00  MM {:5}"),
    "Coral Reef Watch": "Name:\nReef, north\n \nMonthly Mean:\n1 2 3 4 5 6 7 8 9 10 11 12\n \n"
    "First Valid Date:\n1985 25 03\n \nYYYY MM DD SST_MIN SST 90th_HS>0\n"
    + rows("%Y %m %d 1.0 {}    0.0"),
    "a wordy title": "Daily sea temperature at the pier\nYYYY MM DD SST\n" + rows("%Y %m %d {}"),
    "HOBO": '"Plot Title: reef"\n"#","Date Time, GMT+10:00","SST, °C (LGR S/N: 1, SEN S/N: 1)",'
    '"Stopped (LGR S/N: 1)"\n' + rows("1,%m/%d/%y 12:00:00 PM,{},"),
    "Campbell": "TOA5,pier,CR1000\nTIMESTAMP,RECORD,sst\nTS,RN,Deg C\n,,Avg\n" + rows("%F %T,7,{}"),
    "facts above the header": "Site,Reef\nLatitude,44.5\n\ndate,sst\n" + rows("%F,{}"),
    "a header in a comment": "# made in 2020, by hand\n# date,sst\n" + rows("%F,{}"),
    "an index": TABLE.to_csv(),
    "commas in dates and numbers": "date\tsst\n" + rows("%d/%m/%Y, 12:00\t{}").replace(".", ","),
    "a comma in a date": "date;sst\n" + rows("%b %d, %Y;{}").replace(".", ","),
    "a row of widths": "agency\tdatetime\tsst\n5s\t20d\t14n\n" + rows("USGS\t%F\t{}"),
    "HOBO's own time column": 'Date,"Time, GMT+02:00","SST, (*C)"\n'
    + rows("%F,03:00:00 AM,{}", SST - 1)
    + rows("%F,03:00:00 PM,{}", SST + 1),
    "single letters": "Y,M,D,sst\n" + rows("%Y,%m,%d,{}"),
    "a count of days": "time (days since 2003-12-31),sst\n" + rows("%j,{}"),
    "hemispheres": "date,lat,lon,sst\n" + rows("%F,43.1°S,147.6 E,{}"),
    "a typographic minus": "date,x,sst\n" + rows("%F,\N{MINUS SIGN}1,{}"),
}


@pytest.mark.parametrize("table", TABLES)
def test_a_table(read, table):
    assert_reads(read(TABLES[table]), SST)


def test_ndbc_s_yearly_files_are_one_buoy(tmp_path):
    for year, part in ((2003, TABLE[:20]), (2004, TABLE[20:])):
        part.to_csv(tmp_path / f"44013h{year}.csv", index=False)
    assert_reads(read_inputs(tmp_path).sst.sel(site="44013"), SST)


def test_a_formula_s_error_is_a_gap(read):
    assert_reads(
        read(TABLE.assign(sst=np.where(BAD, "#DIV/0!", SST.astype(str)))),
        np.where(BAD, np.nan, SST),
    )


@pytest.mark.parametrize("column", ["lat", "depth"])
def test_a_placeholder_for_a_place_moves_no_value(read, column):
    table = TABLE.assign(lat=44.0, lon=-63.0, depth=1.0)
    assert_reads(read(table.assign(**{column: table[column].mask(BAD, -999)})), SST)


@pytest.mark.parametrize(
    "frame",
    [
        TABLE,
        TABLE.set_index("date"),
        TABLE.set_index(DAYS)[["sst"]],
        TABLE.assign(site="a").set_index(["site", "date"]),
    ],
)
def test_a_data_frame(frame):
    record = read_inputs(frame)
    assert list(record) == ["sst"]
    assert_reads(record.sst, SST)


def test_a_workbook(tmp_path):
    def save(**sheets):
        with pd.ExcelWriter(tmp_path / "reef.xlsx") as book:
            pd.DataFrame({"About": ["Logged by the farm", 2004]}).to_excel(book, sheet_name="Notes")
            for name, table in sheets.items():
                table.to_excel(book, sheet_name=name, startrow=2, startcol=1, index=False)

    save(north=TABLE.assign(sst=TABLE.sst.mask(BAD), note="cleaned,\nsee log"))
    assert_reads(read_inputs(tmp_path).sst, np.where(BAD, np.nan, SST))
    save(north=TABLE, south=TABLE.assign(sst=SST + 1))
    with pytest.raises(InputError, match="sheets north, south"):
        read_inputs(tmp_path)
    assert_reads(read_inputs(tmp_path, options=ReadOptions(select={"sheet": "South"})).sst, SST + 1)


def renamed(**attrs):
    cube = CUBE.rename(time="T1", lat="j", lon="i")
    return cube.assign_coords({name: cube[name].assign_attrs(attrs[name]) for name in attrs})


def staggered():
    cube = renamed(j={"units": "degree_N"}, i={"units": "degree_E"})
    faces = cube.sst.isel(i=[0, 1]).rename(i="a_face")
    return xr.merge([faces.rename("u"), faces.rename("taux"), cube])


CUBES = {
    "degrees_N": renamed(j={"units": "degrees_N"}, i={"units": "degreesE"}),
    "standard names": renamed(j={"standard_name": "latitude"}, i={"standard_name": "longitude"}),
    "loose spellings": renamed(j={"units": "Degrees North"}, i={"units": "degrees", "axis": "X"}),
    "staggered": staggered(),
    "a straight 2-D grid": renamed()
    .drop_vars(["j", "i"])
    .assign(
        TLAT=(("j", "i"), np.tile(CUBE.lat, (3, 1)).T, {"units": "degrees_north"}),
        TLONG=(("j", "i"), np.tile(CUBE.lon, (2, 1)), {"units": "degrees_east"}),
    ),
    "one forecast": CUBE.rename(time="step")
    .assign_coords(valid_time=("step", DAYS), step=np.arange(40))
    .assign_coords(time=DAYS[0]),
    "a ragged array": xr.Dataset(
        {
            "sst": ("obs", CUBE.sst.transpose(..., "time").values.ravel()),
            "time": ("obs", np.tile(DAYS, 6)),
            "row_size": ("cell", [40] * 6, {"sample_dimension": "obs"}),
        },
        {"lat": ("cell", np.repeat(CUBE.lat.values, 3)), "lon": ("cell", np.tile(CUBE.lon, 2))},
    ),
    "a row for each value": CUBE.to_dataframe().reset_index().to_xarray().drop_vars("index"),
}


@pytest.mark.parametrize("cube", CUBES)
def test_axes_by_other_names(read, cube):
    field = read(CUBES[cube])
    assert_reads(field, CUBE.sst)
    np.testing.assert_array_equal(field.lon, CUBE.lon)


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        (CUBE.assign(still=CUBE.sst[0].drop_vars("time")), "still", "lies over .'lat', 'lon'"),
        (renamed(), "sst", "axis j.*mark its latitude"),
        (CUBES["staggered"], "u", "lies over"),
        (TABLE.assign(sst="warm"), "sst", "line 2 has 'warm'"),
        (TABLE.assign(level=SST), "level", "read as a time or a place"),
    ],
)
def test_a_variable_that_is_there_is_never_said_to_be_absent(
    read, tmp_path, content, name, message
):
    with pytest.raises(InputError, match=message):
        read(content, name=name)
    with pytest.raises(InputError, match=message):
        read_inputs(tmp_path, target=name)
