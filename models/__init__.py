"""Networks, baselines, training and blending. Arrays in, arrays out: no Prefect, no storage."""
