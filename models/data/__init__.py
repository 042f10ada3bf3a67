"""A record as the members read it: its sea cells, its seasonal cycle and its anomalies."""
