"""Products: the forecast file, site tables, the catalogue, and their release to readers."""
