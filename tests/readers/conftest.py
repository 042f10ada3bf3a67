import pandas as pd
import pytest
import xarray as xr

from oceancast.readers import ReadOptions, read_inputs


@pytest.fixture
def read(tmp_path):
    """Save datasets, tables or text as files, and read one variable of them as a temperature."""

    def save_and_read(*contents, name="sst", convert=True, **options):
        paths = []
        for year, content in enumerate(contents, 2001):
            is_cube = isinstance(content, xr.Dataset)
            paths.append(tmp_path / f"reef_{year}.{'nc' if is_cube else 'csv'}")
            if is_cube:
                content.to_netcdf(paths[-1])
            elif isinstance(content, pd.DataFrame):
                content.to_csv(paths[-1], index=False)
            else:
                paths[-1].write_text(content, encoding="utf-8")
        ours = "thetao" if convert else name
        return read_inputs(paths, {ours: name}, convert=convert, options=ReadOptions(**options))[
            ours
        ]

    return save_and_read
