"""The cardiac arrest pages: the entry form, and the models' statistics."""
