"""The table of cells that every format is read into, under the source's own column names."""
