"""Any gridded data set of an ERDDAP server."""
