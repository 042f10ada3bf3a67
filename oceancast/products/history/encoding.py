"""The cube's layout, and its keys and bytes, worked out in memory."""

import itertools
import warnings
from typing import Any

import dask.array as da
import numpy as np
import pandas as pd
import xarray as xr
import zarr
from zarr.codecs import BloscCodec
from zarr.storage import MemoryStore

from oceancast.products.fields import descriptions
from oceancast.products.history.ledger import mode_of
from oceancast.steps import Step
from oceancast.storage.published import Release
from oceancast.variables import Chain

ROOT, ISSUED = "zarr.json", "forecast_reference_time"
CHUNK_SIDES = {"lat": 96, "lon": 96, "site": 8192}  # with one date and all leads: 1.5 MB
DATES_IN_CHUNK = 4096  # of a coordinate
COMPRESSOR = BloscCodec(cname="lz4", shuffle="shuffle")
CHANCES = {
    Step.DAY: ("heatwave_probability",),
    Step.MONTH: ("lower_tercile_probability", "upper_tercile_probability"),
}
KEPT_ATTRIBUTES = ("Conventions", "title", "acknowledgement", "license", "institution", "simulated")


def fields_of(chain: Chain) -> list[str]:
    """Name the cube's variables. One that a run lacks is NaN there."""
    levels = [chain.published_as + suffix for suffix in ("", "_p10", "_p90", "_anomaly")]
    return [*levels, *CHANCES[chain.step]]


def places_of(forecast: xr.Dataset, chain: Chain) -> xr.Dataset:
    one = forecast[chain.published_as].isel(time=0, drop=True)
    return xr.Dataset(
        coords={n: x.drop_encoding() for n, x in one.coords.variables.items() if x.ndim}
    )


class CubeEncoder:
    """Encodes a cube of some runs, with the attributes of the newest, one date at a time."""

    def __init__(
        self,
        newest: xr.Dataset,
        chain: Chain,
        runs: list[Release],
        separator: str,
        identity: str,
    ) -> None:
        self.chain, self.places = chain, places_of(newest, chain)
        self.dims = newest[chain.published_as].dims[1:]
        skeleton = self._skeleton(runs)
        skeleton.attrs = {k: newest.attrs[k] for k in KEPT_ATTRIBUTES if k in newest.attrs}
        skeleton.attrs["id"] = identity
        self._memory: dict[str, Any] = {}
        store = MemoryStore(self._memory)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Consolidated metadata is currently not part")
            skeleton.to_zarr(
                store,
                compute=False,
                zarr_format=3,
                consolidated=True,
                write_empty_chunks=True,
                encoding={n: _encoding(x, separator) for n, x in skeleton.variables.items()},
            )
        self._arrays = [
            zarr.open_array(store, path=name).with_config({"write_empty_chunks": True})
            for name in fields_of(chain)
        ]
        written = self._drain()
        self.root = written.pop(ROOT)
        self.array_metadata = {key: written.pop(key) for key in list(written) if ROOT in key}
        self.coordinates = written

    def chunks(self, slot: int, forecast: xr.Dataset | None) -> dict[str, bytes]:
        """Encode one date. A run that is gone, or that lay on other places, leaves NaN."""
        fits = forecast is not None and forecast[self.chain.published_as].dims[1:] == self.dims
        fields = (
            forecast.reindex({d: self.places[d] for d in self.dims}) if forecast and fits else {}
        )
        for array in self._arrays:
            array[slot] = fields[array.path].to_numpy() if array.path in fields else np.nan
        return self._drain()

    def keys(self, slot: int, separator: str) -> list[str]:
        """List one date's chunks."""
        return [
            f"{array.path}/{separator.join(map(str, ('c', slot, *index)))}"
            for array in self._arrays
            for index in itertools.product(*map(range, array.cdata_shape[1:]))
        ]

    def _drain(self) -> dict[str, bytes]:
        written = {key: value.to_bytes() for key, value in self._memory.items()}
        self._memory.clear()
        return written

    def _skeleton(self, runs: list[Release]) -> xr.Dataset:
        """Return the whole cube, with its fields as arrays that are never computed."""
        chain, sizes = self.chain, self.places.sizes
        issued, leads = pd.to_datetime([run.issued for run in runs]), np.arange(chain.horizon) + 1
        valid = issued.to_numpy().astype(f"M8[{chain.step.letter}]")[:, None] + leads
        shape = (len(runs), len(leads), *(sizes[dim] for dim in self.dims))
        sides = [min(CHUNK_SIDES[str(dim)], sizes[dim]) for dim in self.dims]
        blank = da.full(shape, np.nan, dtype="f4", chunks=(1, len(leads), *sides))
        cube = xr.Dataset(
            dict.fromkeys(fields_of(chain), ((ISSUED, "lead", *self.dims), blank)),
            {
                ISSUED: issued.as_unit("ns"),
                "lead": leads.astype(np.int32),
                "time": ((ISSUED, "lead"), valid.astype("M8[ns]")),
                "run_mode": (ISSUED, np.array([mode_of(run) for run in runs], object)),
                "version": (ISSUED, np.array([run.version for run in runs], np.int32)),
                **{
                    n: x.astype(object) if n == "site" else x for n, x in self.places.coords.items()
                },
            },
        )
        for name, attrs in descriptions(chain).items():
            if name in cube.variables:
                cube[name].attrs = {k: v for k, v in attrs.items() if k not in ("bounds", "axis")}
        return cube


def _encoding(variable: xr.Variable[Any, Any, Any], separator: str) -> dict[str, Any]:
    keys = {"name": "default", "configuration": {"separator": separator}}
    encoding: dict[str, Any] = {"chunk_key_encoding": keys}
    if variable.chunks:
        return encoding | {"compressors": [COMPRESSOR], "fill_value": np.nan}
    if variable.dtype.kind == "M":
        encoding |= {"units": "days since 1970-01-01", "dtype": "int32"}
    sizes = variable.sizes.items()
    return encoding | {"chunks": [DATES_IN_CHUNK if dim == ISSUED else n for dim, n in sizes]}
