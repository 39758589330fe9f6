"""The Models page: each ICU model's card, and the studies."""
