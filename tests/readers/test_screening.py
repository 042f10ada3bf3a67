"""Bad values become gaps, and real ones never do."""

import netCDF4
import numpy as np
import pytest
import xarray as xr

from oceancast.errors import InputError
from oceancast.readers import open_inputs, read_inputs, report_set_aside
from support.records import BAD, BAD_DAYS, CUBE, SST, TABLE, assert_reads

GAPPY = np.where(BAD, np.nan, SST)


@pytest.mark.parametrize("mark", [99, 999.9, 9999, -9.99, -888.88, 1e20, 9.96921e36, -5, 85])
@pytest.mark.parametrize(("name", "convert"), [("sst", True), ("TEMPERATURE", False)])
def test_a_placeholder_is_a_gap(read, caplog, mark, name, convert):
    table = TABLE.assign(sst=np.where(BAD, mark, SST)).rename(columns={"sst": name})
    assert_reads(read(table, name=name, convert=convert), GAPPY)
    assert f"Set aside 3 value(s) of {name}" in caplog.text


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("pressure", np.r_[999.9, 999, 985 + SST[2:]]),
        ("cloud", np.r_[99, 99.9, 5.5 * SST[2:]]),
        ("heat_flux", np.r_[-99, 50 * (SST[1:] - 15)]),
        ("ssta", np.where(BAD, -6, SST - 15)),
        ("chlor_a", np.log10(SST - 12.9) - 0.1),
        ("sst", 3 * (SST - 15)),  # anomalies that do not say so
        ("temp", 8 * (SST - 14)),  # the air's
        ("sst", 3 * SST - 7),  # Fahrenheit that does not say so
    ],
)
def test_real_values_are_kept(read, name, values):
    assert_reads(read(TABLE[["date"]].assign(**{name: values}), name=name, convert=False), values)


@pytest.mark.parametrize("name", ["temp_F", "Temp (°F)", "Temp, °F", "sst_degF", "WTMP [deg F]"])
def test_cold_fahrenheit(read, name):
    table = TABLE[["date"]].assign(**{name: (SST - 9) * 1.8 + 32})
    assert_reads(read(table, name=name), SST - 9)


@pytest.mark.parametrize(
    ("name", "values", "mark"), [("temp_F", SST * 1.8 + 54, 99.9), ("x", SST, -9), ("chl", SST, -1)]
)
def test_a_placeholder_near_real_values(read, name, values, mark):
    table = TABLE[["date"]].assign(**{name: np.where(BAD, mark, values)})
    assert_reads(read(table, name=name, convert=False), np.where(BAD, np.nan, values))


def test_a_flag_belongs_to_the_variable_that_it_names_best(read):
    table = TABLE.rename(columns={"sst": "water_temp"}).assign(temp_flag=np.where(BAD, 4, 1))
    assert_reads(read(table, name="water_temp"), GAPPY)
    assert_reads(read(table.assign(temp=20), name="water_temp"), SST)


def test_fahrenheit_that_does_not_say_so_needs_its_units(read):
    table = TABLE.assign(sst=(SST - 9) * 1.8 + 32)
    with pytest.raises(InputError, match="--units sst=degF"):
        read(table)
    assert_reads(read(table, units={"sst": "degF"}), SST - 9)


def test_anomalies_in_kelvin_are_differences(read):
    anomaly = (3 * (CUBE.sst - 15)).assign_attrs(units="K", valid_min=-2.0, valid_max=40.0)
    assert_reads(read(anomaly.to_dataset(name="sst_anomaly"), name="sst_anomaly"), anomaly)


PACKING = {"dtype": "int16", "scale_factor": 0.01, "add_offset": 10.0, "_FillValue": -32768}


@pytest.mark.parametrize(
    ("attrs", "packing"),
    [
        ({"valid_min": 5.0}, {}),
        ({"valid_range": [5, 35]}, {}),
        ({"valid_min": np.int16(-500), "valid_max": np.int16(2500)}, PACKING),
        ({"valid_range": np.float32([5, 35])}, PACKING),
    ],
)
def test_a_valid_range(read, attrs, packing):
    cube = CUBE.assign(sst=CUBE.sst.where(~BAD_DAYS, 1).assign_attrs(attrs))
    cube.sst.encoding = packing
    assert_reads(read(cube), CUBE.sst.where(~BAD_DAYS))


@pytest.mark.parametrize(
    ("attrs", "packing"),
    [
        ({"FillValue": 0.0}, {}),
        ({"fill_value": "0"}, {}),
        ({"MissingValue": [-1.0, 0.0], "nodata": "none"}, {}),
        ({"_fillvalue": np.int16(-1000)}, PACKING),
    ],
)
def test_a_fill_value_under_a_misspelt_name(read, attrs, packing):
    cube = CUBE.assign(sst=CUBE.sst.where(~BAD_DAYS, 0).assign_attrs(attrs))
    cube.sst.encoding = packing
    assert_reads(read(cube), CUBE.sst.where(~BAD_DAYS))


@pytest.mark.parametrize("stale", [(271.0, 318.0), (-32000, -27000), (0.0, 16.5)])
def test_a_valid_range_that_is_wrong_drops_nothing(read, stale):
    assert_reads(read(CUBE.assign(sst=CUBE.sst.assign_attrs(valid_range=stale))), CUBE.sst)


@pytest.mark.parametrize("kind", ["f4", "i2", "u2", "i4"])
def test_steps_that_were_never_written(tmp_path, kind):
    CUBE.drop_vars("sst").to_netcdf(tmp_path / "a.nc")
    with netCDF4.Dataset(tmp_path / "a.nc", "a") as file:
        variable = file.createVariable("x", kind, CUBE.sst.dims)
        variable.scale_factor = 0.001
        variable[np.flatnonzero(~BAD)] = CUBE.sst.values[~BAD]
    assert_reads(read_inputs(tmp_path).x, CUBE.sst.where(~BAD_DAYS))


def flag(good, bad, **attrs):
    return xr.where(BAD_DAYS, bad, good).broadcast_like(CUBE.sst).astype("i1").assign_attrs(attrs)


GHRSST = "no_data bad_data worst_quality low_quality acceptable_quality best_quality"
FLAGS = {
    "quality_level": flag(4, 1, flag_values=np.arange(6), flag_meanings=GHRSST),
    "Quality_Level": flag(3, 2),
    "qual_sst": flag(1, 2),
    "SST_QC": flag(1, 4),
    "sst_quality_control": flag(0, 3),
    "verdict": flag(7, 1, flag_values=[1, 7], flag_meanings="failed not_evaluated"),
    "cloud_mask": flag(0, 1, flag_values=[0, 1], flag_meanings="clear cloudy"),
    "sst_qf": flag(1, 4).astype("S1"),
    "l2p_flags": flag(5, 6, flag_masks=[1, 2, 4], flag_meanings="microwave land ice"),
}


@pytest.mark.parametrize("name", FLAGS)
def test_a_flag(read, tmp_path, name):
    cube = CUBE.assign({name: FLAGS[name], "so_qc": flag(4, 1)})
    cube["sst"] = cube.sst.assign_attrs(ancillary_variables="verdict")
    assert_reads(read(cube), CUBE.sst.where(~BAD_DAYS))
    assert_reads(read(cube, bad_flags=()), CUBE.sst)


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [
        ("qc", 1, 4),
        ("sstQC", 1, 3),
        ("QualityFlag", 1, 4),
        ("sst_qc_agg", 2, 9),
        ("QC flag", "Pass", "Suspect/Of Interest"),
    ],
)
def test_a_flag_in_a_table(read, tmp_path, name, good, bad):
    assert_reads(read(TABLE.assign(**{name: np.where(BAD, bad, good)})), GAPPY)
    assert list(read_inputs(tmp_path)) == ["sst"]


@pytest.mark.parametrize(("good", "bad"), [(0, 1), (1, 0), (0, 2), (5, 1), (False, True)])
def test_flags_of_no_known_scheme_must_be_explained(read, good, bad):
    table = TABLE.assign(flag=np.where(BAD, bad, good))
    with pytest.raises(InputError, match="--bad-flags"):
        read(table)
    assert_reads(read(table, bad_flags=[bad]), GAPPY)


@pytest.mark.parametrize("name", ["mask", "land_mask", "mask_rho", "lsm"])
@pytest.mark.parametrize("land_is", [0, 1])
def test_a_land_mask_either_way_round(read, name, land_is):
    sea = (CUBE.lon > 120).broadcast_like(CUBE.sst[0].drop_vars("time"))
    cube = CUBE.where(sea, 0).assign({name: xr.where(sea, 1 - land_is, land_is)})
    assert_reads(read(cube), CUBE.sst.where(sea))


def test_wind_over_land_is_kept(read):
    cube = CUBE.rename(sst="u10").assign(lsm=(CUBE.lon > 120) * 1.0)
    assert_reads(read(cube, name="u10", convert=False), CUBE.sst)


def test_a_lazy_record_is_screened_and_counted_once(tmp_path, caplog):
    cube = CUBE.where(CUBE.time != CUBE.time[9], 9999).assign(sst_qc=flag(1, 4))
    cube.to_zarr(tmp_path / "a.zarr", consolidated=False)
    files = open_inputs(tmp_path / "a.zarr")
    sst = read_inputs(files).sst
    assert sst.chunks
    assert [int(sst.isnull().sum()) for _ in range(2)] == [24, 24]
    report_set_aside(files)
    assert caplog.messages == [
        "Set aside 18 value(s) of sst: marked by sst_qc",
        "Set aside 6 value(s) of sst: placeholders, such as -999",
    ]
