"""NOAA's daily Optimum Interpolation SST, version 2.1, which needs no account."""
