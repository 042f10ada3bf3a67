"""Turn files, as users and providers have them, into records."""

from oceancast.read_options import ReadOptions
from oceancast.readers.inputs import read_inputs, report_set_aside
from oceancast.readers.restoring import in_input_units, on_input_axes
from oceancast.readers.source_file import open_inputs
from oceancast.readers.tables import read_table

__all__ = [
    "ReadOptions",
    "in_input_units",
    "on_input_axes",
    "open_inputs",
    "read_inputs",
    "read_table",
    "report_set_aside",
]
