"""The Alarm policy page."""
