"""The rule editor: a live view that finds a rule's events in a cohort as the user types."""
