"""Describe each chart of a site's page as JSON, for static/chart.js to draw."""

from typing import Any

from markupsafe import Markup
from pydantic_core import to_json

from oceancast.products.bulletin import wording
from oceancast.products.bulletin.panel import Course, SitePanel
from oceancast.products.bulletin.sections import Section

TEMPERATURE_LIMITS = ("limit", "cold")


def forecast_chart(site: SitePanel, section: Section) -> Markup:
    return as_script(
        _course(site, site.water, section)
        | {
            "observedLabel": "Logger" if site.is_logged else "Observed",
            "sea": site.sea,
            "normal": site.normal,
            "threshold": site.threshold,
            "limits": [risk.limit for risk in site.risks if risk.rule in TEMPERATURE_LIMITS],
            "chances": [
                [wording.heading(risk), risk.daily]
                for risk in site.risks
                if risk.rule != "coral" and not risk.is_remote
            ],
        }
    )


def stress_chart(site: SitePanel, section: Section) -> Markup:
    risks = [risk for risk in site.risks if risk.rule == "coral"]
    return as_script(
        _course(site, site.stress or site.water, section)
        | {
            "units": "°C-weeks",
            "floor": 0,
            "observedLabel": "So far",
            "limits": [risk.limit for risk in risks],
            "limitLabel": "Alert from",
            "chances": [[wording.heading(risk), risk.daily] for risk in risks],
        }
    )


def record_chart(site: SitePanel, section: Section, lead: int) -> Markup:
    said, observed = site.earlier[lead][: len(site.water.observed)], site.water.observed
    first = max(next(n for n, value in enumerate(said) if value is not None) - lead, 0)
    return as_script(
        axes(section)
        | {
            "issued": site.issued,
            "observed": observed[first:],
            "earlier": said[first:],
            "earlierLabel": f"Forecast {section.quantity.span(lead)} before",
        }
    )


def axes(section: Section) -> dict[str, Any]:
    quantity = section.quantity
    return {
        "issued": section.panel.issued,
        "coming": section.coming,
        "step": quantity.chain.step,
        "units": quantity.units,
        "log": quantity.is_log,
        "tenths": quantity.is_temperature,
        "unskilled": section.panel.unskilled,
    }


def _course(site: SitePanel, course: Course, section: Section) -> dict[str, Any]:
    coming = section.coming if site.issued == section.panel.issued else 0
    return axes(section) | vars(course) | {"issued": site.issued, "coming": coming}


def as_script(content: Any) -> Markup:
    """Return JSON that cannot end the script element that holds it."""
    return Markup(to_json(content).decode().replace("<", "\\u003c"))
