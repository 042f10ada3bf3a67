"""Trained models: their files, their versions, and which one forecasts."""
