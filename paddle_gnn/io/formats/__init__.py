"""A reader for each format, and the options, names and decoding that they share."""
