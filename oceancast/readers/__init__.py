"""Turn files, as users and providers have them, into records."""

from oceancast.readers.given import as_given, in_given_units
from oceancast.readers.inputs import read_inputs
from oceancast.readers.tables import read_table

__all__ = ["as_given", "in_given_units", "read_inputs", "read_table"]
