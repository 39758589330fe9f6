"""Metric labels, sentences and text tables, the same for commands, pages and files."""
