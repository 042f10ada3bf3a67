"""Thin Prefect tasks, a file for each stage of a cycle."""
