"""Stored trajectories: matching and slicing them, and reading them back."""
