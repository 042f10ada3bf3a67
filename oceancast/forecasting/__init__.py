"""From a record to a forecast, in the service and in hindcasts."""
