"""A unit at one moment, and the silent trial that follows it step by step."""
