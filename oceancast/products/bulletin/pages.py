"""Render the bulletin's pages, each under its key beside `index.html`."""

import hashlib
from collections import Counter
from functools import cache
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from pydantic_core import to_json

from oceancast.alerts.wording import dated
from oceancast.config import Region
from oceancast.config.alerting import AREA
from oceancast.products import labels
from oceancast.products.bulletin import charts, wording
from oceancast.products.bulletin.map_view import describe_map
from oceancast.products.bulletin.packing import pack
from oceancast.products.bulletin.past_alerts import PastAlerts
from oceancast.products.bulletin.sections import Section, lacks_forecast
from oceancast.products.bulletin.site_views import SiteView, most_moved, unseen
from oceancast.products.status import Status

OWN = "bulletin"  # the folder of all that is no page
LISTED_SITES = 100  # on the first page. Its search reaches the rest.
MODELS = {
    "blend": "Our blend",
    "climatology": "Seasonal normal",
    "persistence": "No change",
    "damped": "Fading to normal",
    "linear": "Linear regression",
    "provider": "The provider",
    "gru-ekan": "GRU-EKAN",
    "kd4sp": "KD4SP",
    "okg-convgru": "OKG-ConvGRU",
}


def render_pages(
    region: Region,
    status: Status,
    sections: list[Section],
    views: list[SiteView],
    past: PastAlerts,
    *,
    is_judged: bool,
    beside: list[str],
) -> dict[str, bytes]:
    """`beside` names what else the bulletin's folder holds, for its links."""
    sites = [view for view in views if view.name != AREA]
    chart = describe_map(sections, sites)
    shared = {
        "region": region,
        "status": status,
        "sections": sections,
        "is_judged": is_judged,
        "lacks_forecast": lacks_forecast(region, sections),
        "has_map": chart is not None or any(section.panel.pictures for section in sections),
        "footer": [labels.credit(region, section.quantity.chain) for section in sections],
    }

    def render(template: str, root: str = "", /, **more: object) -> bytes:
        return _templates().get_template(template).render(shared, root=root, **more).encode()

    line = _templates().get_template("parts.html").module.site_line  # type: ignore[attr-defined]
    lines: list[Markup] = list(map(line, sites))
    listing: dict[str, object] = {
        "counts": Counter(view.state for view in sites),
        "total": len(sites),
        "area": next((view for view in views if view.name == AREA), None),
    }
    files = {
        "forecaster.html": render("forecaster.html", sites=sites, past=past, beside=beside),
        "guide.html": render("guide.html"),
        **{v.page: render("site.html", "../", view=v, past=past.sites.get(v.name)) for v in views},
    }
    if chart:
        files[f"{OWN}/land.js"] = chart.land
        layout = chart.layout | {"land": f"{OWN}/land.js?{_digest(chart.land)}"}
        files["map.html"] = render(
            "map.html", chart=charts.as_script(layout), has_sites=bool(sites)
        )
    elif shared["has_map"]:
        files["map.html"] = render("map.html", chart=None)
    if len(sites) > LISTED_SITES:
        files["all-sites.html"] = render("index.html", lines=lines, **listing)
        searched = [
            (view.name, view.state.name.lower(), str(line))
            for view, line in zip(sites, lines, strict=True)
        ]
        files[f"{OWN}/sites.js"] = script = pack(to_json(searched))
        listing["searched"] = f"{OWN}/sites.js?{_digest(script)}"
    files["index.html"] = render("index.html", lines=lines[:LISTED_SITES], **listing)
    return files | {f"{OWN}/{name}": content for name, content in _static().items()}


def _digest(content: bytes) -> str:
    """As a link's query, it keeps a browser from pairing a new page with an old script."""
    return hashlib.sha256(content).hexdigest()[:8]


@cache
def _static() -> dict[str, bytes]:
    found = sorted(path for path in (Path(__file__).parent / "static").rglob("*") if path.is_file())
    return {path.name: path.read_bytes() for path in found}


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    assets = {name: f"{OWN}/{name}?{_digest(content)}" for name, content in _static().items()}
    templates.globals |= {
        "assets": assets,
        "wording": wording,
        "labels": labels,
        "MODELS": MODELS,
        "moved": most_moved,
        "unseen": unseen,
    }
    templates.filters["date"] = dated
    return templates
