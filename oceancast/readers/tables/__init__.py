"""Tables and workbooks: from text, to typed columns, to a dataset over time and place."""

from oceancast.readers.tables.text import read_table, read_words

__all__ = ["read_table", "read_words"]
