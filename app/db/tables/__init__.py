"""The schema, one module per topic. `all_tables` declares all of it."""
