"""One reader for each format. Each returns `Records`."""
