"""Which column holds what, and how its times and positions are to be read."""
