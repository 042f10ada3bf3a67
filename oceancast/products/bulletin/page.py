"""Render the bulletin from the status and each product's latest panel."""

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from oceancast.config import Region
from oceancast.products.bulletin import plume
from oceancast.products.bulletin.panel import PANEL, Panel
from oceancast.products.labels import title
from oceancast.products.status import ChainStatus, Status
from oceancast.steps import Step
from oceancast.storage.published import product_folder
from oceancast.variables import Chain
from oceancast.verification.scoreboard import SCOREBOARD, Scoreboard


def render_bulletin(region: Region, status: Status) -> bytes:
    templates = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    templates.filters["day"] = lambda when: f"{when.day} {when:%b %Y}"
    sections = [
        section
        for chain in region.chains
        if chain.name in status.chains
        and (section := _section(region, chain, status.chains[chain.name]))
    ]
    page = templates.get_template("index.html")
    return page.render(status=status, sections=sections, plume=plume).encode()


def _section(region: Region, chain: Chain, status: ChainStatus) -> dict[str, Any] | None:
    store, folder = product_folder(region, chain), f"{status.issued}/v{status.version}"
    panel, board = store.load(f"{folder}/{PANEL}", Panel), store.load(SCOREBOARD, Scoreboard)
    if panel is None:
        return None
    date_format = "%d %b %Y" if chain.step is Step.DAY else "%b %Y"
    return {
        "title": title(region, chain),
        "panel": panel,
        "status": status,
        "folder": f"{chain.product}/{folder}",
        "date_format": date_format,
        "step": chain.step,
        "plumes": [
            (site, plume.draw_plume(site, panel.times, status.issued, date_format))
            for site in panel.sites
        ],
        "verified": dict(sorted(board.leads.items())) if board else {},
    }
