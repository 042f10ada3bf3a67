"""NOAA's Global Ensemble Forecast System, as dynamical.org keeps it."""
