"""Alerts in the store: the journal of events, their forms, and their delivery."""
