"""Write a run's files in a local folder, release them, and score the runs before it."""

from pathlib import Path
from typing import TYPE_CHECKING

import xarray as xr

from oceancast.products import release, stac
from oceancast.storage.published import FORECAST
from oceancast.storage.runs import Run
from oceancast.tasks.step import step
from oceancast.verification import scoreboard

if TYPE_CHECKING:
    from oceancast.forecasting.forecast import Forecast

verify = step("verify past forecasts")(scoreboard.verify_forecasts)


@step("write files")
def write_files(forecast: Forecast, files: Path) -> tuple[xr.Dataset, list[str]]:
    """Return the forecast as its file holds it, and the name of each site's table."""
    from oceancast.products import netcdf, site_tables, trajectories

    product = netcdf.build_product(forecast)
    netcdf.write_product(product, files / FORECAST)
    trajectories.write_trajectories(forecast.outlooks, product, forecast.run.chain, files)
    return product, site_tables.write_site_tables(
        forecast.run, product, forecast.sites, forecast.outlooks, files
    )


@step("draw")
def draw(forecast: Forecast, product: xr.Dataset, tables: list[str], files: Path) -> None:
    from oceancast.products.bulletin.building import write_panel

    write_panel(forecast, product, tables, files)


@step("publish")
def publish(forecast: Forecast, product: xr.Dataset, files: Path) -> None:
    run = forecast.run
    stac.write_item(run.region, run.chain, forecast.release, product, files)
    release.publish(run, forecast.release, files)


@step("update history")
def update_history(run: Run) -> None:
    from oceancast.products.history import updating

    for view in run.region.views():
        updating.update_history(view, run.chain, run)
