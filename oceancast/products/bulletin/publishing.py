"""Bring a region's bulletin up to date, writing only the files that have changed."""

import hashlib
from datetime import datetime

from pydantic import Field

from oceancast.alerts.active import past_events
from oceancast.alerts.journal.journal import Journal
from oceancast.config import Region
from oceancast.products.bulletin.pages import OWN, render_pages
from oceancast.products.bulletin.past_alerts import PastAlerts
from oceancast.products.bulletin.sections import read_sections
from oceancast.products.bulletin.site_views import site_views
from oceancast.products.status import Status
from oceancast.storage.store import Document, Store, products

CONTENTS, PAST_ALERTS = f"{OWN}/contents.json", f"{OWN}/alerts.json"
FRONT = "index.html"


class Contents(Document):
    """The digest of each file as it was written, so that none has to be read back."""

    digests: dict[str, str] = Field(default_factory=dict)


def write_bulletin(region: Region, status: Status, journal: Journal | None, now: datetime) -> None:
    """`journal` is None if it cannot be read. The caller holds the status lock."""
    folder = products(region)
    sections = read_sections(folder, region, status, now)
    views = site_views(region, sections, journal)
    past = folder.load(PAST_ALERTS, PastAlerts) or PastAlerts()
    past = past.updated(
        past_events(region, journal) if journal else [], [view.name for view in views]
    )
    beside = folder.names()
    files = render_pages(
        region, status, sections, views, past, is_judged=journal is not None, beside=beside
    )
    files[PAST_ALERTS] = past.model_dump_json().encode()
    _replace(folder, files, beside)


def _replace(folder: Store, files: dict[str, bytes], beside: list[str]) -> None:
    """The front page goes last, so it links to nothing that is not there yet."""
    new = {key: hashlib.sha256(content).hexdigest()[:16] for key, content in files.items()}
    contents = folder.load_if_sound(CONTENTS, Contents)
    old = contents.digests if contents else {f"sites/{name}": "" for name in folder.names("sites")}
    kept = {key: digest for key, digest in old.items() if new.get(key) == digest}
    if kept == old == new and FRONT in beside:
        return
    # Should this be cut short, the next attempt writes or deletes every file in doubt.
    folder.save(CONTENTS, Contents(digests=dict.fromkeys(old | new, "") | kept))
    folder.write_all({key: files[key] for key in new.keys() - kept.keys() - {FRONT}})
    folder.write(FRONT, files[FRONT])
    for key in old.keys() - new.keys():
        folder.delete(key)
    folder.save(CONTENTS, Contents(digests=new))
