"""Thin Prefect tasks, a file for each stage of a cycle.

A task that needs torch or Great Expectations imports it when called, so an idle run stays quick.
"""
