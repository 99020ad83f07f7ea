"""The schema, one module per topic. `whole` declares all of it."""
