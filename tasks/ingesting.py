"""Fetch what is new, and let it through the gate."""

from oceancast.ingest import updating
from oceancast.tasks.step import step

ingest = step("ingest")(updating.ingest)
