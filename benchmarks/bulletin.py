"""What the bulletin costs a cycle, and a phone, at several numbers of sites.

    python -m benchmarks.bulletin [--s3]

The forecasts are made up, and the second day is timed. With --s3, `minio` must be on PATH.
"""

import logging
import os
import sys
import tempfile
import time
from contextlib import ExitStack
from datetime import timedelta
from pathlib import Path

from benchmarks.rig import servers
from oceancast.operations.reporting import publish_status
from oceancast.products.bulletin.building import write_panel
from support.bulletins import YESTERDAY, Service, many_sites

FIRST_SCREEN = ("index.html", "bulletin/bulletin.css", "bulletin/bulletin.js", "bulletin/search.js")


def cpu_seconds(work, *arguments):
    start = time.process_time()
    work(*arguments)
    return time.process_time() - start


def measure(store, count):
    service = Service(store, many_sites(count)).run(YESTERDAY - timedelta(1))
    with tempfile.TemporaryDirectory() as files:
        tables = [f"sites/{n}.csv" for n in range(count)]
        drawing = cpu_seconds(write_panel, *service.daily(YESTERDAY), tables, Path(files))
    writing = cpu_seconds(publish_status, service.run(report=False).region)
    size = sum(len(service.folder.read(key)) for key in FIRST_SCREEN)
    print(f"| {count} | {drawing:.2f} | {writing:.2f} | {size / 1000:.0f} |")


if __name__ == "__main__":
    logging.disable()
    with ExitStack() as stack:
        store = stack.enter_context(tempfile.TemporaryDirectory())
        if "--s3" in sys.argv:
            Path(store, "bulletin").mkdir()
            os.environ.update(stack.enter_context(servers.minio("minio", store)))
            store = "s3://bulletin"
        print("| sites | drawing the run, CPU s | status and pages, CPU s | first screen, KB |")
        for count in (3, 200, 2000):
            measure(f"{store}/{count}", count)
