import numpy as np
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.cubes import synthetic
from oceancast.errors import InputError
from oceancast.gapfill import Filler, Settings, fill, fit
from support.commands import said


@pytest.fixture(scope="module")
def cube():
    return synthetic(60, 48, 80)


def misses(filled, case):
    return np.log10(filled.chlor_a / case.withheld)


def rmse(filled, case):
    return float(np.sqrt((misses(filled, case) ** 2).mean()))


def test_the_command_on_the_oman_case(data, tmp_path):
    source = data / "colour/oman_gapfill_case.nc"
    said("fill", source, "--var", "chlor_a", "--output", tmp_path / "out.nc")
    case, filled = xr.load_dataset(source), xr.load_dataset(tmp_path / "out.nc")
    xr.testing.assert_equal(filled.chlor_a.where(filled.chlor_a_filled == 0), case.chlor_a)
    assert rmse(filled, case) < 0.19
    inside = (abs(misses(filled, case)) < 1.645 * filled.chlor_a_error).where(
        case.withheld.notnull()
    )
    assert 0.85 < inside.mean() < 0.95


def test_kelvin_and_odd_axes_come_back_as_given(cube, tmp_path):
    given = (280 + np.log(cube.chlor_a)).rename("sst").assign_attrs(units="K")
    given = given.rename(lat="latitude").isel(latitude=slice(None, None, -1)).transpose("lon", ...)
    given.assign_coords(lon=given.lon + 200).to_netcdf(tmp_path / "in.nc")
    said("fill", tmp_path / "in.nc", "--var", "sst", "--output", tmp_path / "out.nc")
    filled = xr.load_dataset(tmp_path / "out.nc")
    xr.testing.assert_equal(
        filled.sst.where(filled.sst_filled == 0), xr.load_dataarray(tmp_path / "in.nc")
    )
    assert filled.sst.units == filled.sst_error.units == "K"


def test_classic_recovers_a_field_of_low_rank(cube):
    random = np.random.default_rng(0)
    truth = np.tensordot(random.normal(size=(60, 3)), random.normal(size=(3, 48, 80)), 1)
    gappy = cube.chlor_a.copy(data=truth).where(random.random(truth.shape) > 0.3).rename("x")
    filled = fill(gappy, Settings(classic=True, time_filter=0)).x
    assert float((filled - truth).std()) < 0.05 * truth.std()


def test_the_default_beats_classic_and_a_second_variable_helps(cube):
    assert rmse(fill(cube.chlor_a), cube) < rmse(fill(cube.chlor_a, Settings(classic=True)), cube)
    blind = cube.chlor_a.copy()
    blind[30] = np.nan
    truth = cube.chlor_a.fillna(cube.withheld)
    month = cube.assign(withheld=truth.where(truth.time == truth.time[30]))
    assert rmse(fill(xr.Dataset({"chlor_a": blind, "poc": truth})), month) < 0.8 * rmse(
        fill(blind), month
    )


def test_an_empty_image_gets_the_season_and_a_large_error(cube):
    blind = cube.chlor_a.copy()
    blind[27] = np.nan
    filled = fill(blind)
    usual = np.log10(cube.chlor_a[3::12]).mean("time")
    assert xr.corr(np.log10(filled.chlor_a[27]), usual) > 0.8
    errors = filled.chlor_a_error.where(filled.chlor_a_filled == 1)
    assert errors[27].mean() > 1.3 * errors.mean()


def test_blocks_and_a_cluster_give_the_same_fill(cube, tmp_path, monkeypatch):
    from distributed import LocalCluster

    from oceancast.cluster import on_dask
    from oceancast.gapfill import staging

    whole = fill(cube.chlor_a)
    monkeypatch.setattr("oceancast.gapfill.field.BLOCK_VALUES", 30_000)
    monkeypatch.setattr(staging, "MOST_VALUES", 1)
    tiled = cube[["chlor_a"]].chunk(lat=20, lon=33)
    threaded = fill(tiled).compute()
    xr.testing.assert_allclose(threaded, whole, rtol=1e-3)
    xr.testing.assert_allclose(fill(staging.by_images(tiled, tmp_path)).compute(), whole, rtol=1e-3)
    with (
        LocalCluster(
            n_workers=1, processes=False, protocol="tcp", host="127.0.0.1", dashboard_address=None
        ) as cluster,
        on_dask(cluster.scheduler_address),
    ):
        xr.testing.assert_equal(fill(tiled).compute(), threaded)


def test_an_update_never_looks_ahead(cube):
    record = cube[["chlor_a"]]
    filler = Filler.from_bytes(fit(record.isel(time=slice(48))).to_bytes())
    filled = filler.update(record)
    xr.testing.assert_equal(filler.update(record.isel(time=slice(53))), filled.isel(time=slice(53)))
    later = cube.isel(time=slice(48, None))
    normal = 10 ** np.log10(record.isel(time=slice(48))).mean("time")
    assert rmse(filled, later) < 0.7 * rmse(normal, later)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    shape=st.tuples(st.integers(3, 30), st.integers(1, 12), st.integers(1, 12)),
    cloud=st.floats(0, 0.9),
    sites=st.booleans(),
    classic=st.booleans(),
)
def test_any_cube_keeps_its_values_and_its_land(cube, shape, cloud, sites, classic):
    random = np.random.default_rng(shape)
    given = cube.chlor_a[: shape[0], : shape[1], : shape[2]].copy(
        data=random.lognormal(size=shape).astype("f4")
    )
    given = given.where(random.random(shape) >= cloud)
    given = given.isel(lat=0, drop=True).rename(lon="site") if sites else given
    if not given.count():
        with pytest.raises(InputError, match="holds no"):
            fill(given)
        return
    filled = fill(given, Settings(classic=classic))
    xr.testing.assert_equal(filled.chlor_a.where(filled.chlor_a_filled == 0), given)
    assert (np.isfinite(filled.chlor_a) == given.notnull().any("time")).all()
    assert (filled.chlor_a_error.where(filled.chlor_a_filled == 1, 1) > 0).all()
