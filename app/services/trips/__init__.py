"""Stored trajectories: what is stale about them, and reading them back."""
