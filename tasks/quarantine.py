"""The fields that the gate refused, and why. Each stays listed until a good one replaces it."""

from datetime import date

from pydantic import BaseModel, Field

from oceancast.tasks.archive import Archive
from oceancast.tasks.store import Document, state


class Refusal(BaseModel):
    time: date
    variable: str
    source: str
    reason: str
    checksum: int = 0


class Quarantine(Document):
    refused: list[Refusal] = Field(default_factory=list)


def read_quarantine(archive: Archive) -> list[Refusal]:
    found = state(archive.region).load(_key(archive), Quarantine)
    return found.refused if found else []


def update_quarantine(
    archive: Archive, settled: set[tuple[date, str]], refused: list[Refusal]
) -> None:
    before = read_quarantine(archive)
    latest = {(r.time, r.variable): r for r in before if (r.time, r.variable) not in settled}
    latest |= {(refusal.time, refusal.variable): refusal for refusal in refused}
    after = [latest[key] for key in sorted(latest)]
    if after != before:
        state(archive.region).save(_key(archive), Quarantine(refused=after))


def _key(archive: Archive) -> str:
    return f"quarantine/{archive.name}.json"
