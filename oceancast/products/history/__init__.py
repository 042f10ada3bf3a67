"""All past forecasts as one dataset: a Zarr cube, and the sites as Parquet."""
