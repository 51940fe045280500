"""Code that the parsers share."""
