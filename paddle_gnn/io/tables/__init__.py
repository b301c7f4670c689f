"""The stages of reading tables, which `joining.read_tables` runs in turn."""
