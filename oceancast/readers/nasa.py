"""What a NASA level-3 file's name says. Its attributes spill into the months on either side."""

import re
from dataclasses import dataclass

import pandas as pd

from oceancast.errors import InputError

NEW_NAME = re.compile(r"([A-Z0-9]+_[A-Z0-9]+)\.(\d{8})(?:_\d{8})?\.L3m\.([A-Z0-9]+)\.")
OLD_NAME = re.compile(r"([A-Z])(\d{7})(?:\d{7})?\.L3m_([A-Z0-9]+)_")
OLD_SENSORS = {"A": "AQUA_MODIS", "T": "TERRA_MODIS", "S": "SEASTAR_SEAWIFS", "V": "SNPP_VIIRS"}
CLIMATOLOGIES = ("MC", "CU", "SC")
DAYS = {"DAY": 1, "8D": 8, "MO": 30, "R32": 32, "YR": 365}


@dataclass(frozen=True)
class ProductName:
    sensor: str
    start: pd.Timestamp
    period: str  # DAY, 8D, MO, YR and so on

    @property
    def days(self) -> int | None:
        return 91 if self.period.startswith("SN") else DAYS.get(self.period)

    def require_dated(self) -> None:
        if self.period.startswith(CLIMATOLOGIES):
            raise InputError("this is a climatology of many years. Use monthly (MO) files.")


def parse_name(name: str) -> ProductName | None:
    if match := NEW_NAME.search(name):
        sensor, start = match[1], pd.to_datetime(match[2], format="%Y%m%d", errors="coerce")
    elif match := OLD_NAME.search(name):
        sensor = OLD_SENSORS.get(match[1], match[1])
        start = pd.to_datetime(match[2], format="%Y%j", errors="coerce")
    else:
        return None
    return None if pd.isna(start) else ProductName(sensor, start, match[3])
