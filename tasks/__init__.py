"""Prefect tasks, and the I/O under them: sources, archive, models, products and delivery."""
