"""The cardiac arrest models page: how well each does, and on whom it was trained."""
