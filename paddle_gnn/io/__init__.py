"""From files and other libraries to a `Graph`. Start at `loading`."""
