"""Turn files, as users and providers have them, into records."""

from oceancast.readers.inputs import read_inputs
from oceancast.readers.restoring import in_input_units, on_input_axes
from oceancast.readers.tables import read_table

__all__ = ["in_input_units", "on_input_axes", "read_inputs", "read_table"]
