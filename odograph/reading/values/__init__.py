"""From cells to numbers, ids, times, positions and speeds, however they are spelled."""
