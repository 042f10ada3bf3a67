"""Regional forecasts of sea temperature and chlorophyll, with marine-heatwave alerts."""

from oceancast.privacy import silence_libraries
from oceancast.threads import stop_threads_spinning

__version__ = "0.2.0"

# On import, because Prefect and Dask workers reach this package without passing the command line.
silence_libraries()
stop_threads_spinning()
