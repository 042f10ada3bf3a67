import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st

from oceancast.errors import InputError
from oceancast.heatwaves import detect
from oceancast.heatwaves.rules import grade_days
from support.commands import said
from support.noise import noisy

BASELINE = (1983, 1990)


def read(path):
    return pd.read_csv(path)


@pytest.mark.parametrize(
    ("case", "options"),
    [
        ("sst_WA", []),
        ("sst_NW_Atl", []),
        ("sst_WA_cold", ["--cold"]),
        ("sst_NW_Atl_cold", ["--cold"]),
        ("sst_WA_gappy", []),
        ("sst_WA_gappy_pad3", ["--bridge-days", "3"]),
    ],
)
def test_the_command_equals_the_reference(data, tmp_path, case, options):
    folder = data / "heatwaves"
    source = folder / f"{case.removesuffix('_cold').removesuffix('_pad3')}.csv"
    outputs = ["--events", tmp_path / "events.csv", "--climatology", tmp_path / "curves.nc"]
    said(
        "heatwaves",
        source,
        "--var",
        read(source).columns[-1],
        "--baseline",
        "1983-2012",
        *outputs,
        *options,
    )

    ours, theirs = read(tmp_path / "events.csv"), read(folder / f"{case}_events.csv")
    pd.testing.assert_frame_equal(ours.drop(columns="site"), theirs, rtol=0, atol=1e-6)
    curves, expected = xr.load_dataset(tmp_path / "curves.nc"), read(folder / f"{case}_clim.csv")
    for name in ("seas", "thresh"):
        np.testing.assert_allclose(curves[name].squeeze(), expected[name], rtol=0, atol=1e-6)


def test_blocks_land_and_hours_change_nothing(monkeypatch):
    sea = noisy(7)
    awkward = sea.where(sea.site != 3).assign_coords(time=sea.time + np.timedelta64(12, "h"))
    plain = detect(sea.drop_sel(site=3), BASELINE).events
    monkeypatch.setattr("oceancast.heatwaves.blocks.BLOCK_VALUES", 10_000)
    for record in (awkward, awkward.T.chunk(site=2)):
        pd.testing.assert_frame_equal(detect(record, BASELINE).events, plain)


def test_an_event_at_the_very_end_is_whole():
    sea = noisy()
    sea[-40:] = 10
    sea[-33:] = np.linspace(30, 35, 33)[:, None]  # through 29 February
    event = detect(sea, BASELINE).events.iloc[-1]
    assert (str(event.date_start.date()), event.duration, event.category) == (
        "1992-02-28",
        33,
        "Extreme",
    )
    assert np.isfinite(event.rate_decline)


def test_nothing_is_invented_under_ice():
    assert detect(
        -1.8 + 1e-3 * noisy() - 1e-3 * noisy().mean("site") + 1e-3 * noisy(seed=1), BASELINE
    ).events.empty


def test_a_short_baseline_is_stated_or_refused():
    found = detect(noisy(), (1970, 1990))
    assert found.baseline == (1982, 1990)
    assert "covers only 1982-1990" in found.notes[0]
    with pytest.raises(InputError, match="covers 1 whole years"):
        detect(noisy(), (1991, 2020))


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.tuples(st.integers(0, 8), st.integers(1, 4)), min_size=1, max_size=8))
def test_short_runs_are_dropped_before_gaps_are_joined(runs):
    import re

    days = "".join("1" * hot + "0" * cool for hot, cool in runs)
    kept = re.sub("1+", lambda run: run[0] if len(run[0]) >= 5 else "0" * len(run[0]), days)
    expected = re.sub("(?<=1)0{1,2}(?=1)", lambda gap: "1" * len(gap[0]), kept)
    series = 2.0 * np.array([list(map(int, days))])
    found = grade_days(series, 0 * series, 0 * series + 1).in_event[0]
    assert "".join(map(str, found.astype(int))) == expected
