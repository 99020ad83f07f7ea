"""Slices of driving: making them from trips, listing them and exporting them."""
