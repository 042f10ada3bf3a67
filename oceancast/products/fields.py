"""The attributes of each variable that a forecast file can hold."""

from typing import Any

import numpy as np

from oceancast.variables import CATEGORIES, VARIABLES, Chain

Attributes = dict[str, Any]

STANDARD_NAMES = {
    "sst": "sea_surface_temperature",
    "chlor_a": "mass_concentration_of_chlorophyll_a_in_sea_water",
}
BLEACHING = "NOAA's bleaching alert level, from 0 (No Stress) to 4 (Alert Level 2)"
HELD_OUT = "On held-out dates of settled data, which overstates live skill."
AXES: dict[str, Attributes] = {
    "time": {
        "standard_name": "time",
        "long_name": "start of the period",
        "axis": "T",
        "bounds": "time_bounds",
        "units_metadata": "leap_seconds: none",
    },
    "forecast_reference_time": {
        "standard_name": "forecast_reference_time",
        "long_name": "last observed step",
        "units_metadata": "leap_seconds: none",
    },
    "forecast_period": {
        "standard_name": "forecast_period",
        "long_name": "lead time",
        "units": "days",
    },
    "lead": {"long_name": "lead in time steps", "units": "1"},
    "lat": {"standard_name": "latitude", "long_name": "latitude", "units": "degrees_north"},
    "lon": {"standard_name": "longitude", "long_name": "longitude", "units": "degrees_east"},
    "site": {"long_name": "site name"},
    "limit_site": {"long_name": "site that has the limit"},
    "limit_side": {"long_name": "whether the limit is passed at or above it, or at or below"},
    "limit_degc": {
        "long_name": "temperature of the limit",
        "units": "degree_Celsius",
        "units_metadata": "temperature: on_scale",
    },
    "model_name": {"long_name": "model name"},
}


def descriptions(chain: Chain) -> dict[str, Attributes]:
    name, variable = chain.published_as, VARIABLES[chain.target]
    level: Attributes = {"units": variable.units}
    change: Attributes = {"units": "1" if variable.log else variable.units}
    scale = ", in log10" if variable.log else ""
    anomaly = change
    if variable.units == "degree_Celsius":
        level |= {"units_metadata": "temperature: on_scale"}
        change = {"units": "K", "units_metadata": "temperature: difference"}
        anomaly = change | {"standard_name": "sea_water_temperature_anomaly"}
    named = level | ({"standard_name": STANDARD_NAMES[name]} if name in STANDARD_NAMES else {})
    one, weeks = {"units": "1"}, {"units": "K week", "units_metadata": "temperature: difference"}
    forecasts = {
        name: (variable.long_name, named | {"cell_methods": "time: mean"}),
        f"{name}_p10": (f"10% quantile of {variable.long_name}", named),
        f"{name}_p90": (f"90% quantile of {variable.long_name}", named),
        f"{name}_anomaly": (
            f"departure from the training record's seasonal normal{scale}",
            anomaly,
        ),
        "heatwave_threshold": (
            "heatwave percentile of the baseline for the day of the year",
            named,
        ),
        "heatwave_probability": ("chance that the day is part of a marine heatwave", one),
        **{
            f"heatwave_{c.lower()}_probability": (f"chance of a heatwave day of category {c}", one)
            for c in CATEGORIES
        },
        "limit_probability": ("chance that the site's water passes the limit on the day", one),
        "mmm": ("maximum monthly mean, above which corals are under heat stress", level),
        "hotspot": ("coral HotSpot: the temperature less the maximum monthly mean", change),
        "hotspot_observed": ("coral HotSpot on the last observed day", change),
        "dhw": ("median of degree heating weeks", weeks),
        "dhw_p10": ("10% quantile of degree heating weeks", weeks),
        "dhw_p90": ("90% quantile of degree heating weeks", weeks),
        "dhw_observed": ("degree heating weeks on the last observed day", weeks),
        "bleaching_level": (f"median of {BLEACHING}", one),
        "bleaching_level_observed": (f"last observed value of {BLEACHING}", one),
        "bleaching_warning_probability": ("chance of NOAA's Bleaching Warning or higher", one),
        "bleaching_alert_probability": ("chance of NOAA's Alert Level 1 or higher", one),
        "bleaching_alert_2_probability": ("chance of NOAA's Alert Level 2", one),
        "lower_tercile_probability": ("chance of the lower third for the month", one),
        "upper_tercile_probability": ("chance of the upper third for the month", one),
    }
    scores = {
        "skill_rmse": (f"root-mean-square error{scale}", change),
        "skill_rmse_by_place": (f"root-mean-square error of the blend{scale}", change),
        "skill_bias": (f"mean error{scale}", change),
        "skill_crps": (f"continuous ranked probability score{scale}", change),
        "skill_anomaly_correlation": ("anomaly correlation", one),
        "skill_coverage": ("share of observations inside the 10-90% interval", one),
        "blend_weight": ("weight in the published forecast", one),
    }
    flags = {
        "no_better_than_climatology": "skilful no_better_than_climatology",
        "rarely_observed": "often_observed rarely_observed",
        "input_filled": "observed gap_filled",
    }
    quality = {"coverage_content_type": "qualityInformation"}
    return {
        **{key: attrs | {"coverage_content_type": "coordinate"} for key, attrs in AXES.items()},
        **{
            key: {"long_name": long_name, **attrs, "coverage_content_type": "modelResult"}
            for key, (long_name, attrs) in forecasts.items()
        },
        **{
            key: {"long_name": long_name, **attrs, "comment": HELD_OUT, **quality}
            for key, (long_name, attrs) in scores.items()
        },
        **{
            key: {
                "long_name": key.replace("_", " "),
                "standard_name": "status_flag",
                "flag_values": np.array([0, 1], np.int8),
                "flag_meanings": meanings,
                **quality,
            }
            for key, meanings in flags.items()
        },
    }
