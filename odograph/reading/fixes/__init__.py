"""From a table to checked fixes: plan once how to read it, then convert it batch by batch."""
