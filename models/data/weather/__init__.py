"""The weather as the members see it: scaled anomalies, on a coarse copy of the sea."""
