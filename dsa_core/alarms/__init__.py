"""Alarm policies, their metrics and their tuning: arrays in, numbers out."""
