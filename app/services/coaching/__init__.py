"""Reviewing events, drivers' disputes, and talks."""
