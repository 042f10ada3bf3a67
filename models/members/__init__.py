"""The forecasts that are blended: baselines, a regression and three papers' networks."""
