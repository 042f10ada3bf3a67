"""Coral heat stress. The levels are NOAA's Bleaching Warning, Alert Level 1 and Alert Level 2.

Its Bleaching Watch, which most reefs reach in any warm summer, raises no alert.
"""

from collections.abc import Sequence

import numpy as np

from oceancast.alerts.rules.history import History
from oceancast.alerts.rules.rule import Rule, chances
from oceancast.alerts.rules.water import Observations, Water
from oceancast.arrays import Flags, Floats
from oceancast.config.alerting import Site
from oceancast.fingerprint import fingerprint
from oceancast.heatwaves.coral import HELD_DAYS, LEVELS, WINDOW_DAYS, Stress, grade_stress
from oceancast.heatwaves.rules import Levels

ALERTED = LEVELS[2:]


class Coral(Rule):
    name = "coral"

    def __init__(self, sites: Sequence[Site], observations: Observations) -> None:
        super().__init__(sites, observations)
        given = np.array([site.mmm_degc for site in sites], np.float32)
        self.mmm = np.where(np.isnan(given), observations.baseline.mmm, given)

    @classmethod
    def levels(cls, site: Site) -> int:
        return len(ALERTED) if site.coral else 0

    def history(self) -> History:
        past, has_mmm = self.observations, self.can_judge()[:, None]
        stress, known = grade_stress(past.bridged, self.mmm), np.isfinite(past.bridged) & has_mmm
        level = _alerted(stress) * known
        return History.of(
            seen=np.isfinite(past.values) & has_mmm,
            known=known,
            level=level,
            active=level > 0,
            easing_days=self.timing.easing,
            measure=np.where(has_mmm, stress.dhw, np.nan),
        )

    def forecast(self, paths: Floats, end: int) -> Levels:
        return _alerted(_stress_ahead(self.observations, self.mmm, paths, end))

    def series(self, paths: Floats) -> dict[str, Floats]:
        return coral_fields(self.observations, self.mmm, paths)

    def settings(self, site: Site, water: Water) -> str:
        return fingerprint(site.lat, site.lon, site.mmm_degc, water.identity)

    def can_judge(self) -> Flags:
        known: Flags = np.isfinite(self.mmm)
        return known


def coral_fields(past: Observations, mmm: Floats, paths: Floats) -> dict[str, Floats]:
    """Return the forecast of heat stress, over (place, lead)."""
    stress = _stress_ahead(past, mmm, paths, len(past.days))
    at_least = chances(stress.alert_level, len(LEVELS) - 1)
    ranked = np.sort(stress.dhw, axis=0)  # several times as fast as np.quantile
    low, median, high = ranked[(len(paths) * np.array([0.1, 0.5, 0.9])).astype(int)]
    fields = {
        "hotspot": stress.hotspot.mean(axis=0),
        "dhw": median,
        "dhw_p10": low,
        "dhw_p90": high,
        "bleaching_level": (at_least >= 0.5).sum(axis=0),
        "bleaching_warning_probability": at_least[1],
        "bleaching_alert_probability": at_least[2],
        "bleaching_alert_2_probability": at_least[3],
    }
    return _blanked(fields, np.isnan(mmm)[:, None])


def observed_coral_fields(past: Observations) -> dict[str, Floats]:
    """Return the heat stress of the last observed day, and the MMM, over (place,)."""
    stress = grade_stress(past.bridged[:, -WINDOW_DAYS - HELD_DAYS :], past.baseline.mmm)
    names = "hotspot_observed", "dhw_observed", "bleaching_level_observed"
    fields = {name: values[:, -1] for name, values in zip(names, stress, strict=True)}
    return _blanked(fields, np.isnan(stress.hotspot[:, -1])) | {"mmm": past.baseline.mmm}


def _stress_ahead(past: Observations, mmm: Floats, paths: Floats, end: int) -> Stress:
    recent = past.leading_to(paths, end, WINDOW_DAYS + HELD_DAYS)
    return grade_stress(paths, mmm, before=grade_stress(recent, mmm))


def _alerted(stress: Stress) -> Levels:
    level: Levels = np.maximum(stress.alert_level - 1, 0)
    return level


def _blanked(fields: dict[str, np.ndarray], unknown: Flags) -> dict[str, Floats]:
    return {name: np.where(unknown, np.nan, x).astype(np.float32) for name, x in fields.items()}
