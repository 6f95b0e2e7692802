"""One file for each embedding method."""
