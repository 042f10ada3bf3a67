"""How well the forecasts did at one site: `oceancast verify`."""
