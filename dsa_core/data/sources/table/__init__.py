"""A hospital's own tables of measurements, stays and events, as `Records`."""
