"""The Alarm policy page, and the panel of sliders that it shares with the replay."""
