"""What the gate holds back, and why: whole fields, single readings and unreadable files.

Each stays listed until good data replaces it, or until an operator accepts it. The readings are
kept in the archive, beside the values that passed.
"""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field

from oceancast.storage.archive import Archive
from oceancast.storage.archive.contents import Contents
from oceancast.storage.flags import FLAG_REASONS, Flag
from oceancast.storage.locks import locked
from oceancast.storage.store import Document, state

LISTED = 10
LASTING_SHARE = 0.01  # of the places, held back for two days, that needs the operator


class Refusal(BaseModel):
    time: date
    variable: str
    source: str
    reason: str
    checksum: int = 0
    is_acceptable: bool = True  # not if it holds nothing that could be used


class Acceptance(BaseModel):
    """An operator's word that the data of a period is real, at one site or everywhere."""

    first: date
    last: date
    site: str | None = None


class Quarantine(Document):
    refused: list[Refusal] = Field(default_factory=list)
    unreadable: dict[str, str] = Field(default_factory=dict)  # each file's fault, by its path
    accepted: list[Acceptance] = Field(default_factory=list)

    def accepts(self, time: date) -> bool:
        return any(a.site is None and a.first <= time <= a.last for a in self.accepted)

    @property
    def has_appeal(self) -> bool:
        """Whether a refused field has been accepted, so that all of them are judged again."""
        return any(r.is_acceptable and self.accepts(r.time) for r in self.refused)

    def settle(self, settled: set[tuple[date, str]], refused: list[Refusal]) -> None:
        """Replace what is listed for these steps and variables."""
        latest = {(r.time, r.variable): r for r in self.refused}
        latest = {key: refusal for key, refusal in latest.items() if key not in settled}
        latest |= {(refusal.time, refusal.variable): refusal for refusal in refused}
        self.refused = [latest[key] for key in sorted(latest)]


@dataclass(frozen=True)
class HeldBack:
    """Consecutive steps on which the target is held back."""

    first: date
    last: date
    variable: str
    value: float | None  # the last suspect reading; None for whole fields
    reason: str


def load_quarantine(archive: Archive) -> Quarantine:
    return state(archive.region).load(_key(archive), Quarantine) or Quarantine()


@contextmanager
def changing_quarantine(archive: Archive) -> Iterator[Quarantine]:
    """Yield the quarantine, and save it if the block changes it.

    Its lock is the one under which an ingest commits.
    """
    with locked(state(archive.region), f"ingest-{archive.feed.name}"):
        before = load_quarantine(archive)
        yield (after := before.model_copy(deep=True))
        if after != before:
            state(archive.region).save(_key(archive), after)


def accept(
    archive: Archive, first: date | None, last: date | None, site: str | None
) -> Acceptance | None:
    """Accept what is now held back in a period, at a site or everywhere, if there is any."""
    contents = archive.newest()
    with changing_quarantine(archive) as quarantine:
        days = [r.time for r in quarantine.refused if r.is_acceptable and site is None]
        if contents is not None:
            suspects = contents.suspects[contents.suspects["flag"] != Flag.GROSS_RANGE]
            if site is not None:
                sites = list(contents.space.indexes.get("site", ()))
                suspects = suspects[
                    suspects["place"] == (sites.index(site) if site in sites else -1)
                ]
            days += list(suspects["time"].dt.date.unique())
        days = [day for day in days if (first or day) <= day <= (last or day)]
        if not days:
            return None
        step = archive.feed.step
        for day in sorted(set(days)):  # the days between them stay open to later checks
            newest = quarantine.accepted[-1] if quarantine.accepted else None
            if newest and newest.site == site and step.between(newest.last, day) == 1:
                newest.last = day
            else:
                quarantine.accepted.append(Acceptance(first=day, last=day, site=site))
    return Acceptance(first=min(days), last=max(days), site=site)


def held_back(
    archive: Archive, place: Mapping[str, int] | None = None, until: date = date.max
) -> list[HeldBack]:
    """List the target's suspect steps at one place, or at any, oldest first."""
    target, contents = archive.chain.target, archive.newest()
    found: dict[date, tuple[float | None, str]] = {
        r.time: (None, r.reason) for r in load_quarantine(archive).refused if r.variable == target
    }
    if contents is not None:
        suspects = contents.suspects
        if place is not None:
            shape = [contents.space.sizes[dim] for dim in contents.dims]
            at = np.ravel_multi_index([place[dim] for dim in contents.dims], shape)
            suspects = suspects[suspects["place"] == at]
        for time, value, flag in suspects[["time", "value", "flag"]].itertuples(index=False):
            found[time.date()] = round(float(value), 2), FLAG_REASONS[Flag(flag)]
    spells: list[HeldBack] = []
    for time, (value, reason) in sorted(found.items()):
        if time > until:
            break
        goes_on = spells and archive.feed.step.between(spells[-1].last, time) == 1
        spells.append(
            HeldBack(spells.pop().first if goes_on else time, time, target, value, reason)
        )
    return spells


def troubles(archive: Archive, until: date) -> list[str]:
    """Say what needs the operator, without naming a path or a site.

    A reading that is held for one day does not, since the next one may confirm it.
    """
    name, contents, found = archive.feed.name, archive.newest(), []
    if files := len(load_quarantine(archive).unreadable):
        found.append(f"{files} {name} file(s) cannot be read, and are in quarantine.")
    if contents is not None and len(contents.suspects):
        newest = contents.times[contents.times <= pd.Timestamp(until)][-3:]
        recent = contents.suspects[contents.suspects["time"].isin(newest)]
        lasting = int((recent["place"].value_counts() > 1).sum())
        if lasting >= LASTING_SHARE * math.prod(contents.space.sizes.values()):
            found.append(
                f"The {name} readings of {lasting} place(s) look wrong, and are held back."
            )
    return found


def describe(archive: Archive, most: int | None = LISTED) -> list[str]:
    """Put the quarantine into lines, with the `most` newest entries of each kind."""
    quarantine, contents = load_quarantine(archive), archive.newest()
    kinds = {
        "unreadable file(s)": [f"{path}: {fault}" for path, fault in quarantine.unreadable.items()],
        "field(s)": [f"{r.time} {r.variable} ({r.source}): {r.reason}" for r in quarantine.refused],
        "spell(s) of readings": describe_suspects(contents, contents.suspects) if contents else [],
    }
    lines, whose = [], "" if archive.role == "sea" else f" ({archive.role})"
    for kind, entries in kinds.items():
        if entries:
            lines.append(f"{len(entries)} {kind} in quarantine{whose}:")
            lines += [f"  {entry}" for entry in (entries[-most:] if most else entries)]
    return lines


def describe_suspects(contents: Contents, suspects: pd.DataFrame) -> list[str]:
    """Give a line to each run of days at a site. A grid's cells with the same days share one."""
    suspects = suspects.sort_values(["place", "time"])
    begins = suspects["place"].diff().ne(0) | suspects["time"].diff().ne(pd.Timedelta(days=1))
    spells = suspects.assign(first=suspects["time"]).groupby(begins.cumsum())
    table = spells.last().assign(first=spells["first"].first())
    keys = ["time", "first", "place" if "site" in contents.dims else "flag"]
    lines = []
    for _, alike in table.groupby(keys):
        spell = alike.iloc[0]
        days = " to ".join(dict.fromkeys(f"{spell[end]:%Y-%m-%d}" for end in ("first", "time")))
        others = f" and {len(alike) - 1} more cell(s)" if len(alike) > 1 else ""
        lines.append(
            f"{days} at {_name(contents, spell['place'])}{others}, {spell['value']:.1f} °C: "
            f"{FLAG_REASONS[Flag(spell['flag'])]}"
        )
    return lines


def _name(contents: Contents, place: int) -> str:
    space = contents.space
    if "site" in space.dims:
        return str(space["site"].item(place))
    row, column = divmod(place, space.sizes["lon"])
    return f"{space['lat'].item(row):.2f}, {space['lon'].item(column):.2f}"


def _key(archive: Archive) -> str:
    return f"quarantine/{archive.name}.json"
