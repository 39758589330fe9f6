"""Sources → one long table → grid → `Cohort`."""
