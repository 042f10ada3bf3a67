"""Small regions, and ways to look into their stores."""

from datetime import date
from pathlib import Path

from oceancast.config import Region
from oceancast.storage.archive import Archive
from oceancast.storage.quarantine import load_quarantine
from oceancast.storage.runs import plan_run

TODAY = date(2027, 1, 4)


def region(store, **tables):
    return Region.model_validate({"name": "test", "store": str(store), **tables})


def archive(region):
    return Archive(region, region.chains[0])


def archived(region):
    return plan_run(region, region.chains[0], None).observations()


def ledger(region, column):
    return archive(region).newest().ledger(column)


def refusals(region):
    return {(str(r.time), r.variable): r.reason for r in load_quarantine(archive(region)).refused}


def files_under(folder):
    found = (path for path in Path(folder).rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in found}
