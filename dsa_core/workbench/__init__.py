"""Choosing an alarm policy and defending it: what joins models, cohorts and alarms."""
